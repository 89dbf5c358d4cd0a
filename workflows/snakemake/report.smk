rule report:
    input:
        unpack(lambda wildcards: REPORTED),
        reporter=REPORTER,
        metrics=lambda wildcards: [f"<results>/metrics/{step}.metrics.json" for step in STEPS],
    output:
        report="<results>/multiqc_report.html",
        data=directory("<results>/multiqc_data"),
        content=directory("<results>/multiqc_content"),
    log:
        "<logs>/report.log",
    container:
        SETTINGS["multiqc_container"]
    resources:
        mem_mb=lambda wildcards, attempt: 2000 * attempt,
        runtime=60,
    params:
        tables=file_options("hits", "pairs", "clusters", "profiles", "depth", "pca", "regions"),
    shell:
        "python3 {input.reporter:q} {input.metrics:q} {params.tables}"
        ' --outdir "$(dirname {output.report:q})" 2>{log:q}'
