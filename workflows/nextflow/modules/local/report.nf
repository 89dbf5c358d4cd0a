process MULTIQC {
    label 'multiqc'
    label 'process_single'

    input:
    path metrics, stageAs: 'metrics/*'
    tuple val(flags), path(tables, stageAs: 'tables/*')
    path reporter

    output:
    path 'multiqc_*', emit: report
    path 'sex_system.tsv', emit: system, optional: true

    script:
    """
    python3 ${reporter} metrics ${flags}
    """

    stub:
    """
    touch multiqc_report.html
    """
}

workflow REPORT {
    take:
    metrics
    // Each is a flag of report.py, and its file.
    tables

    main:
    def arguments = tables
        .toSortedList { entry -> entry[0] }
        .map { all -> [all.collect { flag, table -> "${flag} tables/${table.name}" }.join(' '), all.collect { entry -> entry[1] }] }
    def files = metrics.map { _meta, json -> json }.toSortedList { json -> json.name }
    MULTIQC(files, arguments, file("${moduleDir}/../../../scripts/report.py"))

    channel.topic('versions')
        .map { step, tool, version -> "${step}\t${tool}\t${version}\n" }
        .unique()
        .collectFile(name: 'versions.tsv', sort: true, storeDir: params.outdir)
}
