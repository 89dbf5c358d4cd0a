rule host_kmers:
    input:
        optional("host"),
    output:
        kbl="<results>/host.kbl",
        metrics="<results>/metrics/host.metrics.json",
    log:
        "<logs>/host.log",
    threads: 16
    resources:
        mem_mb=megabytes(64),
    params:
        running=running,
        extra="",
    shell:
        "kmer-blacklist build {input:q} {params.extra} {params.running}"
        " --metrics {output.metrics:q} --output {output.kbl:q} 2>{log:q}"


rule sketch_genomes:
    input:
        genomes=files_of_batch,
        blacklist=optional("blacklist"),
    output:
        sketches="<results>/parts/batch_{number}.ddl",
        metrics="<results>/metrics/batch_{number}.metrics.json",
    log:
        "<logs>/batch_{number}.log",
    threads: 8
    resources:
        mem_mb=megabytes(4),
        gpu=GPUS,
    params:
        # Snakemake reruns a job when this changes, but not when one that reads `input` does.
        batch=lambda wildcards: BATCHES[wildcards.number],
        genomes=lambda wildcards, input: named(names_of_batch(wildcards), input.genomes),
        blacklist=file_option("--blacklist", "blacklist"),
        running=running,
        extra=config["sketch_args"],
    shell:
        "sketch {params.genomes} {params.blacklist} {params.extra} {params.running}"
        " --metrics {output.metrics:q} --output {output.sketches:q} 2>{log:q}"


# The reads go through the host filter in a pipe, so that they are never written again.
rule sketch_reads:
    input:
        reads=files_of_sample,
        host=HOST,
        blacklist=optional("blacklist"),
    output:
        sketch="<results>/parts/reads/{sample}.ddl",
        metrics=directory("<results>/metrics/sketch/{sample}"),
    log:
        "<logs>/sketch/{sample}.log",
    threads: 8
    resources:
        mem_mb=megabytes(32),
        gpu=GPUS,
    params:
        name=lambda wildcards: SAMPLES[wildcards.sample]["name"],
        filter_extra=config["filter_args"],
        host_free=host_free,
        reads=lambda wildcards, input: "-" if input.host else input.reads,
        blacklist=file_option("--blacklist", "blacklist"),
        running=running,
        extra=config["sketch_args"],
    shell:
        "exec 2>{log:q}; mkdir {output.metrics:q};"
        " {params.host_free} sketch {params.reads:q} --per all --name={params.name:q}"
        " {params.blacklist} {params.extra} {params.running}"
        " --metrics {output.metrics:q}/{wildcards.sample}.sketch.metrics.json"
        " --output {output.sketch:q}"


rule gather:
    input:
        [f"<results>/parts/batch_{number}.ddl" for number in BATCHES],
        [f"<results>/parts/reads/{sample}.ddl" for sample in SKETCHED_READS],
    output:
        "<results>/sketches.ddl",
    log:
        "<logs>/gather.log",
    resources:
        mem_mb=megabytes(2),
    params:
        # Snakemake does not notice a change in the order of the inputs alone.
        order=SKETCHED_READS,
    shell:
        "cat {input:q} >{output:q} 2>{log:q}"
