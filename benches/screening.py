"""The benchmarks of screening."""

import shutil

from harness import Bench, shell
from searching import catalog


def screen(bench: Bench) -> None:
    """ddl-search: 20 M reads screened for 100,000 sketches"""
    reads = bench.workload("reads", "reads.fq")
    bench.compare(None, bench.on_backends(f"ddl-search $ON {catalog(bench, 5)} {reads}"))


def screen_beside_mash(bench: Bench) -> None:
    """ddl-search: 20 M reads screened for 20,000 sketches"""
    reads, listed = bench.workload("reads", "reads.fq"), bench.workload("catalog", "catalog.txt")
    ours, theirs = catalog(bench, 1), bench.scratch("catalog-1.msh")
    if shutil.which("mash"):
        shell(f"mash sketch -k 25 -s 2048 -p {bench.threads} -l {listed} -o {theirs} 2>&1")
    peer = f"mash screen -p {bench.threads} {theirs} {reads}"
    bench.compare(peer, bench.on_backends(f"ddl-search $ON {ours} {reads}"))


BENCHMARKS = (screen, screen_beside_mash)
