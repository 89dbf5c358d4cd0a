#!/usr/bin/env python3
"""Map simulated and real human reads beside other aligners, and print a table for each kind.

mapping_accuracy.py WORK [single] [pairs] [arrays] [real=BAM]

BAM has real pairs from chromosome 20 of GRCh37. Needs Debian's samtools, bcftools, smalt-examples
and vt-examples. A peer that is not on the PATH is left out.
"""

import random
import re
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from harness import Bench, shell
from inputs import CHROMOSOMES, Wgsim, chromosome, index_for

PEERS = {"bwa": "bwa mem", "minibwa": "minibwa map"}
TOLERANCE = 20
SURE = 20
SINGLE = {
    "A": Wgsim(94, 0.011, 11, 100_000),
    "B": Wgsim(94, 0.044, 12, 100_000),
    "C": Wgsim(40, 0.011, 13, 100_000),
    "D": Wgsim(250, 0.044, 14, 20_000),
    "E": Wgsim(1000, 0.088, 15, 5_000),
}
PAIRS = {
    "F": Wgsim(100, 0.011, 16, 200_000),
    "G": Wgsim(100, 0.044, 17, 200_000),
    "H": Wgsim(150, 0.011, 18, 200_000),
    "I": Wgsim(150, 0.044, 19, 200_000),
}
IN_ARRAYS = {"none": Wgsim(150, 0, 20, 2_000), "1.1%": Wgsim(150, 0.011, 21, 2_000)}
FLANK = 100_000


@dataclass
class Tally:
    reads: int = 0
    mapped: int = 0
    right: int = 0
    sure: int = 0
    sure_and_wrong: int = 0

    def cells(self) -> str:
        shares = (100 * reads / self.reads for reads in (self.mapped, self.right, self.sure))
        return " | ".join([*(f"{share:.2f}" for share in shares), str(self.sure_and_wrong)])


def is_right(name: str, flags: int, position: int, cigar: str) -> bool:
    """Whether the read's unclipped first base lies near the end of the fragment that names it."""
    left, right = map(int, name.split("_")[-5:-3])
    steps = [(int(length), kind) for length, kind in re.findall(r"(\d+)(\D)", cigar)]
    start = position - (steps[0][0] if steps[0][1] == "S" else 0)
    end = start + sum(length for length, kind in steps if kind in "MDS") - 1
    return abs(end - right if flags & 16 else start - left) <= TOLERANCE


def tally(sam: str, offset: int) -> Tally:
    """The reads were drawn from a sequence that begins `offset` bases into the genome."""
    total = Tally()
    for line in shell(f"samtools view -F 0x900 {sam} | cut -f 1,2,4-6").splitlines():
        name, flags, position, quality, cigar = line.split("\t")
        total.reads += 1
        if cigar != "*":
            is_home = is_right(name, int(flags), int(position) - offset, cigar)
            total.mapped += 1
            total.right += is_home
            total.sure += int(quality) >= SURE
            total.sure_and_wrong += int(quality) >= SURE and not is_home
    return total


def aligners(bench: Bench, fasta: str) -> dict[str, str]:
    """Commands that take one file of reads, or two of mates."""
    commands = {"marker-map": f"marker-map align -q {fasta}.fmi"}
    for peer in filter(shutil.which, PEERS):
        index_for(peer, fasta)
        commands[PEERS[peer]] = f"{PEERS[peer]} -t {bench.threads} {fasta}"
    return commands


def compare(
    bench: Bench, label: str, fasta: str, reads: Wgsim, is_paired: bool, source: tuple[str, int]
) -> None:
    first, second, sam = map(bench.scratch, ("reads_1.fq", "reads_2.fq", "mapped.sam"))
    shell(reads.command(source[0], first, second))
    for aligner, command in aligners(bench, fasta).items():
        shell(f"{command} {first} {second if is_paired else ''} > {sam} 2> /dev/null")
        if aligner == "marker-map" and shell(f"samtools calmd {sam} {fasta} 2>&1 > /dev/null"):
            sys.exit(f"samtools calmd disagrees with {command} {first}")
        print(f"| {label} | {aligner} | {tally(sam, source[1]).cells()} |", flush=True)


