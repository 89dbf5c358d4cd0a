// Calls every module as a user's pipeline would.

include { ASSOCSIGNIF } from '../../nextflow/modules/seqsluice/assocsignif/main'
include { ASSOCTRIAGE } from '../../nextflow/modules/seqsluice/assoctriage/main'
include { DDLCLUSTER } from '../../nextflow/modules/seqsluice/ddlcluster/main'
include { DDLPROFILE } from '../../nextflow/modules/seqsluice/ddlprofile/main'
include { DDLSEARCH ; DDLSEARCH as CLUSTER } from '../../nextflow/modules/seqsluice/ddlsearch/main'
include { GRAMPCA } from '../../nextflow/modules/seqsluice/grampca/main'
include { KMERBLACKLIST_BUILD } from '../../nextflow/modules/seqsluice/kmerblacklist/build/main'
include { KMERBLACKLIST_COMMON } from '../../nextflow/modules/seqsluice/kmerblacklist/common/main'
include { KMERBLACKLIST_FILTER ; KMERBLACKLIST_FILTER as FILTER_SINGLE } from '../../nextflow/modules/seqsluice/kmerblacklist/filter/main'
include { KMERBLACKLIST_SHOW } from '../../nextflow/modules/seqsluice/kmerblacklist/show/main'
include { MARKERMAP_ALIGN ; MARKERMAP_ALIGN as ALIGN_READS } from '../../nextflow/modules/seqsluice/markermap/align/main'
include { MARKERMAP_INDEX } from '../../nextflow/modules/seqsluice/markermap/index/main'
include { MARKERTABLE_BUILD } from '../../nextflow/modules/seqsluice/markertable/build/main'
include { MARKERTABLE_DEPTH } from '../../nextflow/modules/seqsluice/markertable/depth/main'
include { MARKERTABLE_DISTRIB } from '../../nextflow/modules/seqsluice/markertable/distrib/main'
include { MARKERTABLE_FREQ } from '../../nextflow/modules/seqsluice/markertable/freq/main'
include { MARKERTABLE_MERGE } from '../../nextflow/modules/seqsluice/markertable/merge/main'
include { MARKERTABLE_SUBSET } from '../../nextflow/modules/seqsluice/markertable/subset/main'
include { SKETCH ; SKETCH as DESCRIBE } from '../../nextflow/modules/seqsluice/sketch/main'

workflow {
    def meta = [id: params.id]
    def examples = file("${projectDir}/../../../examples")
    def data = file("${projectDir}/../../examples")
    def genomes = files("${examples}/genomes/*").sort()
    def popmap = [[:], examples.resolve('radseq/popmap.tsv')]

    def host = KMERBLACKLIST_BUILD([meta, data.resolve('host.fa.gz')]).kbl
    KMERBLACKLIST_FILTER([meta, files("${data}/isolate_a_?.fq.gz").sort()], host)
    FILTER_SINGLE([meta, data.resolve('gut.fq.gz')], host)
    def common = KMERBLACKLIST_COMMON([meta, genomes], 3, []).kbl
    KMERBLACKLIST_SHOW(common)
    def sketches = SKETCH([meta, genomes, []], common.map { _meta, list -> list }).sketches
    DESCRIBE(sketches.map { _meta, ddl -> [meta, ddl, []] }, [])
    DDLSEARCH([meta, genomes[2], []], sketches, [], [], [])
    CLUSTER(sketches.map { _meta, ddl -> [meta, ddl, []] }, [[:], []], [], [], [])
    DDLCLUSTER(sketches, [], [])
    DDLPROFILE([meta, data.resolve('gut.fq.gz'), meta.id], sketches, common.map { _meta, list -> list }, [], [])

    def halves = channel.of('f', 'm').map { sex -> [[id: sex], files("${examples}/radseq/reads/${sex}*").sort(), []] }
    def tables = MARKERTABLE_BUILD(halves).table.map { _meta, half -> half }.toSortedList { half -> half.name }
    def table = MARKERTABLE_MERGE(tables.map { both -> [meta, both] }).table
    MARKERTABLE_DEPTH(table, [[:], []])
    MARKERTABLE_FREQ(table)
    MARKERTABLE_DISTRIB(table, popmap, 'F,M', [])
    MARKERTABLE_SUBSET(table, popmap, 'M,F', [])
    ASSOCSIGNIF(table, popmap, [], [])
    ASSOCTRIAGE(table, popmap, [], [])
    GRAMPCA(table, [[:], []])
    def index = MARKERMAP_INDEX([meta, examples.resolve('radseq/genome.fa.gz')]).index
    MARKERMAP_ALIGN(ASSOCSIGNIF.out.markers, index, popmap, [], [], false)
    ALIGN_READS(MARKERTABLE_SUBSET.out.markers, index, [[:], []], [], [], false)

    channel.topic('versions')
        .map { step, tool, version -> "${step} ${tool} ${version}\n" }
        .collectFile(name: 'versions.txt', storeDir: 'results')
}
