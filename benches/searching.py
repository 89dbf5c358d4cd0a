"""The benchmarks of ddl-search."""

import shlex
import sys
from pathlib import Path

from harness import Bench, kernel_rates, shell
from sketching import SIMD_SKETCH

CROWDS = (0, 0.1, 0.2, 0.5)


def stored(bench: Bench, name: str, maker: str) -> str:
    """The quoted path of the sketches that the command `maker` prints, which runs if need be."""
    path = bench.scratch(f"{name}.ddl")
    shell(f"test -e {path} || {{ {maker} > {path}.part && mv {path}.part {path}; }}")
    return path


def catalog(bench: Bench, scale: int) -> str:
    listed = bench.workload("catalog", "catalog.txt", scale)
    return stored(bench, f"catalog-{scale}", f"sketch -q -l {listed}")


def drawn(bench: Bench, count: int, crowd: float = 0) -> str:
    maker = shlex.join([sys.executable, str(Path(__file__).with_name("drawn.py"))])
    return stored(bench, f"drawn-{count}-{crowd}", f"{maker} {count} --crowd {crowd}")


def pipe(bench: Bench) -> None:
    """sketch | ddl-search --all-pairs: 20,000 genomes of 100 kb"""
    listed = bench.workload("catalog", "catalog.txt")
    ours = bench.on_backends(f"sketch $ON -l {listed} | ddl-search $ON --all-pairs")
    bench.compare(f"skani triangle -E -t {bench.threads} -l {listed}", ours)


def search(bench: Bench) -> None:
    """ddl-search --all-pairs: 100,000 sketches"""
    bench.compare(None, bench.on_backends(f"ddl-search $ON --all-pairs {catalog(bench, 5)}"))


def one_query(bench: Bench) -> None:
    """ddl-search: one genome against 100,000 sketches"""
    query = f"$(head -n 1 {bench.workload('catalog', 'catalog.txt', 5)})"
    bench.compare(None, bench.on_backends(f"ddl-search $ON {catalog(bench, 5)} {query}"))


def phylip(bench: Bench) -> None:
    """ddl-search --all-pairs --format phylip: 20,000 sketches"""
    listed = bench.workload("catalog", "catalog.txt")
    flags = f"{SIMD_SKETCH} -j {bench.threads} $(cat {listed})"
    shell(f"! command -v simd-sketch || simd-sketch sketch {flags} 2> /dev/null")
    ours = bench.on_backends(f"ddl-search $ON --all-pairs {catalog(bench, 1)} --format phylip")
    tidy = f"find $(dirname {listed}) -name '*.ssketch' -delete"
    bench.compare(f"simd-sketch triangle {flags}", ours, tidy)


def million(bench: Bench) -> None:
    """ddl-search --all-pairs: 1,000,000 drawn sketches"""
    command = f"ddl-search -q -T {bench.threads} --all-pairs {drawn(bench, 1_000_000)}"
    bench.compare(None, {"hits": command, "clusters": f"{command} --format clusters"})


def strategies(bench: Bench) -> None:
    """Each strategy on the CPU: all pairs of 20,000 drawn sketches, a share of them one species"""
    flags = f"-q -T {bench.threads} --backend cpu --all-pairs --min-ani 99.9"
    commands = {
        f"{crowd:.0%}, {name}": f"ddl-search {flags} {drawn(bench, 20_000, crowd)} --strategy {name}"
        for crowd in CROWDS
        for name in ("auto", "scan", "dense", "sparse")
    }
    bench.compare(None, commands)


def search_kernel(bench: Bench) -> None:
    """The search kernels alone: all pairs of 100,000 sketches"""
    kernel_rates("Gpairs/s", f"search {catalog(bench, 5)}")


def crowded_kernel(bench: Bench) -> None:
    """The search kernels alone: all pairs of 50,000 drawn sketches, a share of them one species"""
    for crowd in CROWDS:
        print(f"\n{crowd:.0%} of one species\n")
        kernel_rates("Gpairs/s", f"search {drawn(bench, 50_000, crowd)}")


BENCHMARKS = (pipe, search, one_query, phylip, million, strategies)
KERNELS = (search_kernel, crowded_kernel)
