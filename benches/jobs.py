"""Our commands, at any multiple of their usual workload. $ON stands for the threads and back end."""

from collections.abc import Callable

import inputs
from harness import Bench

Job = Callable[[Bench, float], str]


def sketch(bench: Bench, size: float) -> str:
    return f"sketch $ON --bare -l {inputs.genome_list(bench, '', size)}"


def sketch_gzip(bench: Bench, size: float) -> str:
    return f"sketch $ON --bare -l {inputs.genome_list(bench, '.gz', size)}"


def sketch_reads(bench: Bench, size: float) -> str:
    return f"sketch $ON --per all --min-count 2 {inputs.reads(bench, size)}"


def all_pairs(bench: Bench, size: float) -> str:
    """The size is that of the sketches, so the pairs are its square."""
    return f"ddl-search $ON --all-pairs {inputs.drawn(bench, round(100_000 * size))}"


def screen(bench: Bench, size: float) -> str:
    return (
        f"ddl-search $ON --screen {inputs.catalog(bench, 5)} --per all {inputs.reads(bench, size)}"
    )


def list_build(bench: Bench, size: float) -> str:
    return f"kmer-blacklist build $ON {inputs.host(bench, size)}"


def filter_reads(bench: Bench, size: float) -> str:
    return f"kmer-blacklist filter $ON -b {inputs.host_list(bench)} {inputs.reads(bench, size)}"


def filter_gzip(bench: Bench, size: float) -> str:
    reads = inputs.gzip_reads(bench, round(size))
    return f"kmer-blacklist filter $ON -b {inputs.host_list(bench)} {reads}"


def table_build(bench: Bench, size: float) -> str:
    """The size is that of the individuals."""
    files = f"<(ls {inputs.workload(bench, 'radreads', 'radreads')}/*)"
    return f"marker-table build $ON -l {inputs.numbered(bench, 'radreads', files, 48 * size)}"


def study(bench: Bench, size: float) -> str:
    popmap = inputs.workload(bench, "markers", "popmap.tsv")
    return f"-t {inputs.marker_table(bench, 'markers', size)} -p {popmap} -d 5"


def signif(bench: Bench, size: float) -> str:
    return f"assoc-signif $ON {study(bench, size)}"


def triage(bench: Bench, size: float) -> str:
    return f"assoc-triage $ON {study(bench, size)}"


def permutation(bench: Bench, size: float) -> str:
    return f"{signif(bench, size)} --correction permutation"


def pca(bench: Bench, size: float) -> str:
    return f"gram-pca $ON {inputs.marker_table(bench, 'markers', size)} -d 5"


def wide_pca(bench: Bench, size: float) -> str:
    return f"gram-pca $ON {inputs.marker_table(bench, 'wide', size)} -d 5"


def index(bench: Bench, size: float) -> str:
    """Of a genome of 25 Mb."""
    return f"marker-map index $ON {inputs.host(bench, size / 4)}"


def align(bench: Bench, size: float) -> str:
    index = f"{inputs.chromosome(bench, 'chrX')}.fmi"
    return f"marker-map align $ON {index} {inputs.human_reads(bench, size)}"
