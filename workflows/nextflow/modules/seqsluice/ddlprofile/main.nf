process DDLPROFILE {
    tag "${meta.id}"
    label 'seqsluice'
    label 'process_medium'
    label 'process_gpu'

    conda "${moduleDir}/environment.yml"
    container 'docker.io/library/seqsluice:0.3.3'

    input:
    tuple val(meta), path(reads, stageAs: 'reads?/*', arity: '1..*'), val(name)
    tuple val(meta2), path(references, stageAs: 'references/*')
    path blacklist, stageAs: 'blacklist/*'
    path labels, stageAs: 'labels/*'
    path taxonomy, stageAs: 'taxonomy/*'

    output:
    tuple val(meta), path('*.{tsv,txt}'), emit: profile
    tuple val(meta), path('*.metrics.json'), emit: metrics
    tuple val("${task.process}"), val('ddl-search'), eval("ddl-search --version | cut -d ' ' -f 2"), emit: versions_ddlsearch, topic: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = task.ext.prefix ? stem(task.ext.prefix) : stem(meta.id)
    def suffix = valueOf('--format', args) in [null, 'tsv'] ? 'tsv' : 'txt'
    """
    ddl-search \\
        ${quote(references)} ${words(reads)} \\
        --per all --name=${quote(name)} ${args.tokenize().contains('--screen') ? '' : '--profile'} \\
        ${option('--blacklist', blacklist)} ${option('--labels', labels)} ${option('--taxonomy', taxonomy)} \\
        ${args} \\
        ${running(task, prefix)} \\
        --output ${prefix}.${suffix}
    """

    stub:
    def args = task.ext.args ?: ''
    def prefix = task.ext.prefix ? stem(task.ext.prefix) : stem(meta.id)
    def suffix = valueOf('--format', args) in [null, 'tsv'] ? 'tsv' : 'txt'
    """
    touch ${prefix}.${suffix} ${prefix}.metrics.json
    """
}

// One word to the shell, whatever it holds.
def quote(value) {
    return "'" + value.toString().replace("'", "'\\''") + "'"
}

def words(values) {
    return (values instanceof Collection ? values : [values]).collect { value -> quote(value) }.join(' ')
}

// The flag with its value, or nothing for an optional input that was left empty.
def option(flag, value) {
    return value ? "${flag}=${quote(value)}" : ''
}

// What `args` gives a flag, for outputs whose suffix depends on it.
def valueOf(flag, args) {
    return args.tokenize(' =\t\n').dropWhile { word -> word != flag }[1]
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
