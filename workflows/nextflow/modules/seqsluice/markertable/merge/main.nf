include { running ; stem ; words } from '../../functions'

process MARKERTABLE_MERGE {
    tag "${meta.id}"
    label 'seqsluice'
    label 'process_medium'
    container 'seqsluice:0.3.3'

    input:
    tuple val(meta), path(tables, stageAs: 'tables?/*', arity: '1..*')

    output:
    tuple val(meta), path('*.tsv.gz'), emit: table
    tuple val(meta), path('*.metrics.json'), emit: metrics
    tuple val("${task.process}"), val('marker-table'), eval("marker-table --version | cut -d ' ' -f 2"), emit: versions_markertable, topic: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = stem(task.ext.prefix ?: meta.id)
    """
    marker-table merge \\
        ${words(tables)} \\
        ${args} \\
        ${running(task, prefix)} \\
        --output ${prefix}.tsv.gz
    """

    stub:
    def prefix = stem(task.ext.prefix ?: meta.id)
    """
    gzip </dev/null >${prefix}.tsv.gz
    touch ${prefix}.metrics.json
    """
}
