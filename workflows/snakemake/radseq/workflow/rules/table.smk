rule popmap:
    output:
        "<results>/{map,popmap|strata}.tsv",
    log:
        "<logs>/{map}.log",
    localrule: True
    params:
        text=lambda wildcards: POPMAPS[wildcards.map],
    shell:
        "printf %s {params.text:q} >{output:q} 2>{log:q}"


# Only the mates that are to be counted are among the inputs.
rule table:
    input:
        reads=lambda wildcards: [file for _, file in READS],
    output:
        table="<results>/markers.tsv.gz",
        metrics="<results>/metrics/markers.metrics.json",
    log:
        "<logs>/markers.log",
    threads: 8
    resources:
        mem_mb=megabytes(4),
    params:
        # Snakemake reruns a job when this changes, but not when one that reads `input` does.
        names=text(READS),
        reads=lambda wildcards, input: named([name for name, _ in READS], input.reads),
        running=running,
        extra=config["table_args"],
    shell:
        "marker-table build {params.reads} --mates both {params.extra} {params.running}"
        " --metrics {output.metrics:q} --output {output.table:q} 2>{log:q}"


rule depth:
    input:
        table="<results>/markers.tsv.gz",
        popmap="<results>/popmap.tsv",
    output:
        depths="<results>/depth.tsv",
        metrics="<results>/metrics/depth.metrics.json",
    log:
        "<logs>/depth.log",
    threads: 4
    resources:
        mem_mb=megabytes(4),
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
    threads: 4
    resources:
        mem_mb=megabytes(4),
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
        popmap="<results>/popmap.tsv",
    output:
        components="<results>/pca.components.tsv",
        eigenvalues="<results>/pca.eigenvalues.tsv",
        plot="<results>/pca.svg",
        metrics="<results>/metrics/pca.metrics.json",
    log:
        "<logs>/pca.log",
    threads: 8
    resources:
        mem_mb=megabytes(32),
        gpu=GPUS,
    params:
        depth=DEPTH,
        running=running,
        extra=config["pca_args"],
    shell:
        "gram-pca {input.table:q} --popmap {input.popmap:q} {params.depth}"
        " --eigenvalues {output.eigenvalues:q} --plot {output.plot:q}"
        " {params.extra} {params.running}"
        " --metrics {output.metrics:q} --output {output.components:q} 2>{log:q}"
