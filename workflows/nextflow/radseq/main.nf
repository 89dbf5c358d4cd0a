#!/usr/bin/env nextflow
// From demultiplexed RAD-seq reads to the markers that are linked to a group, and their places.

include { inOrder } from '../modules/local/concatenate'
include { metaOf } from '../modules/local/needs'
include { help ; settingsOf } from '../modules/local/parameters'
include { REPORT } from '../modules/local/report'
include { READ_SHEET ; filesAndNames ; inputFile } from '../modules/local/sample_sheet'
include { ASSOCSIGNIF } from '../modules/seqsluice/assocsignif/main'
include { ASSOCTRIAGE } from '../modules/seqsluice/assoctriage/main'
include { GRAMPCA } from '../modules/seqsluice/grampca/main'
include { MARKERMAP_ALIGN } from '../modules/seqsluice/markermap/align/main'
include { MARKERMAP_INDEX } from '../modules/seqsluice/markermap/index/main'
include { MARKERTABLE_BUILD } from '../modules/seqsluice/markertable/build/main'
include { MARKERTABLE_DEPTH } from '../modules/seqsluice/markertable/depth/main'
include { MARKERTABLE_DISTRIB } from '../modules/seqsluice/markertable/distrib/main'
include { MARKERTABLE_FREQ } from '../modules/seqsluice/markertable/freq/main'
include { MARKERTABLE_MERGE } from '../modules/seqsluice/markertable/merge/main'

workflow {
    if (params.help) {
        println(help(['radseq']))
    }
    else {
        RADSEQ()
    }
}

workflow RADSEQ {
    main:
    def settings = settingsOf('radseq')
    def groups = settings.groups ?: []
    def genome = inputFile(settings.genome)
    // The tools read the sheet's groups and strata themselves.
    def popmap = [[:], inputFile(settings.input)]
    def sheet = READ_SHEET(settings.input, 'radseq', settings.batch_individuals)
    def strata = sheet.map { found -> found.has_strata ? popmap[1] : [] }

    def batches = sheet.flatMap { found -> found.batches }.map { batch ->
        def input = filesAndNames(batch.samples, settings.mates == 'first' ? 1 : 2)
        [metaOf(batch.id, 'count', input[0], [])] + input
    }
    def parts = inOrder(MARKERTABLE_BUILD(batches).table, sheet.map { found -> found.batches.collect { batch -> batch.id } })
    def table = MARKERTABLE_MERGE(parts.map { all -> [metaOf('markers', 'merge', [], all), all] }).table.map { _meta, tsv -> tsv }

    MARKERTABLE_DEPTH(toTest('depth', table), popmap)
    MARKERTABLE_FREQ(toTest('freq', table))
    MARKERTABLE_DISTRIB(toTest('distrib', table), popmap, groups, strata)
    ASSOCSIGNIF(toTest('signif', table), popmap, groups, strata)
    ASSOCTRIAGE(toTest('triage', table), popmap, groups, strata)
    GRAMPCA(table.merge(sheet) { tsv, found -> [metaOf('pca', found.samples.size() < 1000 ? 'pca' : 'large_pca', tsv, []), tsv] }, popmap)
    def metrics = MARKERTABLE_MERGE.out.metrics.mix(
        MARKERTABLE_DEPTH.out.metrics,
        MARKERTABLE_FREQ.out.metrics,
        MARKERTABLE_DISTRIB.out.metrics,
        ASSOCSIGNIF.out.metrics,
        ASSOCTRIAGE.out.metrics,
        GRAMPCA.out.metrics,
    )
    def tables = MARKERTABLE_DEPTH.out.depths.map { _meta, tsv -> ['--depth', tsv] }.mix(GRAMPCA.out.components.map { _meta, tsv -> ['--pca', tsv] })

    if (settings.genome) {
        def index = channel.value([[:], genome])
        if (!genome.name.endsWith('.fmi')) {
            index = MARKERMAP_INDEX([metaOf('genome', 'index', [], genome), genome]).index
            metrics = metrics.mix(MARKERMAP_INDEX.out.metrics)
        }
        MARKERMAP_ALIGN(table.combine(index).map { tsv, _meta, fmi -> [metaOf('map', 'map', tsv, fmi), tsv] }, index, popmap, groups, strata, true)
        metrics = metrics.mix(MARKERMAP_ALIGN.out.metrics)
        tables = tables.mix(MARKERMAP_ALIGN.out.regions.map { _meta, bed -> ['--regions', bed] })
    }
    REPORT(metrics, tables)
}

def toTest(id, table) {
    return table.map { tsv -> [metaOf(id, 'test', tsv, []), tsv] }
}
