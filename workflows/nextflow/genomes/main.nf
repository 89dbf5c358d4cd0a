#!/usr/bin/env nextflow
// Drops the host's reads, compares genomes and isolates, and profiles metagenomes.

include { CONCATENATE as GATHER_HITS ; CONCATENATE as GATHER_PROFILES ; CONCATENATE as GATHER_SKETCHES ; inOrder } from '../modules/local/concatenate'
include { metaOf } from '../modules/local/needs'
include { help ; settingsOf } from '../modules/local/parameters'
include { REPORT } from '../modules/local/report'
include { READ_SHEET ; filesAndNames ; inputFile } from '../modules/local/sample_sheet'
include { DDLCLUSTER } from '../modules/seqsluice/ddlcluster/main'
include { DDLPROFILE as PROFILE ; DDLPROFILE as SCREEN } from '../modules/seqsluice/ddlprofile/main'
include { DDLSEARCH as SEARCH ; DDLSEARCH as TREE } from '../modules/seqsluice/ddlsearch/main'
include { KMERBLACKLIST_BUILD } from '../modules/seqsluice/kmerblacklist/build/main'
include { KMERBLACKLIST_FILTER } from '../modules/seqsluice/kmerblacklist/filter/main'
include { SKETCH as SKETCH_GENOMES ; SKETCH as SKETCH_READS } from '../modules/seqsluice/sketch/main'

workflow {
    if (params.help) {
        println(help(['genomes']))
    }
    else {
        GENOMES()
    }
}

workflow GENOMES {
    main:
    def settings = settingsOf('genomes')
    def profiles_reads = settings.metagenomes || settings.taxonomy
    def sketches_reads = !(profiles_reads || settings.screen || settings.clean_only)
    def references = inputFile(settings.references)
    def blacklist = inputFile(settings.blacklist)
    def labels = inputFile(settings.labels)
    if (settings.clean_only && !settings.host) {
        error('--clean_only needs --host')
    }

    def sheet = READ_SHEET(settings.input, 'genomes', settings.batch_size).map { found ->
        if ((profiles_reads || settings.screen) && !references && !found.batches) {
            error('Profiles and screens need --references, or genomes in the sample sheet')
        }
        found + [reads: found.samples.findAll { sample -> sample.kind == 'fastq' }]
    }
    def reads = sheet.flatMap { found -> found.reads }
    def metrics = channel.empty()
    if (settings.host) {
        reads = CLEAN(reads, inputFile(settings.host)).samples
        metrics = CLEAN.out.metrics
    }

    def batches = sheet.flatMap { found -> found.batches }.map { batch -> toSketch(batch.id, batch.samples) }
    SKETCH_GENOMES(batches, blacklist)
    SKETCH_READS(reads.filter { sketches_reads }.map { sample -> toSketch("${sample.id}.sketch", [sample]) }, blacklist)
    def order = sheet.map { found -> found.batches.collect { batch -> batch.id } + (sketches_reads ? found.reads : []).collect { sample -> "${sample.id}.sketch" } }
    def parts = inOrder(SKETCH_GENOMES.out.sketches.mix(SKETCH_READS.out.sketches), order)
    def sketches = GATHER_SKETCHES('sketches.ddl', parts, false)

    def shards = (1..settings.shards).collect { number -> "${number}.shard" }
    def searches = sketches.flatMap { ddl ->
        shards.withIndex(1).collect { id, number -> [metaOf(id, 'search', references ? ddl : [], references ?: ddl), ddl, settings.shards > 1 ? "${number}/${settings.shards}".toString() : []] }
    }
    SEARCH(searches, [[:], references], blacklist, labels, [])
    def hits = GATHER_HITS('hits.tsv', inOrder(SEARCH.out.hits, channel.value(shards)), false)

    // Sketches of reads are bare, and cannot be clustered.
    def genomes = parts.merge(sheet) { all, found -> all.take(found.batches.size()) }
    def is_clustering = settings.clusters && '--bare' !in settings.sketch_args.tokenize()
    DDLCLUSTER(genomes.filter { all -> all && is_clustering }.map { all -> [metaOf('clusters', 'search', [], all), all] }, references ? [] : labels, inputFile(settings.quality))
    def leaves = sheet.map { found -> found.samples.size() - (sketches_reads ? 0 : found.reads.size()) }
    def trees = sketches.combine(leaves).filter { _ddl, count -> count >= 3 && count <= settings.max_tree }
    TREE(trees.map { ddl, _count -> [metaOf('tree', 'search', [], ddl), ddl, []] }, [[:], []], blacklist, [], [])

    def sought = (references ? channel.value(references) : sketches).map { ddl -> [[:], ddl] }
    def metagenomes = reads.combine(sought)
    PROFILE(metagenomes.filter { profiles_reads }.map { sample, _meta, ddl -> toProfile('profile', sample, ddl) }, sought, blacklist, labels, inputFile(settings.taxonomy))
    SCREEN(metagenomes.filter { settings.screen }.map { sample, _meta, ddl -> toProfile('screen', sample, ddl) }, sought, blacklist, labels, [])
    def rows = PROFILE.out.profile.filter { _meta, profile -> profile.extension == 'tsv' }
    def profiles = GATHER_PROFILES('profiles.tsv', inOrder(rows, sheet.map { found -> found.reads.collect { sample -> "${sample.id}.profile" } }), true)

    REPORT(
        metrics.mix(SKETCH_GENOMES.out.metrics, SKETCH_READS.out.metrics, SEARCH.out.metrics, DDLCLUSTER.out.metrics, TREE.out.metrics, PROFILE.out.metrics, SCREEN.out.metrics),
        hits.map { table -> [references ? '--hits' : '--pairs', table] }.mix(
            DDLCLUSTER.out.clusters.map { _meta, table -> ['--clusters', table] },
            profiles.map { table -> ['--profiles', table] },
        ),
    )
}

// Filters each run in a task of its own, and emits the samples with their clean files.
workflow CLEAN {
    take:
    reads
    host

    main:
    def is_list = host.name.endsWith('.kbl')
    KMERBLACKLIST_BUILD(reads.first().filter { !is_list }.map { [metaOf('host', 'host', [], host), host] })
    def list = is_list ? channel.value([[:], host]) : KMERBLACKLIST_BUILD.out.kbl
    def runs = reads.combine(list).flatMap { sample, _meta, kbl ->
        sample.runs.withIndex(1).collect { files, number ->
            [metaOf("${sample.id}.run${number}", 'filter', files, kbl) + [sample: sample.id, name: sample.name, number: number, runs: sample.runs.size()], files]
        }
    }
    samples = KMERBLACKLIST_FILTER(runs, list).reads
        .map { meta, files -> [groupKey(meta.sample, meta.runs), meta + [files: files instanceof List ? files : [files]]] }
        .groupTuple()
        .map { _id, all -> [id: all[0].sample, name: all[0].name, runs: all.toSorted { run -> run.number }.collect { run -> run.files }] }
    metrics = KMERBLACKLIST_BUILD.out.metrics.mix(KMERBLACKLIST_FILTER.out.metrics)

    emit:
    samples
    metrics
}

def toSketch(id, samples) {
    def input = filesAndNames(samples, 2)
    return [metaOf(id, 'sketch', input[0], [])] + input
}

def toProfile(step, sample, references) {
    def files = sample.runs.sum()
    return [metaOf("${sample.id}.${step}", 'profile', files, references), files, sample.name]
}
