include { option ; quote ; running ; stem ; words } from '../../functions'

process KMERBLACKLIST_COMMON {
    tag "${meta.id}"
    label 'seqsluice'
    label 'process_medium'
    label 'process_gpu'
    container 'seqsluice:0.3.3'

    input:
    tuple val(meta), path(genomes, stageAs: 'genomes/*', arity: '1..*')
    val min_groups
    path groups, stageAs: 'groups/*'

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
    kmer-blacklist common \\
        ${words(genomes)} \\
        --min-groups ${quote(min_groups)} ${option('--groups', groups)} \\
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
