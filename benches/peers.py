"""The peers' commands, for the same work as ours."""

import shutil
from dataclasses import dataclass, replace

import inputs
import jobs
from harness import PASSING, Bench, Record, shell

SIMD_SKETCH = "--fwd -k 25 -s 2048 -b 16"  # its --fwd is inverted, and selects canonical k-mers


@dataclass(frozen=True)
class Peer:
    label: str
    command: str
    before: str = "true"
    after: str = "true"
    # How much of the work it is given. Its time is scaled to the whole.
    share: float = 1

    def time(self, bench: Bench) -> Record | None:
        """One run, if the peer is installed."""
        if not shutil.which(self.command.split()[0]):
            return None
        shell(f"{{ {self.before}; }} 2>&1")
        timing = replace(bench, patience=0).time(self.command)
        shell(self.after)
        return timing | {"label": self.label, "seconds": timing["seconds"] / self.share}


def simd_sketch(bench: Bench, action: str, listed: str, share: float = 1) -> Peer:
    paths = (
        f"$(cat {listed})" if share == 1 else f"$(head -n {inputs.GENOMES * share:.0f} {listed})"
    )
    flags = f"{SIMD_SKETCH} -j {bench.threads} {paths}"
    before = "true" if action == "sketch" else f"simd-sketch sketch {flags}"
    after = f"find $(dirname {listed}) -name '*.ssketch' -delete"
    return Peer("simd-sketch", f"simd-sketch {action} {flags}", before, after, share)


def skani(bench: Bench, listed: str) -> Peer:
    return Peer("skani", f"skani triangle -E -t {bench.threads} -l {listed}")


def skani_sketch(bench: Bench, listed: str) -> Peer:
    folder = bench.scratch("skani")
    command = f"skani sketch -t {bench.threads} -l {listed} -o {folder}"
    return Peer("skani", command, after=f"rm -r {folder}")


def mash_screen(bench: Bench, listed: str) -> Peer:
    """Its time is not scaled, since some of it goes to loading the references."""
    sketches = bench.scratch("catalog.msh")
    command = f"mash screen -p {bench.threads} {sketches} {inputs.reads(bench, 1 / 16)}"
    before = f"mash sketch -k 25 -s 2048 -p {bench.threads} -l {listed} -o {sketches}"
    return Peer("Mash, a sixteenth", command, before)


def deacon_build(bench: Bench, window: int) -> Peer:
    host, index = inputs.workload(bench, "reads", "host.fa"), bench.scratch(f"host-{window}.idx")
    command = f"deacon index build -q -t {bench.threads} -k 31 -w {window} {host} -o {index}"
    return Peer("deacon, exact" if window == 1 else "deacon, sampled", command)


def deacon_filter(bench: Bench, window: int, files: str) -> Peer:
    build, index = deacon_build(bench, window), bench.scratch(f"host-{window}.idx")
    thresholds = "-a 1 -r 0" if window == 1 else ""
    command = f"deacon filter -q -d --ordered -t {bench.threads} {thresholds} {index} {files}"
    return Peer(build.label, command, f"test -e {index} || {build.command}")


def deacon_host(bench: Bench) -> Peer:
    host, index = inputs.field(bench, "host", "host.fa"), bench.scratch(f"{PASSING}/host.idx")
    return Peer("deacon, sampled", f"deacon index build -q -t {bench.threads} {host} -o {index}")


def deacon_clean(bench: Bench, files: str) -> Peer:
    build, index = deacon_host(bench), bench.scratch(f"{PASSING}/host.idx")
    command = f"deacon filter -q -d -t {bench.threads} {index} {files}"
    return Peer(build.label, command, f"test -e {index} || {build.command}")


def weebill(bench: Bench, listed: str, first: str, second: str) -> Peer:
    sketches = bench.scratch(f"{PASSING}/weebill")
    command = f"weebill profile -t {bench.threads} {sketches}.syl*db -1 {first} -2 {second}"
    return Peer(
        "weebill", command, f"weebill sketch -t {bench.threads} -g $(cat {listed}) -o {sketches}"
    )


def rsx_test(bench: Bench, action: str) -> Peer:
    return Peer("rsx", f"rsx {action} {jobs.study(bench, 1)} -o /dev/null")


def rsx_pca(bench: Bench) -> Peer:
    table, folder = inputs.marker_table(bench, "markers"), bench.scratch("pca")
    return Peer("rsx, CUDA", f"rsx pca -t {table} -d 5 -r 10 --backend cuda -o {folder}")


def rsx_process(bench: Bench, folder: str) -> Peer:
    return Peer("rsx", f"rsx process -i {folder} -T {bench.threads} -o /dev/null")


def aligner(bench: Bench, name: str, action: str, share: float) -> Peer:
    fasta, reads = inputs.chromosome(bench, "chrX"), inputs.human_reads(bench, share)
    inputs.index_for(name, fasta)
    return Peer(name, f"{name} {action} -t {bench.threads} {fasta} {reads}", share=share)
