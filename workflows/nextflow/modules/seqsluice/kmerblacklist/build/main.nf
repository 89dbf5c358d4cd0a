include { running ; stem ; words } from '../../functions'

process KMERBLACKLIST_BUILD {
    tag "${meta.id}"
    label 'seqsluice'
    label 'process_high'
    container 'seqsluice:0.3.3'

    input:
    tuple val(meta), path(sequences, stageAs: 'sequences?/*', arity: '1..*')

    output:
    tuple val(meta), path('*.kbl'), emit: kbl
    tuple val(meta), path('*.metrics.json'), emit: metrics
    tuple val("${task.process}"), val('kmer-blacklist'), eval("kmer-blacklist --version | cut -d ' ' -f 2"), emit: versions_kmerblacklist, topic: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = stem(task.ext.prefix ?: meta.id)
    """
    kmer-blacklist build \\
        ${words(sequences)} \\
        ${args} \\
        ${running(task, prefix)} \\
        --output ${prefix}.kbl
    """

    stub:
    def prefix = stem(task.ext.prefix ?: meta.id)
    """
    touch ${prefix}.kbl ${prefix}.metrics.json
    """
}
