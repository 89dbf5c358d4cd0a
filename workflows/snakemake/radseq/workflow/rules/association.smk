rule distrib:
    input:
        table="<results>/markers.tsv.gz",
        popmap=POPMAP,
        strata=STRATA,
    output:
        distribution="<results>/distrib.tsv",
        plot="<results>/distrib.svg",
        metrics="<results>/metrics/distrib.metrics.json",
    log:
        "<logs>/distrib.log",
    threads: threads_of("test")
    resources:
        **needs("test"),
    params:
        test=text(TEST),
        strata=file_options("strata"),
        running=running,
        extra="",
    shell:
        "marker-table distrib {input.table:q} --popmap {input.popmap:q} {params.test}"
        " {params.strata} --plot {output.plot:q} {params.extra} {params.running}"
        " --metrics {output.metrics:q} --output {output.distribution:q} 2>{log:q}"


rule signif:
    input:
        table="<results>/markers.tsv.gz",
        popmap=POPMAP,
        strata=STRATA,
    output:
        markers="<results>/signif.markers.tsv",
        individuals="<results>/signif.individuals.tsv",
        metrics="<results>/metrics/signif.metrics.json",
    log:
        "<logs>/signif.log",
    threads: threads_of("test")
    resources:
        **needs("test"),
    params:
        test=text(TEST),
        strata=file_options("strata"),
        running=running,
        extra="",
    shell:
        "assoc-signif {input.table:q} --popmap {input.popmap:q} {params.test}"
        " {params.strata} --individuals {output.individuals:q} {params.extra} {params.running}"
        " --metrics {output.metrics:q} --output {output.markers:q} 2>{log:q}"


rule triage:
    input:
        table="<results>/markers.tsv.gz",
        popmap=POPMAP,
        strata=STRATA,
    output:
        candidates="<results>/triage.tsv",
        metrics="<results>/metrics/triage.metrics.json",
    log:
        "<logs>/triage.log",
    threads: threads_of("test")
    resources:
        **needs("test"),
    params:
        comparison=text(COMPARISON),
        strata=file_options("strata"),
        running=running,
        extra=text(SETTINGS["triage_args"]),
    shell:
        "assoc-triage {input.table:q} --popmap {input.popmap:q} {params.comparison}"
        " {params.strata} --rank {params.extra} {params.running}"
        " --metrics {output.metrics:q} --output {output.candidates:q} 2>{log:q}"
