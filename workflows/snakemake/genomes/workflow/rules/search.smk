rule search:
    input:
        queries="<results>/sketches.ddl",
        references=optional("references"),
        blacklist=optional("blacklist"),
        labels=optional("labels"),
    output:
        hits="<results>/parts/{number}.shard.tsv",
        metrics="<results>/metrics/{number}.shard.metrics.json",
    log:
        "<logs>/{number}.shard.log",
    threads: threads_of("search")
    resources:
        **needs("search", "references", "queries"),
    params:
        references=lambda wildcards, input: input.references or "--all-pairs",
        shard=f"--shard {{number}}/{len(SHARDS)}" if len(SHARDS) > 1 else "",
        files=file_options("blacklist", "labels"),
        running=running,
        extra=text(SETTINGS["search_args"]),
    shell:
        "ddl-search {params.references:q} {input.queries:q} {params.shard} {params.files}"
        " {params.extra} {params.running}"
        " --metrics {output.metrics:q} --output {output.hits:q} 2>{log:q}"


rule merge:
    input:
        [f"<results>/parts/{number}.shard.tsv" for number in SHARDS],
    output:
        "<results>/hits.tsv",
    log:
        "<logs>/merge.log",
    localrule: True
    shell:
        "cat {input:q} >{output:q} 2>{log:q}"


# Sketches of reads are bare, and cannot be clustered.
rule clusters:
    input:
        sketches=BATCH_SKETCHES,
        labels=[] if SETTINGS["references"] else optional("labels"),
        quality=optional("quality"),
    output:
        clusters="<results>/clusters.tsv",
        representatives="<results>/representatives.ddl",
        metrics="<results>/metrics/clusters.metrics.json",
    log:
        "<logs>/clusters.log",
    threads: threads_of("search")
    resources:
        **needs("search", "sketches"),
    params:
        order=list(BATCHES),
        files=file_options("labels", "quality"),
        running=running,
        extra=text(SETTINGS["cluster_args"]),
    shell:
        "ddl-search --all-pairs --format clusters {input.sketches:q} {params.files}"
        " {params.extra} {params.running}"
        " --metrics {output.metrics:q} --output {output.clusters:q} 2>{log:q};"
        " sketch {input.sketches:q} --only {output.clusters:q} --threads {threads} --backend cpu"
        " --output {output.representatives:q} 2>>{log:q}"


rule tree:
    input:
        sketches="<results>/sketches.ddl",
        blacklist=optional("blacklist"),
    output:
        tree="<results>/tree.nwk",
        metrics="<results>/metrics/tree.metrics.json",
    log:
        "<logs>/tree.log",
    threads: threads_of("search")
    resources:
        **needs("search", "sketches"),
    params:
        files=file_options("blacklist"),
        running=running,
        extra="",
    shell:
        "ddl-search --all-pairs --format newick {input.sketches:q} {params.files}"
        " {params.extra} {params.running}"
        " --metrics {output.metrics:q} --output {output.tree:q} 2>{log:q}"
