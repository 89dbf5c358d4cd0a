include { quote ; words } from '../seqsluice/functions'

// Joined in order, sketch files are a database, and shards are the whole search.
process CONCATENATE {
    tag "${meta.id}"
    label 'seqsluice'
    label 'process_single'
    container 'seqsluice:0.3.3'

    input:
    tuple val(meta), path(parts, stageAs: 'parts/*', arity: '1..*')

    output:
    tuple val(meta), path("${meta.id}.*"), emit: whole

    script:
    """
    cat ${words(parts)} >${quote("${meta.id}.${parts[0].extension}")}
    """
}
