rule host_kmers:
    input:
        genome=optional("host"),
    output:
        kbl="<results>/host.kbl",
        metrics="<results>/metrics/host.metrics.json",
    log:
        "<logs>/host.log",
    threads: threads_of("host")
    resources:
        **needs("host", "genome"),
    params:
        memory=memory_flag(""),
        running=running,
        extra="",
    shell:
        "kmer-blacklist build {input:q} {params.memory} {params.extra} {params.running}"
        " --metrics {output.metrics:q} --output {output.kbl:q} 2>{log:q}"


rule filter_reads:
    input:
        reads=files_of_run,
        host=HOST,
    output:
        reads="<results>/clean/{sample}/{sample}.run{number}.{format}.gz",
        metrics="<results>/metrics/{format}_1/{sample}.run{number}.metrics.json",
    log:
        "<logs>/{format}_1/{sample}.run{number}.log",
    threads: threads_of("filter")
    resources:
        **needs("filter", "host"),
    params:
        running=running,
        extra=text(SETTINGS["filter_args"]),
    shell:
        "kmer-blacklist filter -b {input.host:q} {input.reads:q} {params.extra} {params.running}"
        " --metrics {output.metrics:q} --output {output.reads:q} 2>{log:q}"


rule filter_pairs:
    input:
        reads=files_of_run,
        host=HOST,
    output:
        reads="<results>/clean/{sample}/{sample}.run{number}_1.{format}.gz",
        mates="<results>/clean/{sample}/{sample}.run{number}_2.{format}.gz",
        metrics="<results>/metrics/{format}_2/{sample}.run{number}.metrics.json",
    log:
        "<logs>/{format}_2/{sample}.run{number}.log",
    threads: threads_of("filter")
    resources:
        **needs("filter", "host"),
    params:
        running=running,
        extra=text(SETTINGS["filter_args"]),
    shell:
        "kmer-blacklist filter -b {input.host:q} {input.reads[0]:q} -2 {input.reads[1]:q}"
        " {params.extra} {params.running} -O {output.mates:q}"
        " --metrics {output.metrics:q} --output {output.reads:q} 2>{log:q}"
