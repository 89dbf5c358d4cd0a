rule distrib:
    input:
        table="<results>/markers.tsv.gz",
        popmap="<results>/popmap.tsv",
        strata=STRATA,
    output:
        distribution="<results>/distrib.tsv",
        plot="<results>/distrib.svg",
        metrics="<results>/metrics/distrib.metrics.json",
    log:
        "<logs>/distrib.log",
    threads: 4
    resources:
        mem_mb=megabytes(4),
    params:
        test=text(TEST),
        strata=file_option("--strata", "strata"),
        running=running,
        extra="",
    shell:
        "marker-table distrib {input.table:q} --popmap {input.popmap:q} {params.test}"
        " {params.strata} --plot {output.plot:q} {params.extra} {params.running}"
        " --metrics {output.metrics:q} --output {output.distribution:q} 2>{log:q}"


rule signif:
    input:
        table="<results>/markers.tsv.gz",
        popmap="<results>/popmap.tsv",
        strata=STRATA,
    output:
        markers="<results>/signif.markers.tsv",
        individuals="<results>/signif.individuals.tsv",
        metrics="<results>/metrics/signif.metrics.json",
    log:
        "<logs>/signif.log",
    threads: 4
    resources:
        mem_mb=megabytes(4),
        gpu=GPUS,
    params:
        test=text(TEST),
        strata=file_option("--strata", "strata"),
        running=running,
        extra="",
    shell:
        "assoc-signif {input.table:q} --popmap {input.popmap:q} {params.test}"
        " {params.strata} --individuals {output.individuals:q} {params.extra} {params.running}"
        " --metrics {output.metrics:q} --output {output.markers:q} 2>{log:q}"


rule triage:
    input:
        table="<results>/markers.tsv.gz",
        popmap="<results>/popmap.tsv",
        strata=STRATA,
    output:
        candidates="<results>/triage.tsv",
        metrics="<results>/metrics/triage.metrics.json",
    log:
        "<logs>/triage.log",
    threads: 4
    resources:
        mem_mb=megabytes(4),
    params:
        comparison=text(COMPARISON),
        strata=file_option("--strata", "strata"),
        running=running,
        extra=config["triage_args"],
    shell:
        "assoc-triage {input.table:q} --popmap {input.popmap:q} {params.comparison}"
        " {params.strata} --rank {params.extra} {params.running}"
        " --metrics {output.metrics:q} --output {output.candidates:q} 2>{log:q}"
