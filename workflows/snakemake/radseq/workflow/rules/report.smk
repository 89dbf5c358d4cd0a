rule report:
    input:
        reporter=REPORTER,
        metrics=METRICS,
        depths="<results>/depth.tsv",
        components="<results>/pca.components.tsv",
    output:
        report="<results>/multiqc_report.html",
        data=directory("<results>/multiqc_data"),
    log:
        "<logs>/report.log",
    container:
        config["multiqc_container"]
    resources:
        mem_mb=megabytes(2),
    shell:
        "python3 {input.reporter:q} {input.metrics:q}"
        " --depth {input.depths:q} --pca {input.components:q}"
        ' --outdir "$(dirname {output.report:q})" 2>{log:q}'
