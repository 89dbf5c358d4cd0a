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

def markerSuffix(args) {
    return args.tokenize().intersect(['-a', '--output-fasta']) ? 'fa' : 'tsv'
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

// Files are staged in a folder each, since two may have one name. This command puts them side by
// side, which is how the tools tell mates.
def gathering(files) {
    return "mkdir -p together && mv ${words(files)} together"
}

// The files as a list with their names or, if there are none, as `gathering` has left them.
def named(files, names) {
    if (!names) {
        return words(files.collect { staged -> "together/${staged.fileName.name}" })
    }
    if (names.size() != files.size()) {
        error("There are ${names.size()} names for ${files.size()} files")
    }
    // Quoted as in CSV.
    def cells = [names, files].transpose().collectMany { pair -> pair }.collect { cell -> cell.toString().replace('"', '""') }
    return "--list <(printf '\"%s\"\\t\"%s\"\\n' ${words(cells)})"
}
