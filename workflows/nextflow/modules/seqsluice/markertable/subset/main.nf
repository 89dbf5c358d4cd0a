include { markerSuffix ; option ; quote ; running ; stem } from '../../functions'

process MARKERTABLE_SUBSET {
    tag "${meta.id}"
    label 'seqsluice'
    label 'process_low'
    container 'seqsluice:0.3.3'

    input:
    tuple val(meta), path(table, stageAs: 'table/*')
    tuple val(meta2), path(popmap, stageAs: 'popmap/*')
    val groups
    path strata, stageAs: 'strata/*'

    output:
    tuple val(meta), path('*.{tsv,fa}'), emit: markers
    tuple val(meta), path('*.metrics.json'), emit: metrics
    tuple val("${task.process}"), val('marker-table'), eval("marker-table --version | cut -d ' ' -f 2"), emit: versions_markertable, topic: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = stem(task.ext.prefix ?: meta.id)
    def suffix = markerSuffix(args)
    """
    marker-table subset \\
        ${quote(table)} \\
        --popmap ${quote(popmap)} ${option('--groups', groups)} ${option('--strata', strata)} \\
        ${args} \\
        ${running(task, prefix)} \\
        --output ${prefix}.${suffix}
    """

    stub:
    def args = task.ext.args ?: ''
    def prefix = stem(task.ext.prefix ?: meta.id)
    def suffix = markerSuffix(args)
    """
    touch ${prefix}.${suffix} ${prefix}.metrics.json
    """
}
