#!/usr/bin/env nextflow
// Sketches genomes and host-free reads, and compares them with each other or with references.

include { CONCATENATE as GATHER ; CONCATENATE as MERGE } from '../modules/local/concatenate'
include { checkParameters ; inputFile ; oneOf ; ordered ; positive } from '../modules/local/parameters'
include { SCREEN_READS ; SKETCH_READS } from '../modules/local/reads'
include { REPORT } from '../modules/local/report'
include { READ_SAMPLES } from '../modules/local/sample_sheet'
include { DDLSEARCH } from '../modules/seqsluice/ddlsearch/main'
include { KMERBLACKLIST_BUILD } from '../modules/seqsluice/kmerblacklist/build/main'
include { SKETCH } from '../modules/seqsluice/sketch/main'

workflow {
    checkParameters(
        params,
        ['host', 'references', 'blacklist', 'labels', 'screen', 'batch_size', 'shards', 'filter_args', 'sketch_args', 'search_args', 'screen_args'],
    )
    def batch_size = positive('batch_size', params.batch_size)
    def shards = positive('shards', params.shards)
    def is_screening = oneOf('screen', params.screen, ['true', 'false']).toBoolean()
    def blacklist = inputFile(params.blacklist)
    def labels = inputFile(params.labels)
    def metrics = channel.empty()

    def host = channel.value(inputFile(params.host))
    if (params.host && !params.host.endsWith('.kbl')) {
        KMERBLACKLIST_BUILD(host.map { genome -> [[id: 'host'], genome] })
        host = KMERBLACKLIST_BUILD.out.kbl.map { _meta, list -> list }
        metrics = metrics.mix(KMERBLACKLIST_BUILD.out.metrics)
    }

    def samples = READ_SAMPLES(params.samples, []).samples.map { all ->
        if (is_screening && !params.references && all.every { sample -> sample.kind == 'fastq' }) {
            error('--screen needs --references, or genomes in the sample sheet')
        }
        all
    }
    def batches = samples.flatMap { all -> batchesOfGenomes(all, batch_size) }
    def reads = samples.flatMap { all -> readsOfSamples(all) }

    SKETCH(batches, blacklist)
    SKETCH_READS(reads.filter { !is_screening }, host, blacklist)
    // Tasks end in any order, so the sheet's has to be restored.
    def place_of = samples.map { all -> all.withIndex().collectEntries { sample, place -> [sample.id, place] } }
    def read_sketches = SKETCH_READS.out.sketches.combine(place_of).map { meta, ddl, places -> [[1, places[meta.id]], ddl] }
    def genome_sketches = SKETCH.out.sketches.map { meta, ddl -> [[0, meta.number], ddl] }
    def sketches = GATHER(inOrder('sketches', genome_sketches.mix(read_sketches))).whole

    def references = inputFile(params.references)
    def searches = sketches.flatMap { _meta, ddl ->
        (1..shards).collect { number -> [[id: "shard_${number}".toString(), number: number], ddl, shards > 1 ? "${number}/${shards}".toString() : []] }
    }
    DDLSEARCH(searches, [[:], references], blacklist, labels, [])
    MERGE(inOrder('hits', DDLSEARCH.out.hits.map { meta, hits -> [[0, meta.number], hits] }))

    SCREEN_READS(reads.filter { is_screening }, host, references ?: sketches.map { _meta, ddl -> ddl }, blacklist, labels)

    REPORT(metrics.mix(SKETCH.out.metrics, DDLSEARCH.out.metrics, SKETCH_READS.out.metrics.transpose(), SCREEN_READS.out.metrics.transpose()), [], [], params.outdir)
}

def batchesOfGenomes(samples, size) {
    def genomes = samples.findAll { sample -> sample.kind == 'fasta' }
    return (genomes ? genomes.collate(size) : []).withIndex(1).collect { batch, number ->
        def files = batch.collectMany { genome -> genome.runs.collect { run -> run[0] } }
        def names = batch.collectMany { genome -> [genome.name] * genome.runs.size() }
        [ordered([id: "batch_${number}".toString(), number: number], files), files, names]
    }
}

def readsOfSamples(samples) {
    return samples.findAll { sample -> sample.kind == 'fastq' }.collect { sample ->
        def files = sample.runs.sum()
        [ordered([id: sample.id], files), sample.name, files, sample.runs.collect { run -> run.size() }]
    }
}

// From [[group, place], file] to one [meta, files], or to nothing if there are no files.
def inOrder(id, parts) {
    return parts
        .toSortedList { a, b -> a[0][0] <=> b[0][0] ?: a[0][1] <=> b[0][1] }
        .filter { sorted -> sorted }
        .map { sorted -> sorted.collect { part -> part[1] } }
        .map { files -> [ordered([id: id], files), files] }
}
