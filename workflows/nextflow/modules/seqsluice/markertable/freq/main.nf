include { quote ; running ; stem } from '../../functions'

process MARKERTABLE_FREQ {
    tag "${meta.id}"
    label 'seqsluice'
    label 'process_low'
    container 'seqsluice:0.3.3'

    input:
    tuple val(meta), path(table, stageAs: 'table/*')

    output:
    tuple val(meta), path('*.tsv'), emit: frequencies
    tuple val(meta), path('*.metrics.json'), emit: metrics
    tuple val("${task.process}"), val('marker-table'), eval("marker-table --version | cut -d ' ' -f 2"), emit: versions_markertable, topic: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = stem(task.ext.prefix ?: meta.id)
    """
    marker-table freq \\
        ${quote(table)} \\
        ${args} \\
        ${running(task, prefix)} \\
        --output ${prefix}.tsv
    """

    stub:
    def prefix = stem(task.ext.prefix ?: meta.id)
    """
    touch ${prefix}.tsv ${prefix}.metrics.json
    """
}
