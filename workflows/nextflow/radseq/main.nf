#!/usr/bin/env nextflow
// From demultiplexed RAD-seq reads to the markers that are linked to a group, and their places.

include { checkParameters ; inputFile ; oneOf ; ordered ; positive } from '../modules/local/parameters'
include { REPORT } from '../modules/local/report'
include { READ_SAMPLES } from '../modules/local/sample_sheet'
include { ASSOCSIGNIF } from '../modules/seqsluice/assocsignif/main'
include { ASSOCTRIAGE } from '../modules/seqsluice/assoctriage/main'
include { GRAMPCA } from '../modules/seqsluice/grampca/main'
include { MARKERMAP_ALIGN } from '../modules/seqsluice/markermap/align/main'
include { MARKERMAP_INDEX } from '../modules/seqsluice/markermap/index/main'
include { MARKERTABLE_BUILD } from '../modules/seqsluice/markertable/build/main'
include { MARKERTABLE_DEPTH } from '../modules/seqsluice/markertable/depth/main'
include { MARKERTABLE_DISTRIB } from '../modules/seqsluice/markertable/distrib/main'
include { MARKERTABLE_FREQ } from '../modules/seqsluice/markertable/freq/main'

workflow {
    checkParameters(
        params,
        ['genome', 'min_depth', 'groups', 'mates', 'correction', 'table_args', 'test_args', 'triage_args', 'pca_args', 'map_args'],
    )
    positive('min_depth', params.min_depth)
    def mates = oneOf('mates', params.mates, ['first', 'both']) == 'first' ? 1 : 2
    oneOf('correction', params.correction, ['tarone', 'bonferroni', 'fdr', 'permutation', 'none'])
    def groups = params.groups ?: []
    def genome = inputFile(params.genome)

    def sheet = READ_SAMPLES(params.samples, ['group'])
    def popmap = sheet.popmap.map { map -> [[:], map] }
    def strata = sheet.strata.ifEmpty([])
    def reads = sheet.samples.map { samples ->
        def files = samples.collectMany { sample -> sample.runs.collectMany { run -> run.take(mates) } }
        def names = samples.collectMany { sample -> sample.runs.collectMany { run -> [sample.name] * run.take(mates).size() } }
        [ordered([id: 'markers'], files), files, names]
    }

    def table = MARKERTABLE_BUILD(reads).table
    MARKERTABLE_DEPTH(table, popmap)
    MARKERTABLE_FREQ(table)
    MARKERTABLE_DISTRIB(table, popmap, groups, strata)
    ASSOCSIGNIF(table, popmap, groups, strata)
    ASSOCTRIAGE(table, popmap, groups, strata)
    GRAMPCA(table, popmap)
    def metrics = MARKERTABLE_BUILD.out.metrics.mix(
        MARKERTABLE_DEPTH.out.metrics,
        MARKERTABLE_FREQ.out.metrics,
        MARKERTABLE_DISTRIB.out.metrics,
        ASSOCSIGNIF.out.metrics,
        ASSOCTRIAGE.out.metrics,
        GRAMPCA.out.metrics,
    )

    if (params.genome) {
        def index = channel.value([[id: 'genome'], genome])
        if (!params.genome.endsWith('.fmi')) {
            index = MARKERMAP_INDEX(index).index
            metrics = metrics.mix(MARKERMAP_INDEX.out.metrics)
        }
        metrics = metrics.mix(MARKERMAP_ALIGN(table, index, popmap, groups, strata, true).metrics)
    }

    REPORT(metrics, MARKERTABLE_DEPTH.out.depths.map { _meta, tsv -> tsv }, GRAMPCA.out.components.map { _meta, tsv -> tsv }, params.outdir)
}
