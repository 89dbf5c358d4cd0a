process KMERBLACKLIST_FILTER {
    tag "${meta.id}"
    label 'seqsluice'
    label 'process_medium'
    label 'process_gpu'

    conda "${moduleDir}/environment.yml"
    container 'docker.io/library/seqsluice:0.3.3'

    input:
    tuple val(meta), path(reads, stageAs: 'reads?/*', arity: '1..*')
    tuple val(meta2), path(list, stageAs: 'list/*')

    output:
    tuple val(meta), path('*.{fastq,fasta}.gz'), emit: reads
    tuple val(meta), path('*.metrics.json'), emit: metrics
    tuple val("${task.process}"), val('kmer-blacklist'), eval("kmer-blacklist --version | cut -d ' ' -f 2"), emit: versions_kmerblacklist, topic: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    def prefix = task.ext.prefix ? stem(task.ext.prefix) : stem(meta.id)
    def suffix = reads[0].name ==~ /(?i).*\.f(a|asta|na|as)(\.\w+)?/ ? 'fasta.gz' : 'fastq.gz'
    if (reads.size() > 2) {
        error("${meta.id} has ${reads.size()} files of reads, where one or two were expected")
    }
    def files = reads.size() == 1
        ? "${quote(reads[0])} -o ${prefix}.${suffix}"
        : "${quote(reads[0])} -2 ${quote(reads[1])} -o ${prefix}_1.${suffix} -O ${prefix}_2.${suffix}"
    """
    kmer-blacklist filter \\
        -b ${quote(list)} \\
        ${args} \\
        ${running(task, prefix)} \\
        ${files}
    """

    stub:
    def prefix = task.ext.prefix ? stem(task.ext.prefix) : stem(meta.id)
    def suffix = reads[0].name ==~ /(?i).*\.f(a|asta|na|as)(\.\w+)?/ ? 'fasta.gz' : 'fastq.gz'
    """
    gzip </dev/null | tee ${prefix}${reads.size() == 1 ? '' : '_{1,2}'}.${suffix} >/dev/null
    touch ${prefix}.metrics.json
    """
}

// One word to the shell, whatever it holds.
def quote(value) {
    return "'" + value.toString().replace("'", "'\\''") + "'"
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
