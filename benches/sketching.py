"""The benchmarks of sketch."""

import os
from dataclasses import replace

from harness import Bench, kernel_rates

SIMD_SKETCH = "--fwd -k 25 -s 2048 -b 16"  # its --fwd is inverted, and selects canonical k-mers


def sketch_genomes(bench: Bench, made: str, blacklist: str | None) -> None:
    listed = bench.workload("genomes", made)
    command = f"sketch $ON -l {listed}"
    ours = bench.on_backends(command)
    if blacklist:
        filtered = bench.on_backends(f"{command} -b {blacklist}")
        ours |= {f"{backend}, blacklist": command for backend, command in filtered.items()}
    peer = f"simd-sketch sketch {SIMD_SKETCH} -j {bench.threads} $(cat {listed})"
    bench.compare(peer, ours, f"find $(dirname {listed}) -name '*.ssketch' -delete")


def plain(bench: Bench) -> None:
    """sketch: 16,384 genomes of 4 Mb, plain"""
    sketch_genomes(bench, "genomes.txt", bench.blacklist)


def gzip(bench: Bench) -> None:
    """sketch: 16,384 genomes of 4 Mb, gzip"""
    sketch_genomes(bench, "genomes.gz.txt", None)


def four_cores(bench: Bench) -> None:
    """sketch: the same genomes, plain and then gzip, with all threads held to four CPUs"""
    bench.workload("genomes", "genomes.txt")
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:4])
    for made in ("genomes.txt", "genomes.gz.txt"):
        sketch_genomes(replace(bench, threads=4, backends=bench.backends[:1]), made, None)
        print()
    os.sched_setaffinity(0, allowed)


def min_count(bench: Bench) -> None:
    """sketch: 20 M reads, with their k-mers counted and without"""
    command = f"sketch $ON {bench.workload('reads', 'reads.fq')}"
    uncounted = bench.on_backends(f"{command} --min-count 1")
    ours = {f"{backend}, --min-count 1": command for backend, command in uncounted.items()}
    bench.compare(None, bench.on_backends(command) | ours)


def sketch_kernel(bench: Bench) -> None:
    """The sketch kernel alone: 64 Mb on the device"""
    # One strain of each of the workload's 16 species, so that k-mers do not repeat.
    listed = bench.workload("genomes", "genomes.txt")
    genomes = f"<(awk 'NR <= 256 && NR % 16 == 1' {listed} | xargs -d '\\n' cat)"
    kernel_rates("Gbases/s", f"sketch {genomes} {bench.blacklist or ''}")


BENCHMARKS = (plain, gzip, four_cores, min_count)
KERNELS = (sketch_kernel,)
