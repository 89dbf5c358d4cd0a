#!/usr/bin/env python3
"""Time seqsluice beside its peers, and print Markdown tables.

    run.py WORK [BENCHMARK...] [--blacklist FILE] [--runs N]

The workloads are written to WORK, which should be a RAM disk with 70 GB free, unless they are there
already. Our tools, kernels and the peers are taken from the PATH; a peer that is not there is
left out.
"""

import argparse
import os
import shlex
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import filtering
import mapping
import radseq
import screening
import searching
import sketching
from harness import Bench, shell

BACKENDS = ("auto", "cuda", "cpu")


def benchmarks(has_gpu: bool) -> Iterator[Callable[[Bench], None]]:
    for subject in (filtering, sketching, searching, screening, radseq, mapping):
        yield from subject.BENCHMARKS
    if has_gpu:
        yield from sketching.KERNELS + searching.KERNELS


def main() -> None:
    has_gpu = shutil.which("nvidia-smi") is not None
    known = {benchmark.__name__: benchmark for benchmark in benchmarks(has_gpu)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("work", type=Path)
    parser.add_argument("names", nargs="*", metavar="BENCHMARK", help=", ".join(known))
    parser.add_argument("--blacklist", type=shlex.quote, help="also time sketching with this list")
    parser.add_argument("--runs", type=int, default=3, help="of each of our commands")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    if unknown := set(options.names) - set(known):
        parser.error(f"cannot run {', '.join(unknown)} here")

    backends = BACKENDS if has_gpu else ("cpu",)
    bench = Bench(
        options.work.resolve(), options.blacklist, options.runs, options.threads, backends
    )
    print(shell("grep -m 1 'model name' /proc/cpuinfo").split(":")[-1].strip(), end=", ")
    print(f"{options.threads} threads")
    if has_gpu:
        print(shell("nvidia-smi --query-gpu=name,driver_version --format=csv,noheader"), end="")
    for name in options.names or known:
        print(f"\n### {known[name].__doc__}\n", flush=True)
        known[name](bench)


if __name__ == "__main__":
    main()
