include { option } from '../seqsluice/functions'

process MULTIQC {
    label 'multiqc'
    label 'process_single'

    input:
    path metrics, stageAs: 'metrics/*'
    path depths
    path components
    path reporter

    output:
    path 'multiqc_report.html', emit: report
    path 'multiqc_data', emit: data

    script:
    """
    python3 ${reporter} metrics ${option('--depth', depths)} ${option('--pca', components)}
    """

    stub:
    """
    touch multiqc_report.html
    mkdir multiqc_data
    """
}

workflow REPORT {
    take:
    metrics
    depths
    components
    outdir

    main:
    def files = metrics.map { _meta, json -> json }.toSortedList { json -> json.name }
    MULTIQC(files, depths, components, file("${moduleDir}/../../../scripts/report.py"))

    channel.topic('versions')
        .map { step, tool, version -> "${step}\t${tool}\t${version}\n" }
        .unique()
        .collectFile(name: 'versions.tsv', sort: true, storeDir: outdir)
}
