process MARKERMAP_ALIGN {
    tag "${meta.id}"
    label 'seqsluice'
    label 'process_medium'
    label 'process_gpu'

    conda "${moduleDir}/environment.yml"
    container 'docker.io/library/seqsluice:0.3.3'

    input:
    tuple val(meta), path(queries, stageAs: 'queries?/*', arity: '1..2')
    tuple val(meta2), path(index, stageAs: 'index/*')
    tuple val(meta3), path(popmap, stageAs: 'popmap/*')
    val groups
    path strata, stageAs: 'strata/*'
    val draw

    output:
    tuple val(meta), path('*.{sam,bam,tsv}'), emit: alignments
    tuple val(meta), path('*.svg'), emit: plot, optional: true
    tuple val(meta), path('*.regions.bed'), emit: regions, optional: true
    tuple val(meta), path('*.details.txt'), emit: details, optional: true
    tuple val(meta), path('*.metrics.json'), emit: metrics
    tuple val("${task.process}"), val('marker-map'), eval("marker-map --version | cut -d ' ' -f 2"), emit: versions_markermap, topic: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = task.ext.prefix ? stem(task.ext.prefix) : stem(meta.id)
    def suffix = popmap ? 'tsv' : valueOf('--format', args) ?: 'sam'
    """
    marker-map align \\
        ${quote(index)} ${queries.collect { mate -> quote(mate) }.join(' -2 ')} \\
        ${option('--popmap', popmap)} ${option('--groups', groups)} ${option('--strata', strata)} \\
        ${popmap ? "--regions ${prefix}.regions.bed --details ${prefix}.details.txt" : ''} \\
        ${draw ? "--plot ${prefix}.svg" : ''} \\
        ${args} \\
        ${running(task, prefix)} \\
        --output ${prefix}.${suffix}
    """

    stub:
    def args = task.ext.args ?: ''
    def prefix = task.ext.prefix ? stem(task.ext.prefix) : stem(meta.id)
    def suffix = popmap ? 'tsv' : valueOf('--format', args) ?: 'sam'
    """
    touch ${prefix}.${suffix} ${prefix}.metrics.json ${draw ? "${prefix}.svg" : ''}
    ${popmap ? "touch ${prefix}.regions.bed ${prefix}.details.txt" : ''}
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
