include { markerSuffix ; option ; quote ; running ; stem } from '../functions'

process ASSOCSIGNIF {
    tag "${meta.id}"
    label 'seqsluice'
    label 'process_low'
    label 'process_gpu'
    container 'seqsluice:0.3.3'

    input:
    tuple val(meta), path(table, stageAs: 'table/*')
    tuple val(meta2), path(popmap, stageAs: 'popmap/*')
    val groups
    path strata, stageAs: 'strata/*'

    output:
    tuple val(meta), path('*.markers.{tsv,fa}'), emit: markers
    tuple val(meta), path('*.individuals.tsv'), emit: individuals
    tuple val(meta), path('*.metrics.json'), emit: metrics
    tuple val("${task.process}"), val('assoc-signif'), eval("assoc-signif --version | cut -d ' ' -f 2"), emit: versions_assocsignif, topic: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = stem(task.ext.prefix ?: meta.id)
    def suffix = markerSuffix(args)
    """
    assoc-signif \\
        ${quote(table)} \\
        --popmap ${quote(popmap)} ${option('--groups', groups)} ${option('--strata', strata)} \\
        --individuals ${prefix}.individuals.tsv \\
        ${args} \\
        ${running(task, prefix)} \\
        --output ${prefix}.markers.${suffix}
    """

    stub:
    def args = task.ext.args ?: ''
    def prefix = stem(task.ext.prefix ?: meta.id)
    def suffix = markerSuffix(args)
    """
    touch ${prefix}.markers.${suffix} ${prefix}.individuals.tsv ${prefix}.metrics.json
    """
}
