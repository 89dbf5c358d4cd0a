process MARKERTABLE_DEPTH {
    tag "${meta.id}"
    label 'seqsluice'
    label 'process_low'

    conda "${moduleDir}/environment.yml"
    container 'docker.io/library/seqsluice:0.3.3'

    input:
    tuple val(meta), path(table, stageAs: 'table/*')
    tuple val(meta2), path(popmap, stageAs: 'popmap/*')

    output:
    tuple val(meta), path('*.tsv'), emit: depths
    tuple val(meta), path('*.metrics.json'), emit: metrics
    tuple val("${task.process}"), val('marker-table'), eval("marker-table --version | cut -d ' ' -f 2"), emit: versions_markertable, topic: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = task.ext.prefix ? stem(task.ext.prefix) : stem(meta.id)
    """
    marker-table depth \\
        ${quote(table)} \\
        ${option('--popmap', popmap)} \\
        ${args} \\
        ${running(task, prefix)} \\
        --output ${prefix}.tsv
    """

    stub:
    def prefix = task.ext.prefix ? stem(task.ext.prefix) : stem(meta.id)
    """
    touch ${prefix}.tsv ${prefix}.metrics.json
    """
}

// One word to the shell, whatever it holds.
def quote(value) {
    return "'" + value.toString().replace("'", "'\\''") + "'"
}

// The flag with its value, or nothing for an optional input that was left empty.
def option(flag, value) {
    return value ? "${flag}=${quote(value)}" : ''
}

// The start of a file's name, as a word. Nextflow hands some characters to the shell as they are
// when it stages the file for the next task, so those are percent-encoded.
def stem(prefix) {
    return quote('./' + prefix.toString().replaceAll('^\\.|[/$*?\\[{%]') { sign -> String.format('%%%02X', sign.codePointAt(0)) })
}

// The flags of every tool. A task that was given no GPU keeps off any that it can see.
def running(task, prefix) {
    def is_unasked = task.accelerator && task.executor == 'slurm' && !"${task.clusterOptions}".find('gpu|-G')
    if (is_unasked) {
        log.warn("${task.process} uses no GPU, since its clusterOptions ask Slurm for none. Add --gres=gpu:1 to them")
    }
    return "--threads ${task.cpus} --backend ${task.accelerator && !is_unasked ? 'auto' : 'cpu'} --metrics ${prefix}.metrics.json"
}
