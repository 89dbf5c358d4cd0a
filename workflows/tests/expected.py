"""The examples' settings, and the plain pipes whose results the pipelines have to equal."""

import re

from engines import REPOSITORY, WORKFLOWS, Engine, Nextflow, Settings, assert_same_files, shell

EXAMPLES = REPOSITORY / "examples"
DATA = WORKFLOWS / "examples"

GENOMES: Settings = {
    "input": DATA / "genomes.csv",
    "host": DATA / "host.fa.gz",
    "batch_size": 3,
    "shards": 2,
}
RADSEQ: Settings = {
    "input": DATA / "radseq.csv",
    "batch_individuals": 24,
    "genome": EXAMPLES / "radseq" / "genome.fa.gz",
    "min_depth": 3,
}

# Each would run a command, expand, split or be taken for a flag, if it reached a shell bare.
AWKWARD = [
    "two  words",
    "O'Brien's",
    'the ""big" one"',
    "$HOME",
    "$(touch PWNED)",
    "`touch PWNED`;",
    "-x * {a,b} [c] {d}",
    "Søren <b>&\\n 100%",
]

GENOME_PIPES = """
kmer-blacklist build "$data/host.fa.gz" -o host.kbl
mkdir -p clean/{isolate,gut}
filter() { kmer-blacklist filter -b host.kbl "$@"; }
filter "$data/isolate_a_1.fq.gz" -2 "$data/isolate_a_2.fq.gz" \\
    -o clean/isolate/isolate.run1_1.fastq.gz -O clean/isolate/isolate.run1_2.fastq.gz
filter "$data/isolate_b.fq.gz" -o clean/isolate/isolate.run2.fastq.gz
filter "$data/gut.fq.gz" -o clean/gut/gut.run1.fastq.gz
{
    sketch "$examples"/genomes/alpha.fa.gz
    sketch "$examples"/genomes/{alpha_draft,alpha_strain,beta}.fa.gz
    sketch "$examples"/genomes/beta_strain.fa.gz
    sketch clean/isolate/* --per all --name isolate
    sketch clean/gut/* --name gut
} | tee sketches.ddl | ddl-search --all-pairs >hits.tsv
ddl-search --all-pairs sketches.ddl --format newick >tree.nwk
ddl-search --all-pairs "$examples/genomes" --format clusters >clusters.tsv
sketch "$examples/genomes" --only clusters.tsv >representatives.ddl
"""

# Takes the folder of reads, the popmap, the two groups, and flags for the tests.
RADSEQ_PIPES = """
marker-table build "$1" -o markers.tsv.gz
marker-table depth markers.tsv.gz -p "$2" >depth.tsv
marker-table freq markers.tsv.gz -d 3 >freq.tsv
gram-pca markers.tsv.gz -p "$2" -d 3 --eigenvalues pca.eigenvalues.tsv --plot pca.svg >pca.components.tsv
study=(markers.tsv.gz -p "$2" -d 3 -G "$3" --strata "$4")
marker-table distrib "${study[@]}" "${@:5}" --plot distrib.svg >distrib.tsv
assoc-signif "${study[@]}" "${@:5}" --individuals signif.individuals.tsv >signif.markers.tsv
assoc-triage "${study[@]}" --rank >triage.tsv
marker-map index "$examples/radseq/genome.fa.gz" -o genome.fmi
marker-map align genome.fmi "${study[@]}" "${@:5}" --plot map.svg \\
    --regions map.regions.bed --details map.details.txt >map.tsv
"""


def file_name(engine: Engine, name: str) -> str:
    """As awkward as the name, but for the brackets that Snakemake allows in no path."""
    return f"{name if isinstance(engine, Nextflow) else re.sub('[{<]', '(', name)}.fa.gz"


def assert_genomes_example(engine: Engine) -> None:
    shell(GENOME_PIPES, engine.folder / "expected")
    assert_same_files(engine.folder / "expected", engine.results)


def assert_radseq_example(engine: Engine) -> None:
    study = (EXAMPLES / "radseq" / "reads", EXAMPLES / "radseq" / "popmap.tsv")
    shell(RADSEQ_PIPES, engine.folder / "expected", *study, "M,F", EXAMPLES / "radseq/waters.tsv")
    assert_same_files(engine.folder / "expected", engine.results)


def assert_nothing_was_injected(engine: Engine) -> None:
    assert not list(engine.folder.rglob("PWNED"))