def heading(columns: str) -> None:
    print(f"\n| {columns} | Aligner | Mapped % | Right % | Sure % | Sure and wrong |")
    print("|---" * (columns.count("|") + 2) + "|--:" * 4 + "|")


def simulated(bench: Bench, sets: dict[str, Wgsim], is_paired: bool) -> None:
    heading("Genome | Set")
    for name in CHROMOSOMES:
        fasta = chromosome(bench, name)
        for label, reads in sets.items():
            compare(bench, f"{name} | {label}", fasta, reads, is_paired, (fasta, 0))


def arrays(bench: Bench) -> None:
    """Each array lies alone between random flanks."""
    rng = random.Random(1)
    unit = rng.choices("ACGT", k=171)
    satellite = (
        rng.choice("ACGT".replace(base, "")) if rng.random() < 0.002 else base
        for base in unit * (500_000 // len(unit))
    )
    kinds = {"A": "A" * 1000, "CA": "CA" * 1000, "satellite": "".join(satellite)}
    heading("Array | Mutations | Reads")
    for name, array in kinds.items():
        left, right = ("".join(rng.choices("ACGT", k=FLANK)) for _ in range(2))
        (bench.work / f"{name}.fa").write_text(f">{name}\n{left}{array}{right}\n")
        (bench.work / "array.fa").write_text(f">{name}\n{array}\n")
        fasta, source = bench.scratch(f"{name}.fa"), (bench.scratch("array.fa"), FLANK)
        bench.kept(f"{name}.fa.fmi", f"marker-map index -q {fasta}")
        for rate, reads in IN_ARRAYS.items():
            for kind in ("single", "pairs"):
                compare(bench, f"{name} | {rate} | {kind}", fasta, reads, kind == "pairs", source)


def real(bench: Bench, bam: str) -> None:
    """The pairs that `bam` has on chromosome 20, through samtools and bcftools."""
    fasta, (fastq, marked) = chromosome(bench, "chr20"), map(bench.scratch, ("real.fq", "real.bam"))
    shell(
        f"samtools view -u -e 'rname == \"20\"' {bam} | samtools collate -uO - | samtools fastq > {fastq} 2> /dev/null"
    )
    print("\n| Aligner | Reads | Sure | In proper pairs | Duplicates | Variants | Ours too |")
    print("|---" + "|--:" * 6 + "|")
    ours: set[str] = set()
    for aligner, command in aligners(bench, fasta).items():
        shell(
            f"{command} {'-p' if aligner == 'bwa mem' else ''} {fastq} 2> /dev/null"
            f" | samtools fixmate -m - - | samtools sort -u | samtools markdup - {marked}"
        )
        calls = shell(
            f"bcftools mpileup -f {fasta} {marked} 2> /dev/null | bcftools call -mv --ploidy 2"
            f" | bcftools query -i 'QUAL >= {SURE}' -f '%POS:%REF:%ALT:[%GT]\\n'"
        )
        variants = set(calls.split())
        ours = ours or variants
        counts = [
            int(shell(f"samtools view -c -F 0x900 {flags} {marked}"))
            for flags in ("", f"-q {SURE}", "-f 2", "-f 0x400")
        ]
        cells = " | ".join(f"{count:,}" for count in (*counts, len(variants), len(variants & ours)))
        print(f"| {aligner} | {cells} |", flush=True)


def main(bench: Bench, tables: list[str]) -> None:
    bench.work.mkdir(parents=True, exist_ok=True)
    for table in tables:
        match table.split("=", 1):
            case ["single"]:
                simulated(bench, SINGLE, is_paired=False)
            case ["pairs"]:
                simulated(bench, PAIRS, is_paired=True)
            case ["arrays"]:
                arrays(bench)
            case ["real", bam]:
                real(bench, shlex.quote(bam))
            case _:
                sys.exit(__doc__)


if __name__ == "__main__":
    main(Bench(Path(sys.argv[1]).resolve()), sys.argv[2:] or ["single", "pairs", "arrays"])
