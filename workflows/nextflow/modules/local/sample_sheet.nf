include { inputFile } from './parameters'

process SAMPLE_SHEET {
    label 'multiqc'
    label 'process_single'

    input:
    path sheet, stageAs: 'sheet/*'
    path checker
    val needed

    output:
    path 'samples.json', emit: samples
    path 'popmap.tsv', emit: popmap, optional: true
    path 'strata.tsv', emit: strata, optional: true

    script:
    """
    python3 ${checker} ${sheet} ${needed.join(' ')}
    """
}

// Emits all the samples as one list, with their paths resolved from the sheet's folder.
workflow READ_SAMPLES {
    take:
    path
    needed

    main:
    def sheet = file(path, glob: false)
    SAMPLE_SHEET(inputFile(sheet), file("${moduleDir}/../../../scripts/sample_sheet.py"), needed)
    samples = SAMPLE_SHEET.out.samples.map { json ->
        new groovy.json.JsonSlurperClassic().parseText(json.text).collect { sample ->
            def runs = sample.runs.collect { run ->
                run.collect { cell ->
                    // Checked here, because an operator shows no message of an error within a function.
                    inputFile(file(cell.contains('://') ? cell : sheet.resolveSibling(cell), glob: false, checkIfExists: true))
                }
            }
            sample + [runs: runs]
        }
    }
    popmap = SAMPLE_SHEET.out.popmap
    strata = SAMPLE_SHEET.out.strata

    emit:
    samples
    popmap
    strata
}
