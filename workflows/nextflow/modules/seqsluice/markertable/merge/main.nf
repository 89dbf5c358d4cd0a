process MARKERTABLE_MERGE {
    tag "${meta.id}"
    label 'seqsluice'
    label 'process_medium'

    conda "${moduleDir}/environment.yml"
    container 'docker.io/library/seqsluice:0.3.3'

    input:
    tuple val(meta), path(tables, stageAs: 'tables?/*', arity: '1..*')

    output:
    tuple val(meta), path('*.tsv.gz'), emit: table
    tuple val(meta), path('*.metrics.json'), emit: metrics
    tuple val("${task.process}"), val('marker-table'), eval("marker-table --version | cut -d ' ' -f 2"), emit: versions_markertable, topic: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = task.ext.prefix ? stem(task.ext.prefix) : stem(meta.id)
    """
    marker-table merge \\
        ${words(tables)} \\
        ${args} ${memoryFlag(task, args)} \\
        ${running(task, prefix)} \\
        --output ${prefix}.tsv.gz
    """

    stub:
    def prefix = task.ext.prefix ? stem(task.ext.prefix) : stem(meta.id)
    """
    gzip </dev/null >${prefix}.tsv.gz
    touch ${prefix}.metrics.json
    """
}

def words(values) {
    return (values instanceof Collection ? values : [values]).collect { value -> quote(value) }.join(' ')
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

// Three quarters of the task's memory, which leaves room for the threads' buffers.
def memoryFlag(task, args) {
    return task.memory && !args.contains('--memory') ? "--memory ${(task.memory.toMega() * 3).intdiv(4)}M" : ''
}

// One word to the shell, whatever it holds.
def quote(value) {
    return "'" + value.toString().replace("'", "'\\''") + "'"
}
