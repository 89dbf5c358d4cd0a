"""The benchmarks of the tools for marker tables."""

import shlex
import tempfile

from harness import Bench, shell


def beside_rsx(bench: Bench, command: str) -> None:
    table = bench.workload("markers", "markers.tsv")
    flags = f"-t {table} -p {bench.workload('markers', 'popmap.tsv')} -d 5"
    ours = bench.on_backends(f"assoc-{command} $ON {flags}")
    bench.compare(f"pyrsx {command} {flags} -o /dev/null", ours)


def signif(bench: Bench) -> None:
    """assoc-signif: 5 million markers of 96 individuals"""
    beside_rsx(bench, "signif")


def triage(bench: Bench) -> None:
    """assoc-triage: the same table"""
    beside_rsx(bench, "triage")


def permutation(bench: Bench) -> None:
    """assoc-signif with 10,000 permutations: the same table"""
    table, popmap = (bench.workload("markers", made) for made in ("markers.tsv", "popmap.tsv"))
    command = f"assoc-signif $ON {table} -p {popmap} -d 5 --correction permutation"
    bench.compare(None, bench.on_backends(command))


def pca(bench: Bench) -> None:
    """gram-pca: the same table"""
    table = bench.workload("markers", "markers.tsv")
    with tempfile.TemporaryDirectory() as folder:
        peer = f"pyrsx pca -t {table} -d 5 -r 10 -o {shlex.quote(folder)}"
        bench.compare(peer, bench.on_backends(f"gram-pca $ON {table} -d 5"))


def wide_pca(bench: Bench) -> None:
    """gram-pca: 200,000 markers of 2,048 individuals"""
    table = bench.workload("wide", "wide.tsv")
    bench.compare(None, bench.on_backends(f"gram-pca $ON {table} -d 5"))


def long_table(bench: Bench) -> None:
    """50 million markers of 96 individuals: the table's rows ten times over"""
    table, popmap = (bench.workload("markers", made) for made in ("markers.tsv", "popmap.tsv"))
    long = bench.scratch("long.tsv")
    shell(f"(sed -n '2p;2q' {table}; for n in {{1..10}}; do tail -n +3 {table}; done) > {long}")
    tools = ["assoc-signif", "assoc-triage", "assoc-signif --correction permutation", "gram-pca"]
    flags = f"{long} -p {popmap} -d 5 -q -T {bench.threads} --backend cpu"
    bench.compare(None, {f"{tool}, cpu": f"{tool} {flags}" for tool in tools})
    shell(f"rm {long}")


def build(bench: Bench) -> None:
    """marker-table build: 48 individuals of 500,000 reads, gzip"""
    reads = bench.workload("radreads", "radreads")
    ours = {"auto": f"marker-table build -q -T {bench.threads} {reads}"}
    bench.compare(f"pyrsx process -i {reads} -T {bench.threads} -o /dev/null", ours)


BENCHMARKS = (signif, triage, permutation, pca, wide_pca, long_table, build)
