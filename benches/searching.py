"""The benchmarks of ddl-search."""

import shlex

from harness import Bench, kernel_rates, shell


def large_catalog(bench: Bench) -> str:
    sketches = shlex.quote(str(bench.work / "catalog-5.ddl"))
    listed = bench.workload("catalog", "catalog.txt", 5)
    shell(f"test -e {sketches} || sketch -q -l {listed} -o {sketches}")
    return sketches


def pipe(bench: Bench) -> None:
    """sketch | ddl-search --all-pairs: 20,000 genomes of 100 kb"""
    listed = bench.workload("catalog", "catalog.txt")
    ours = bench.on_backends(f"sketch $ON -l {listed} | ddl-search $ON --all-pairs")
    bench.compare(f"skani triangle -E -t {bench.threads} -l {listed}", ours)


def search(bench: Bench) -> None:
    """ddl-search --all-pairs: 100,000 sketches"""
    bench.compare(None, bench.on_backends(f"ddl-search $ON --all-pairs {large_catalog(bench)}"))


def search_kernel(bench: Bench) -> None:
    """The search kernels alone: all pairs of 100,000 sketches"""
    kernel_rates("Gpairs/s", f"search {large_catalog(bench)}")


BENCHMARKS = (pipe, search)
KERNELS = (search_kernel,)
