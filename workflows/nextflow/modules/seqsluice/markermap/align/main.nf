include { option ; quote ; running ; stem ; valueOf } from '../../functions'

process MARKERMAP_ALIGN {
    tag "${meta.id}"
    label 'seqsluice'
    label 'process_medium'
    label 'process_gpu'
    container 'seqsluice:0.3.3'

    input:
    tuple val(meta), path(queries, stageAs: 'queries/*')
    tuple val(meta2), path(index, stageAs: 'index/*')
    tuple val(meta3), path(popmap, stageAs: 'popmap/*')
    val groups
    path strata, stageAs: 'strata/*'
    val draw

    output:
    tuple val(meta), path('*.{sam,bam,tsv}'), emit: alignments
    tuple val(meta), path('*.svg'), emit: plot, optional: true
    tuple val(meta), path('*.metrics.json'), emit: metrics
    tuple val("${task.process}"), val('marker-map'), eval("marker-map --version | cut -d ' ' -f 2"), emit: versions_markermap, topic: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = stem(task.ext.prefix ?: meta.id)
    def suffix = popmap ? 'tsv' : valueOf('--format', args) ?: 'sam'
    """
    marker-map align \\
        ${quote(index)} ${quote(queries)} \\
        ${option('--popmap', popmap)} ${option('--groups', groups)} ${option('--strata', strata)} \\
        ${draw ? "--plot ${prefix}.svg" : ''} \\
        ${args} \\
        ${running(task, prefix)} \\
        --output ${prefix}.${suffix}
    """

    stub:
    def args = task.ext.args ?: ''
    def prefix = stem(task.ext.prefix ?: meta.id)
    def suffix = popmap ? 'tsv' : valueOf('--format', args) ?: 'sam'
    """
    touch ${prefix}.${suffix} ${prefix}.metrics.json ${draw ? "${prefix}.svg" : ''}
    """
}
