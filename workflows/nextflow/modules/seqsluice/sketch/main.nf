include { gathering ; named ; option ; running ; stem ; valueOf } from '../functions'

process SKETCH {
    tag "${meta.id}"
    label 'seqsluice'
    label 'process_medium'
    label 'process_gpu'
    container 'seqsluice:0.3.3'

    input:
    tuple val(meta), path(sequences, stageAs: 'sequences?/*', arity: '1..*'), val(names)
    path blacklist, stageAs: 'blacklist/*'

    output:
    tuple val(meta), path('*.{ddl,a48,tsv}'), emit: sketches
    tuple val(meta), path('*.metrics.json'), emit: metrics
    tuple val("${task.process}"), val('sketch'), eval("sketch --version | cut -d ' ' -f 2"), emit: versions_sketch, topic: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = stem(task.ext.prefix ?: meta.id)
    def suffix = [a48: 'a48', info: 'tsv'][valueOf('--format', args)] ?: 'ddl'
    """
    ${names ? '' : gathering(sequences)}
    sketch \\
        ${named(sequences, names)} \\
        ${option('--blacklist', blacklist)} \\
        ${args} \\
        ${running(task, prefix)} \\
        --output ${prefix}.${suffix}
    """

    stub:
    def args = task.ext.args ?: ''
    def prefix = stem(task.ext.prefix ?: meta.id)
    def suffix = [a48: 'a48', info: 'tsv'][valueOf('--format', args)] ?: 'ddl'
    """
    touch ${prefix}.${suffix} ${prefix}.metrics.json
    """
}
