// A sample's reads go through the host filter in a pipe, so that they are never written again.

include { option ; quote ; running ; stem ; words } from '../seqsluice/functions'

process SKETCH_READS {
    tag "${meta.id}"
    label 'seqsluice'
    label 'process_medium'
    label 'process_gpu'
    container 'seqsluice:0.3.3'

    input:
    tuple val(meta), val(name), path(reads, stageAs: 'reads?/*', arity: '1..*'), val(files_per_run)
    path host, stageAs: 'host/*'
    path blacklist, stageAs: 'blacklist/*'

    output:
    tuple val(meta), path('*.ddl'), emit: sketches
    tuple val(meta), path('*.metrics.json', arity: '1..*'), emit: metrics
    tuple val("${task.process}"), val('sketch'), eval("sketch --version | cut -d ' ' -f 2"), topic: versions

    script:
    def prefix = stem(meta.id)
    """
    ${hostFree(task, prefix, reads, files_per_run, host)} sketch ${host ? '-' : words(reads)} \\
        --per all --name=${quote(name)} ${option('--blacklist', blacklist)} \\
        ${task.ext.args2 ?: ''} \\
        ${running(task, "${prefix}.sketch")} \\
        --output ${prefix}.ddl
    """

    stub:
    """
    touch ${stem(meta.id)}.{ddl,sketch.metrics.json}
    """
}

process SCREEN_READS {
    tag "${meta.id}"
    label 'seqsluice'
    label 'process_medium'
    label 'process_gpu'
    container 'seqsluice:0.3.3'

    input:
    tuple val(meta), val(name), path(reads, stageAs: 'reads?/*', arity: '1..*'), val(files_per_run)
    path host, stageAs: 'host/*'
    path references, stageAs: 'references/*'
    path blacklist, stageAs: 'blacklist/*'
    path labels, stageAs: 'labels/*'

    output:
    tuple val(meta), path('*.tsv'), emit: hits
    tuple val(meta), path('*.metrics.json', arity: '1..*'), emit: metrics
    tuple val("${task.process}"), val('ddl-search'), eval("ddl-search --version | cut -d ' ' -f 2"), topic: versions

    script:
    def prefix = stem(meta.id)
    """
    ${hostFree(task, prefix, reads, files_per_run, host)} ddl-search ${quote(references)} ${host ? '-' : words(reads)} \\
        --screen --per all --name=${quote(name)} ${option('--blacklist', blacklist)} ${option('--labels', labels)} \\
        ${task.ext.args2 ?: ''} \\
        ${running(task, "${prefix}.screen")} \\
        --output ${prefix}.tsv
    """

    stub:
    """
    touch ${stem(meta.id)}.{tsv,screen.metrics.json}
    """
}

// The start of a pipe that filters each run in turn, or nothing if there is no host. Without
// pipefail, a filter that failed would leave the next tool with part of the reads, and no error.
def hostFree(task, prefix, reads, files_per_run, host) {
    def filters = files_per_run.withIndex().collect { count, run ->
        def files = reads.drop(files_per_run.take(run).sum(0)).take(count).collect { mate -> quote(mate) }
        "kmer-blacklist filter -b ${quote(host)} ${files.join(' -2 ')} ${task.ext.args ?: ''} ${running(task, "${prefix}.filter_${run + 1}")}"
    }
    return host ? "set -o pipefail; (${filters.join(' && ')}) |" : ''
}
