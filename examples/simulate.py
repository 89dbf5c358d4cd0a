#!/usr/bin/env python3
"""Write the simulated example data.

genomes/  Two unrelated species of 60 kb. alpha_strain is 99% identical to alpha, and beta_strain
          96% to beta. alpha_draft is 80% of alpha, in contigs.
radseq/   Reads of 16 males and 16 females, half of each from a lake and half from a river. There
          are 100 loci with two alleles, and 6 on the Y chromosome. m07 is labelled as a female.
          genome.fa.gz is a male's, with those 6 in one stretch of chr2.
"""

import gzip
import random
from pathlib import Path

HERE = Path(__file__).parent
LENGTH = 60_000
RANDOM = random.Random(1)


def mutate(genome: str, rate: float) -> str:
    bases = list(genome)
    for place in RANDOM.sample(range(LENGTH), round(rate * LENGTH)):
        bases[place] = RANDOM.choice("ACGT".replace(bases[place], ""))
    return "".join(bases)


def write(name: str, contigs: list[str]) -> None:
    write_fasta(HERE / "genomes" / f"{name}.fa.gz", f"{name}_", contigs)


def write_fasta(path: Path, prefix: str, contigs: list[str]) -> None:
    lines = []
    for number, contig in enumerate(contigs, 1):
        lines.append(f">{prefix}{number} simulated")
        lines.extend(contig[start : start + 80] for start in range(0, len(contig), 80))
    write_gzip(path, lines)


def write_gzip(path: Path, lines: list[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress("".join(f"{line}\n" for line in lines).encode(), mtime=0))


def bases(length: int) -> str:
    return "".join(RANDOM.choices("ACGT", k=length))


def genomes() -> None:
    alpha, beta = bases(LENGTH), bases(LENGTH)
    write("alpha", [alpha])
    write("alpha_strain", [mutate(alpha, 0.01)])
    write("alpha_draft", [alpha[start : start + 4000] for start in range(0, LENGTH, 5000)])
    write("beta", [beta])
    write("beta_strain", [mutate(beta, 0.04)])


def radseq() -> None:
    cut_site = "TGCAG"
    loci = [(cut_site + bases(34), [RANDOM.random(), RANDOM.random()]) for _ in range(100)]
    male_loci = [cut_site + bases(35) for _ in range(6)]
    names = [f"{sex}{number:02}" for sex in "mf" for number in range(1, 17)]
    for index, name in enumerate(names):
        copies = [
            locus + "AG"[RANDOM.random() < frequencies[index % 2]]
            for locus, frequencies in loci * 2
        ]
        copies += male_loci * name.startswith("m")
        reads = sorted(RANDOM.choices(copies, k=RANDOM.randrange(1500, 2000)))
        errors = [read[:20] + "N" + read[21:] for read in RANDOM.sample(reads, 10)]
        records = [f">{name}\n{read}" for read in reads + errors]
        write_gzip(HERE / "radseq" / "reads" / f"{name}.fa.gz", records)
    sexes = [f"{name}\t{'F' if name == 'm07' else name[0].upper()}\n" for name in names]
    waters = [f"{name}\t{('lake', 'river')[index % 2]}\n" for index, name in enumerate(names)]
    (HERE / "radseq" / "popmap.tsv").write_text("".join(sexes))
    (HERE / "radseq" / "waters.tsv").write_text("".join(waters))

    shared = [locus + "A" for locus, _ in loci]
    chromosomes = [shared[:40], shared[40:60] + male_loci + shared[60:70], shared[70:]]
    write_fasta(HERE / "radseq" / "genome.fa.gz", "chr", [scatter(own) for own in chromosomes])


def scatter(loci: list[str]) -> str:
    """The loci in order, each on either strand, with random bases between them."""
    complement = str.maketrans("ACGT", "TGCA")
    strands = [RANDOM.choice([locus, locus.translate(complement)[::-1]]) for locus in loci]
    return "".join(bases(RANDOM.randrange(200, 600)) + strand for strand in strands) + bases(200)


if __name__ == "__main__":
    genomes()
    radseq()
