rule search:
    input:
        queries="<results>/sketches.ddl",
        references=optional("references"),
        blacklist=optional("blacklist"),
        labels=optional("labels"),
    output:
        hits="<results>/parts/shard_{number}.tsv",
        metrics="<results>/metrics/shard_{number}.metrics.json",
    log:
        "<logs>/shard_{number}.log",
    threads: 8
    resources:
        mem_mb=megabytes(32),
        gpu=GPUS,
    params:
        references=lambda wildcards, input: input.references or "--all-pairs",
        shard=f"--shard {{number}}/{config['shards']}" if config["shards"] > 1 else "",
        blacklist=file_option("--blacklist", "blacklist"),
        labels=file_option("--labels", "labels"),
        running=running,
        extra=config["search_args"],
    shell:
        "ddl-search {params.references:q} {input.queries:q} {params.shard}"
        " {params.blacklist} {params.labels} {params.extra} {params.running}"
        " --metrics {output.metrics:q} --output {output.hits:q} 2>{log:q}"


rule merge:
    input:
        [f"<results>/parts/shard_{number}.tsv" for number in SHARDS],
    output:
        "<results>/hits.tsv",
    log:
        "<logs>/merge.log",
    resources:
        mem_mb=megabytes(1),
    shell:
        "cat {input:q} >{output:q} 2>{log:q}"


rule screen:
    input:
        reads=files_of_sample,
        host=HOST,
        references=config["references"] or "<results>/sketches.ddl",
        blacklist=optional("blacklist"),
        labels=optional("labels"),
    output:
        hits="<results>/screen/{sample}.tsv",
        metrics=directory("<results>/metrics/screen/{sample}"),
    log:
        "<logs>/screen/{sample}.log",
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
        labels=file_option("--labels", "labels"),
        running=running,
        extra=config["screen_args"],
    shell:
        "exec 2>{log:q}; mkdir {output.metrics:q};"
        " {params.host_free} ddl-search {input.references:q} {params.reads:q}"
        " --screen --per all --name={params.name:q}"
        " {params.blacklist} {params.labels} {params.extra} {params.running}"
        " --metrics {output.metrics:q}/{wildcards.sample}.screen.metrics.json"
        " --output {output.hits:q}"
