include { option ; quote ; running ; stem } from '../functions'

process ASSOCTRIAGE {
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
    tuple val(meta), path('*.tsv'), emit: candidates
    tuple val(meta), path('*.metrics.json'), emit: metrics
    tuple val("${task.process}"), val('assoc-triage'), eval("assoc-triage --version | cut -d ' ' -f 2"), emit: versions_assoctriage, topic: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = stem(task.ext.prefix ?: meta.id)
    """
    assoc-triage \\
        ${quote(table)} \\
        --popmap ${quote(popmap)} ${option('--groups', groups)} ${option('--strata', strata)} \\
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
