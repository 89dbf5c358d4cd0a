#!/usr/bin/env nextflow
// Runs the pipeline that --pipeline names. docs/workflows.md is the manual.

include { GENOMES } from './workflows/nextflow/genomes/main'
include { RADSEQ } from './workflows/nextflow/radseq/main'
include { help } from './workflows/nextflow/modules/local/parameters'

workflow {
    if (params.help) {
        println(help(['genomes', 'radseq']))
    }
    else if (params.pipeline == 'radseq') {
        RADSEQ()
    }
    else {
        GENOMES()
    }
}
