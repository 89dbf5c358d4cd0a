include { quote ; running ; stem ; valueOf } from '../../functions'

process KMERBLACKLIST_SHOW {
    tag "${meta.id}"
    label 'seqsluice'
    label 'process_single'
    container 'seqsluice:0.3.3'

    input:
    tuple val(meta), path(list, stageAs: 'list/*')

    output:
    tuple val(meta), path('*.{fa,tsv}'), emit: text
    tuple val(meta), path('*.metrics.json'), emit: metrics
    tuple val("${task.process}"), val('kmer-blacklist'), eval("kmer-blacklist --version | cut -d ' ' -f 2"), emit: versions_kmerblacklist, topic: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = stem(task.ext.prefix ?: meta.id)
    def suffix = valueOf('--format', args) == 'info' ? 'tsv' : 'fa'
    """
    kmer-blacklist show \\
        ${quote(list)} \\
        ${args} \\
        ${running(task, prefix)} \\
        --output ${prefix}.${suffix}
    """

    stub:
    def args = task.ext.args ?: ''
    def prefix = stem(task.ext.prefix ?: meta.id)
    def suffix = valueOf('--format', args) == 'info' ? 'tsv' : 'fa'
    """
    touch ${prefix}.${suffix} ${prefix}.metrics.json
    """
}
