include { option ; quote ; running ; stem } from '../functions'

process GRAMPCA {
    tag "${meta.id}"
    label 'seqsluice'
    label 'process_medium'
    label 'process_gpu'
    container 'seqsluice:0.3.3'

    input:
    tuple val(meta), path(table, stageAs: 'table/*')
    tuple val(meta2), path(popmap, stageAs: 'popmap/*')

    output:
    tuple val(meta), path('*.components.tsv'), emit: components
    tuple val(meta), path('*.eigenvalues.tsv'), emit: eigenvalues
    tuple val(meta), path('*.svg'), emit: plot
    tuple val(meta), path('*.gram.tsv'), emit: gram, optional: true
    tuple val(meta), path('*.metrics.json'), emit: metrics
    tuple val("${task.process}"), val('gram-pca'), eval("gram-pca --version | cut -d ' ' -f 2"), emit: versions_grampca, topic: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = stem(task.ext.prefix ?: meta.id)
    """
    gram-pca \\
        ${quote(table)} \\
        ${option('--popmap', popmap)} \\
        --eigenvalues ${prefix}.eigenvalues.tsv --plot ${prefix}.svg \\
        ${args} \\
        ${running(task, prefix)} \\
        --output ${prefix}.components.tsv
    """

    stub:
    def prefix = stem(task.ext.prefix ?: meta.id)
    """
    touch ${prefix}.components.tsv ${prefix}.eigenvalues.tsv ${prefix}.svg ${prefix}.metrics.json
    """
}
