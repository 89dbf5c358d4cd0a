include { option ; quote ; running ; stem ; valueOf ; words } from '../functions'

process DDLSEARCH {
    tag "${meta.id}"
    label 'seqsluice'
    label 'process_medium'
    label 'process_gpu'
    container 'seqsluice:0.3.3'

    input:
    tuple val(meta), path(queries, stageAs: 'queries/*', arity: '1..*'), val(shard)
    tuple val(meta2), path(references, stageAs: 'references/*')
    path blacklist, stageAs: 'blacklist/*'
    path labels, stageAs: 'labels/*'
    path quality, stageAs: 'quality/*'

    output:
    tuple val(meta), path('*.{tsv,phy,nwk}'), emit: hits
    tuple val(meta), path('*.metrics.json'), emit: metrics
    tuple val("${task.process}"), val('ddl-search'), eval("ddl-search --version | cut -d ' ' -f 2"), emit: versions_ddlsearch, topic: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = stem(task.ext.prefix ?: meta.id)
    def suffix = [phylip: 'phy', newick: 'nwk'][valueOf('--format', args)] ?: 'tsv'
    """
    ddl-search \\
        ${references ? quote(references) : '--all-pairs'} ${words(queries)} \\
        ${option('--shard', shard)} ${option('--blacklist', blacklist)} \\
        ${option('--labels', labels)} ${option('--quality', quality)} \\
        ${args} \\
        ${running(task, prefix)} \\
        --output ${prefix}.${suffix}
    """

    stub:
    def args = task.ext.args ?: ''
    def prefix = stem(task.ext.prefix ?: meta.id)
    def suffix = [phylip: 'phy', newick: 'nwk'][valueOf('--format', args)] ?: 'tsv'
    """
    touch ${prefix}.${suffix} ${prefix}.metrics.json
    """
}
