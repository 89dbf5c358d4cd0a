rule index:
    input:
        genome=optional("genome"),
    output:
        fmi="<results>/genome.fmi",
        metrics="<results>/metrics/genome.metrics.json",
    log:
        "<logs>/genome.log",
    threads: threads_of("index")
    resources:
        **needs("index", "genome"),
    params:
        memory=memory_flag(""),
        running=running,
        extra="",
    shell:
        "marker-map index {input.genome:q} {params.memory} {params.extra} {params.running}"
        " --metrics {output.metrics:q} --output {output.fmi:q} 2>{log:q}"


rule map:
    input:
        fmi=INDEX,
        table="<results>/markers.tsv.gz",
        popmap=POPMAP,
        strata=STRATA,
    output:
        places="<results>/map.tsv",
        plot="<results>/map.svg",
        regions="<results>/map.regions.bed",
        details="<results>/map.details.txt",
        metrics="<results>/metrics/map.metrics.json",
    log:
        "<logs>/map.log",
    threads: threads_of("map")
    resources:
        **needs("map", "fmi"),
    params:
        test=text(TEST),
        strata=file_options("strata"),
        running=running,
        extra=text(SETTINGS["map_args"]),
    shell:
        "marker-map align {input.fmi:q} {input.table:q} --popmap {input.popmap:q}"
        " {params.test} {params.strata} --plot {output.plot:q}"
        " --regions {output.regions:q} --details {output.details:q} {params.extra} {params.running}"
        " --metrics {output.metrics:q} --output {output.places:q} 2>{log:q}"
