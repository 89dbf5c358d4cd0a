include { quote ; running ; stem } from '../../functions'

process MARKERMAP_INDEX {
    tag "${meta.id}"
    label 'seqsluice'
    label 'process_medium'
    container 'seqsluice:0.3.3'

    input:
    tuple val(meta), path(genome, stageAs: 'genome/*')

    output:
    tuple val(meta), path('*.fmi'), emit: index
    tuple val(meta), path('*.metrics.json'), emit: metrics
    tuple val("${task.process}"), val('marker-map'), eval("marker-map --version | cut -d ' ' -f 2"), emit: versions_markermap, topic: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = stem(task.ext.prefix ?: meta.id)
    """
    marker-map index \\
        ${quote(genome)} \\
        ${args} \\
        ${running(task, prefix)} \\
        --output ${prefix}.fmi
    """

    stub:
    def prefix = stem(task.ext.prefix ?: meta.id)
    """
    touch ${prefix}.fmi ${prefix}.metrics.json
    """
}
