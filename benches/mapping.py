"""The benchmarks of marker-map. They need Debian's samtools, smalt-examples and vt-examples."""

import re
import shlex
import shutil
import statistics
from dataclasses import dataclass
from pathlib import Path

from harness import Bench, measure, shell

# A copy in WORK/human is taken first.
GENOMES = {
    "chrX": Path("/usr/share/doc/smalt/test/data/hs37chrXtrunc.fa.gz"),
    "chr20": Path("/usr/share/doc/vt/examples/ref/20.fa.gz"),
}
PEERS = {"bwa": "bwa mem", "minibwa": "minibwa map"}
SPEED_PARTS = 16
SPEED_READS = 20_000_000
# Enough for a steady rate, and over in half a minute.
PEER_READS = {"bwa mem": 1_250_000, "minibwa map": 5_000_000}
TOLERANCE = 20


@dataclass(frozen=True)
class Reads:
    """The first mates of wgsim. An eleventh of the mutations are indels."""

    length: int
    mutation_rate: float
    seed: int
    count: int

    def command(self, genome: str, target: str) -> str:
        return (
            f"wgsim -N {self.count} -1 {self.length} -2 {self.length} -d {max(500, 2 * self.length)}"
            f" -e 0 -R 0.0909 -X 0.3 -A 0 -h -S {self.seed} -r {self.mutation_rate}"
            f" {genome} {target} /dev/null > /dev/null 2>&1"
        )


SETS = {
    "A": Reads(94, 0.011, 11, 100_000),
    "B": Reads(94, 0.044, 12, 100_000),
    "C": Reads(40, 0.011, 13, 100_000),
    "D": Reads(250, 0.044, 14, 20_000),
    "E": Reads(1000, 0.088, 15, 5_000),
}


def scratch(bench: Bench, name: str) -> str:
    (bench.work / "human").mkdir(parents=True, exist_ok=True)
    return bench.scratch(f"human/{name}")


def genome(bench: Bench, name: str) -> str | None:
    """The quoted path of a genome, indexed by each program that is installed."""
    places = (bench.work / "human" / GENOMES[name].name, GENOMES[name])
    source = next((place for place in places if place.exists()), None)
    if not source or not shutil.which("wgsim"):
        print(f"Left out: it needs wgsim and {GENOMES[name]}.")
        return None
    fasta = scratch(bench, f"{name}.fa")
    shell(f"test -e {fasta} || gzip -dc {shlex.quote(str(source))} > {fasta}")
    shell(f"test -e {fasta}.fmi || marker-map index -q {fasta} -o {fasta}.fmi")
    for peer, made, flags in (("bwa", "sa", "-a is"), ("minibwa", "mbw", "")):
        if shutil.which(peer):
            shell(f"test -e {fasta}.{made} || {peer} index {flags} {fasta} 2> /dev/null")
    return fasta


def peers(bench: Bench, fasta: str) -> dict[str, str]:
    installed = (command for peer, command in PEERS.items() if shutil.which(peer))
    return {command: f"{command} -t {bench.threads} {fasta}" for command in installed}


def mapping(bench: Bench) -> None:
    """marker-map align: 20 million reads of 94 bases to SAM. The peers get the first of them"""
    if not (fasta := genome(bench, "chrX")):
        return
    each, reads = SPEED_READS // SPEED_PARTS, scratch(bench, "20M.fq")
    parts = [Reads(94, 0.011, 11 + part, each) for part in range(SPEED_PARTS)]
    names = [scratch(bench, f"part{part}.fq") for part in range(SPEED_PARTS)]
    made = " & ".join(part.command(fasta, name) for part, name in zip(parts, names, strict=True))
    joined = f"cat {' '.join(names)} > {reads}; rm {' '.join(names)}"
    shell(f"test -e {reads} || {{ {made} & wait; {joined}; }}")

    print("| Command | Reads | Seconds | Peak MB | Reads/s |\n|---|--:|--:|--:|--:|")
    ours = bench.on_backends(f"marker-map align $ON {fasta}.fmi {reads}")
    rows = []
    for peer, run in peers(bench, fasta).items():
        first = scratch(bench, f"first{PEER_READS[peer]}.fq")
        shell(f"head -n {4 * PEER_READS[peer]} {reads} > {first}")
        rows.append((peer, f"{run} {first}", PEER_READS[peer], 1))
    rows += [(backend, run, SPEED_READS, bench.runs) for backend, run in ours.items()]
    for label, command, count, runs in rows:
        times, peaks = zip(*(measure(command) for _ in range(runs)), strict=True)
        seconds = statistics.median(times)
        print(f"| {label} | {count:,} | {seconds:.2f} | {max(peaks)} | {count / seconds:,.0f} |")


def is_right(name: str, flags: int, position: int, cigar: str) -> bool:
    """Whether the read's unclipped first base lies near the end of the fragment that names it."""
    left, right = map(int, name.split("_")[-5:-3])
    steps = [(int(length), kind) for length, kind in re.findall(r"(\d+)(\D)", cigar)]
    start = position - (steps[0][0] if steps[0][1] == "S" else 0)
    end = start + sum(length for length, kind in steps if kind in "MDS") - 1
    return abs(end - right if flags & 16 else start - left) <= TOLERANCE


def accuracy(sam: str, count: int) -> str:
    mapped = right = confident = wrong = 0
    for line in shell(f"samtools view -F 0x904 {sam} | cut -f 1,2,4-6").splitlines():
        name, flags, position, quality, cigar = line.split("\t")
        is_home = is_right(name, int(flags), int(position), cigar)
        mapped, right = mapped + 1, right + is_home
        confident += int(quality) >= 20
        wrong += int(quality) >= 20 and not is_home
    shares = " | ".join(f"{100 * reads / count:.2f}" for reads in (mapped, right, confident))
    return f"{shares} | {wrong} ({100 * wrong / confident:.3f}%)"


def mapping_accuracy(bench: Bench) -> None:
    """marker-map align: simulated reads of two human chromosomes, checked by samtools calmd"""
    print("| Genome | Set | Aligner | Mapped % | Right % | MAPQ >= 20 % | Wrong among those |")
    print("|---|---|---|--:|--:|--:|--:|")
    sam = scratch(bench, "mapped.sam")
    for name in GENOMES:
        if not (fasta := genome(bench, name)):
            continue
        ours = f"marker-map align -q -T {bench.threads} {fasta}.fmi"
        aligners = {"marker-map": ours, "--select ordered": f"{ours} --select ordered"}
        for label, reads in SETS.items():
            fastq = scratch(bench, f"{name}.{label}.fq")
            shell(f"test -e {fastq} || {reads.command(fasta, fastq)}")
            for aligner, command in (aligners | peers(bench, fasta)).items():
                shell(f"{command} {fastq} > {sam} 2> /dev/null")
                if aligner in aligners and shell(f"samtools calmd {sam} {fasta} 2>&1 > /dev/null"):
                    raise SystemExit(f"samtools calmd disagrees with {command} {fastq}")
                print(
                    f"| {name} | {label} | {aligner} | {accuracy(sam, reads.count)} |", flush=True
                )


BENCHMARKS = (mapping, mapping_accuracy)
