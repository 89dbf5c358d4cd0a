"""The benchmarks of kmer-blacklist."""

import shutil

from harness import Bench, shell


def host_list(bench: Bench) -> str:
    made = bench.scratch("host.kbl")
    host = bench.workload("reads", "host.fa")
    shell(f"test -e {made} || kmer-blacklist build -q {host} -o {made}")
    return made


def deacon_build(bench: Bench, window: int) -> str:
    host, index = bench.workload("reads", "host.fa"), bench.scratch(f"host-{window}.idx")
    return f"deacon index build -q -t {bench.threads} -k 31 -w {window} {host} -o {index}"


def beside_deacon(bench: Bench, made: str, window: int, backends: tuple[str, ...]) -> None:
    reads, index = bench.workload("reads", made), bench.scratch(f"host-{window}.idx")
    if shutil.which("deacon"):
        shell(f"test -e {index} || {deacon_build(bench, window)}")
    thresholds = "-a 1 -r 0" if window == 1 else ""
    peer = f"deacon filter -q -d --ordered -t {bench.threads} {thresholds} {index} {reads}"
    ours = bench.on_backends(f"kmer-blacklist filter $ON -b {host_list(bench)} {reads}")
    bench.compare(peer, {backend: ours[backend] for backend in backends})


def list_build(bench: Bench) -> None:
    """kmer-blacklist build: 100 Mb to a file, beside deacon with every k-mer"""
    host, made = bench.workload("reads", "host.fa"), bench.scratch("host.kbl")
    ours = {"auto": f"kmer-blacklist build -q -T {bench.threads} {host} -o {made}"}
    bench.compare(deacon_build(bench, 1), ours)
    print(f"\n{shell(f'kmer-blacklist show -q {made} --format info | cut -f 2-4')}")


def filter_exact(bench: Bench) -> None:
    """kmer-blacklist filter: 20 million reads against 100 Mb, beside deacon with every k-mer"""
    beside_deacon(bench, "reads.fq", 1, bench.backends)


def filter_sampled(bench: Bench) -> None:
    """The same, beside deacon with its default sample of k-mers"""
    beside_deacon(bench, "reads.fq", 15, bench.backends[:1])


def filter_gzip(bench: Bench) -> None:
    """The same from one gzip member"""
    beside_deacon(bench, "reads.fq.gz", 15, bench.backends)


def large_host(bench: Bench) -> None:
    """kmer-blacklist: a list of 3 Gb, and the same reads against it"""
    genome, made = bench.workload("mammal", "mammal.fa"), bench.scratch("mammal.kbl")
    build = f"kmer-blacklist build -q -T {bench.threads} {genome} -o {made}"
    bench.compare(None, {"build": build}, runs=1)
    print(f"\n{shell(f'kmer-blacklist show -q {made} --format info | cut -f 2-4')}")
    reads = bench.workload("reads", "reads.fq")
    bench.compare(None, bench.on_backends(f"kmer-blacklist filter $ON -b {made} {reads}"), runs=1)
    shell(f"rm {made}")


BENCHMARKS = (list_build, filter_exact, filter_sampled, filter_gzip, large_host)
