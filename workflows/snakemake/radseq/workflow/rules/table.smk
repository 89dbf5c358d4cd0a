# --classic loses no read, and leaves it to the merge to trim all batches alike.
rule count:
    input:
        reads=lambda wildcards: [file for _, file in READS[wildcards.batch]],
    output:
        table="<results>/parts/{batch}.tsv.gz",
        metrics="<results>/metrics/{batch}.metrics.json",
    log:
        "<logs>/{batch}.log",
    threads: threads_of("count")
    resources:
        **needs("count"),
    params:
        # Snakemake reruns a job when this changes, but not when one that reads `input` does.
        members=lambda wildcards: READS[wildcards.batch],
        named=lambda wildcards, input: named([name for name, _ in READS[wildcards.batch]], input.reads),
        memory=memory_flag(""),
        running=running,
        extra="",
    shell:
        "marker-table build {params.named} --mates both --classic {params.memory}"
        " {params.extra} {params.running}"
        " --metrics {output.metrics:q} --output {output.table:q} 2>{log:q}"


rule table:
    input:
        tables=[f"<results>/parts/{batch}.tsv.gz" for batch in BATCHES],
    output:
        table="<results>/markers.tsv.gz",
        metrics="<results>/metrics/markers.metrics.json",
    log:
        "<logs>/markers.log",
    threads: threads_of("merge")
    resources:
        **needs("merge", "tables"),
    params:
        memory=memory_flag(SETTINGS["table_args"]),
        running=running,
        extra=text(SETTINGS["table_args"]),
    shell:
        "marker-table merge {input.tables:q} {params.memory} {params.extra} {params.running}"
        " --metrics {output.metrics:q} --output {output.table:q} 2>{log:q}"


rule depth:
    input:
        table="<results>/markers.tsv.gz",
        popmap=POPMAP,
    output:
        depths="<results>/depth.tsv",
        metrics="<results>/metrics/depth.metrics.json",
    log:
        "<logs>/depth.log",
    threads: threads_of("test")
    resources:
        **needs("test"),
    params:
        running=running,
        extra="",
    shell:
        "marker-table depth {input.table:q} --popmap {input.popmap:q}"
        " {params.extra} {params.running}"
        " --metrics {output.metrics:q} --output {output.depths:q} 2>{log:q}"


rule freq:
    input:
        table="<results>/markers.tsv.gz",
    output:
        frequencies="<results>/freq.tsv",
        metrics="<results>/metrics/freq.metrics.json",
    log:
        "<logs>/freq.log",
    threads: threads_of("test")
    resources:
        **needs("test"),
    params:
        depth=DEPTH,
        running=running,
        extra="",
    shell:
        "marker-table freq {input.table:q} {params.depth} {params.extra} {params.running}"
        " --metrics {output.metrics:q} --output {output.frequencies:q} 2>{log:q}"


rule pca:
    input:
        table="<results>/markers.tsv.gz",
        popmap=POPMAP,
    output:
        components="<results>/pca.components.tsv",
        eigenvalues="<results>/pca.eigenvalues.tsv",
        plot="<results>/pca.svg",
        metrics="<results>/metrics/pca.metrics.json",
    log:
        "<logs>/pca.log",
    threads: threads_of(PCA)
    resources:
        **needs(PCA),
    params:
        depth=DEPTH,
        running=running,
        extra=text(SETTINGS["pca_args"]),
    shell:
        "gram-pca {input.table:q} --popmap {input.popmap:q} {params.depth}"
        " --eigenvalues {output.eigenvalues:q} --plot {output.plot:q}"
        " {params.extra} {params.running}"
        " --metrics {output.metrics:q} --output {output.components:q} 2>{log:q}"
