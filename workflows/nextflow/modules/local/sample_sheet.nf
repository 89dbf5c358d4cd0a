process SAMPLE_SHEET {
    label 'multiqc'
    label 'process_single'

    input:
    path sheet, stageAs: 'sheet/*'
    path checker
    val pipeline
    val batch_size

    output:
    path 'sheet.json'

    script:
    """
    python3 ${checker} ${sheet} ${pipeline} ${batch_size} >sheet.json
    """
}

// Emits what sample_sheet.py finds. Paths are resolved from the sheet's folder, and batches hold their samples.
workflow READ_SHEET {
    take:
    path
    pipeline
    batch_size

    main:
    def origin = file(path, glob: false)
    def checker = file("${moduleDir}/../../../scripts/sample_sheet.py")
    sheet = SAMPLE_SHEET(inputFile(origin), checker, pipeline, batch_size).map { json ->
        def found = new groovy.json.JsonSlurperClassic().parseText(json.text)
        def samples = found.samples.collectEntries { sample ->
            def runs = sample.runs.collect { run ->
                run.collect { cell ->
                    // Checked here, because an operator shows no message of an error within a function.
                    inputFile(file(cell.contains('://') ? cell : origin.resolveSibling(cell), glob: false, checkIfExists: true))
                }
            }
            [sample.id, sample + [runs: runs]]
        }
        def batches = found.batches.collect { batch -> [id: batch.id, samples: batch.samples.collect { id -> samples[id] }] }
        [samples: samples.values().toList(), batches: batches, has_strata: found.has_strata]
    }

    emit:
    sheet
}

// The input of a module that takes files with the names of their samples.
def filesAndNames(samples, mates) {
    def files = samples.collect { sample -> sample.runs.collectMany { run -> run.take(mates) } }
    return [files.sum(), [samples, files].transpose().collectMany { sample, own -> [sample.name] * own.size() }]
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
