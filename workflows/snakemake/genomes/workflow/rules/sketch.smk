rule sketch_genomes:
    input:
        sequences=lambda wildcards: [file for genome in BATCHES[wildcards.batch] for file in files_of(genome["id"])],
        blacklist=optional("blacklist"),
    output:
        sketches="<results>/parts/{batch}.ddl",
        metrics="<results>/metrics/{batch}.metrics.json",
    log:
        "<logs>/{batch}.log",
    threads: threads_of("sketch")
    resources:
        **needs("sketch"),
    params:
        # Snakemake reruns a job when this changes, but not when one that reads `input` does.
        members=lambda wildcards: BATCHES[wildcards.batch],
        named=lambda wildcards, input: named(names_of(BATCHES[wildcards.batch]), input.sequences),
        files=file_options("blacklist"),
        running=running,
        extra=text(SETTINGS["sketch_args"]),
    shell:
        "sketch {params.named} {params.files} {params.extra} {params.running}"
        " --metrics {output.metrics:q} --output {output.sketches:q} 2>{log:q}"


rule sketch_reads:
    input:
        sequences=lambda wildcards: files_of(wildcards.sample),
        blacklist=optional("blacklist"),
    output:
        sketches="<results>/parts/{sample}.sketch.ddl",
        metrics="<results>/metrics/{sample}.sketch.metrics.json",
    log:
        "<logs>/{sample}.sketch.log",
    threads: threads_of("sketch")
    resources:
        **needs("sketch"),
    params:
        named=lambda wildcards, input: named(names_of([SAMPLES[wildcards.sample]]), input.sequences),
        files=file_options("blacklist"),
        running=running,
        extra=text(SETTINGS["sketch_args"]),
    shell:
        "sketch {params.named} {params.files} {params.extra} {params.running}"
        " --metrics {output.metrics:q} --output {output.sketches:q} 2>{log:q}"


rule gather:
    input:
        BATCH_SKETCHES,
        [f"<results>/parts/{id}.sketch.ddl" for id in SKETCHED],
    output:
        "<results>/sketches.ddl",
    log:
        "<logs>/gather.log",
    localrule: True
    params:
        # Snakemake does not notice a change in the order of the inputs alone.
        order=list(BATCHES) + SKETCHED,
    shell:
        "cat {input:q} >{output:q} 2>{log:q}"
