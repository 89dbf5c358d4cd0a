// Nextflow would pass over a misspelt parameter, and run with the default.
def checkParameters(given, known) {
    def common = ['samples', 'outdir', 'container', 'multiqc_container']
    // Clusters' shared configs set some parameters for every pipeline.
    def unknown = (given.keySet() - known - common).findAll { name -> !(name ==~ /(config_profile|max|igenomes)_.*/) }
    if (unknown) {
        error("Unknown parameters: ${unknown.join(', ')}. Those of this pipeline are ${(common + known).join(', ')}")
    }
    if (!given.samples) {
        error('Name a sample sheet with --samples, or try -profile test')
    }
    if (workflow.containerEngine in ['apptainer', 'singularity'] && !given.container) {
        error('Name the image, such as seqsluice.sif, with --container')
    }
}

def positive(name, value) {
    if (!(value.toString() ==~ /[1-9]\d{0,8}/)) {
        error("--${name} is '${value}', where a whole number from 1 was expected")
    }
    return value.toString().toInteger()
}

def oneOf(name, value, choices) {
    if (value.toString() !in choices) {
        error("--${name} is '${value}', where one of ${choices.join(', ')} was expected")
    }
    return value.toString()
}

// On resuming, Nextflow takes the same files in another order for the same input. It does look at
// `meta`, so the order goes there.
def ordered(meta, files) {
    return meta + [order: files.collect { entry -> entry.toUriString() }.join('\n').md5()]
}

// A file that exists, or [] if none is named. Nextflow stages a file by its real path, and lets the
// shell expand some characters of that. Such a file is therefore copied, once, to a plain path.
def inputFile(path) {
    if (!path) {
        return []
    }
    def found = file(path, glob: false, checkIfExists: true)
    def real = found.scheme == 'file' ? found.toRealPath() : found
    def special = '[$*?\\[{]'
    if (!real.toString().find(special) && !found.name.find(special)) {
        return found
    }
    def copy = workflow.workDir.resolve("plain/${"${real} ${real.size()} ${real.lastModified()}".md5()}/${found.name.replaceAll(special, '_')}")
    if (!copy.exists()) {
        copy.parent.mkdirs()
        real.copyTo(copy.resolveSibling('partial')).moveTo(copy)
    }
    return copy
}
