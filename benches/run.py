#!/usr/bin/env python3
"""Time seqsluice beside its peers, and print Markdown tables.

    run.py WORK [BENCHMARK...] [--blacklist FILE] [--runs N]

The workloads are written to WORK, which should be a RAM disk with 40 GB free, unless they are there
already. Our tools, kernels and the peers are taken from the PATH; a peer that is not there is
left out.
"""

import argparse
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

BACKENDS = ("auto", "cuda", "cpu")
SIMD_SKETCH = "--fwd -k 25 -s 2048 -b 16"  # its --fwd is inverted, and selects canonical k-mers


@dataclass
class Bench:
    work: Path
    blacklist: str | None
    runs: int
    threads: int
    backends: tuple[str, ...]

    def workload(self, name: str, made: str, scale: int = 1) -> str:
        """The quoted path of the file `made` of a workload, which is written if need be."""
        folder = self.work / f"{name}-{scale}"
        if not (folder / made).exists():
            maker = Path(__file__).with_name("workloads.py")
            subprocess.run([sys.executable, maker, folder, name, f"--scale={scale}"], check=True)
        return shlex.quote(str(folder / made))

    def large_catalog(self) -> str:
        sketches = shlex.quote(str(self.work / "catalog-5.ddl"))
        listed = self.workload("catalog", "catalog.txt", 5)
        shell(f"test -e {sketches} || sketch -q -l {listed} -o {sketches}")
        return sketches

    def compare(self, peer: str | None, ours: dict[str, str], tidy: str = "true") -> None:
        """Prints a row for the peer's command, run once, and the median for each of ours."""
        print("| Command | Seconds | Peak MB | Speed-up |\n|---|--:|--:|--:|")
        peer_seconds = None
        if peer and shutil.which(name := peer.split()[0]):
            peer_seconds, megabytes = measure(peer)
            shell(tidy)
            print(f"| {name} | {peer_seconds:.2f} | {megabytes} | |")
        for label, command in ours.items():
            times, peaks = zip(*(measure(command) for _ in range(self.runs)), strict=True)
            seconds = statistics.median(times)
            ratio = f"{peer_seconds / seconds:.1f}" if peer_seconds else ""
            print(f"| {label} | {seconds:.2f} | {max(peaks)} | {ratio} |")

    def on_backends(self, command: str) -> dict[str, str]:
        """`command` for each back end, with the flags for it in place of $ON."""
        return {
            backend: f"ON='-q -T {self.threads} --backend {backend}'; {command}"
            for backend in self.backends
        }


def shell(command: str) -> str:
    return subprocess.check_output(["bash", "-o", "pipefail", "-c", command], text=True)


def measure(command: str) -> tuple[float, int]:
    """Wall seconds, and the peak resident megabytes of the largest process."""
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        arguments = ["bash", "-o", "pipefail", "-c", command]
        process = subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status != 0:
            log.seek(0)
            sys.exit(f"failed: {command}\n{log.read().decode()}")
    return seconds, usage.ru_maxrss * 1024 // 1_000_000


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


def pipe(bench: Bench) -> None:
    """sketch | ddl-search --all-pairs: 20,000 genomes of 100 kb"""
    listed = bench.workload("catalog", "catalog.txt")
    ours = bench.on_backends(f"sketch $ON -l {listed} | ddl-search $ON --all-pairs")
    bench.compare(f"skani triangle -E -t {bench.threads} -l {listed}", ours)


def search(bench: Bench) -> None:
    """ddl-search --all-pairs: 100,000 sketches"""
    bench.compare(None, bench.on_backends(f"ddl-search $ON --all-pairs {bench.large_catalog()}"))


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
    long = shlex.quote(str(bench.work / "long.tsv"))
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


def kernel_rates(unit: str, arguments: str) -> None:
    print(f"| Work | {unit} |\n|---|--:|")
    for line in shell(f"kernels {arguments}").splitlines():
        print("| {} | {} |".format(*line.split("\t")))


def sketch_kernel(bench: Bench) -> None:
    """The sketch kernel alone: 64 Mb on the device"""
    # One strain of each of the workload's 16 species, so that k-mers do not repeat.
    listed = bench.workload("genomes", "genomes.txt")
    genomes = f"<(awk 'NR <= 256 && NR % 16 == 1' {listed} | xargs -d '\\n' cat)"
    kernel_rates("Gbases/s", f"sketch {genomes} {bench.blacklist or ''}")


def search_kernel(bench: Bench) -> None:
    """The search kernels alone: all pairs of 100,000 sketches"""
    kernel_rates("Gpairs/s", f"search {bench.large_catalog()}")


def benchmarks(has_gpu: bool) -> Iterator[Callable[[Bench], None]]:
    yield from (plain, gzip, pipe, search)
    yield from (signif, triage, permutation, pca, wide_pca, long_table, build)
    if has_gpu:
        yield from (sketch_kernel, search_kernel)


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
