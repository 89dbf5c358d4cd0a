#!/usr/bin/env python3
"""Write the simulated example data.

genomes/  Two unrelated species of 60 kb. alpha_strain is 99% identical to alpha, and beta_strain
          96% to beta. alpha_draft is 80% of alpha, in contigs. taxa.tsv, taxonomy.tsv
          and quality.tsv list them.
reads/    Pairs with 0.5% errors. isolate is alpha_strain at 12x, and gut is alpha at 4x and
          beta_strain at 1x. Each also has 100 pairs from host.fa.gz.
radseq/   Reads of 16 males and 16 females, half of each from a lake and half from a river. There
          are 100 loci with two alleles, and 6 on the Y chromosome. m07 is labelled as a female.
          genome.fa.gz is a male's, with those 6 in one stretch of chr2.
"""

import gzip
import random
from pathlib import Path

HERE = Path(__file__).parent
LENGTH = 60_000
READ_LENGTH = 100
FRAGMENT_LENGTH = 300
RANDOM = random.Random(1)


def mutate(genome: str, rate: float) -> str:
    bases = list(genome)
    for place in RANDOM.sample(range(len(genome)), round(rate * len(genome))):
        bases[place] = RANDOM.choice("ACGT".replace(bases[place], ""))
    return "".join(bases)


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


def reverse_complement(letters: str) -> str:
    return letters.translate(str.maketrans("ACGT", "TGCA"))[::-1]


def genomes() -> dict[str, list[str]]:
    alpha, beta = bases(LENGTH), bases(LENGTH)
    made = {
        "alpha": [alpha],
        "alpha_strain": [mutate(alpha, 0.01)],
        "alpha_draft": [alpha[start : start + 4000] for start in range(0, LENGTH, 5000)],
        "beta": [beta],
        "beta_strain": [mutate(beta, 0.04)],
    }
    for name, contigs in made.items():
        write_fasta(HERE / "genomes" / f"{name}.fa.gz", f"{name}_", contigs)
    taxa = [f"{name}\tExemplum {name.split('_')[0]}\n" for name in made]
    (HERE / "taxa.tsv").write_text("".join(taxa))
    genus = "d__Bacteria;p__Exemplota;c__Exemplia;o__Exemplales;f__Exemplaceae;g__Exemplum"
    lineages = [line.replace("\t", f"\t{genus};s__") for line in taxa]
    (HERE / "taxonomy.tsv").write_text("".join(lineages))
    scores = [
        f"{name}\t{80 if 'draft' in name else 100}\t{int('strain' in name)}\n" for name in made
    ]
    (HERE / "quality.tsv").write_text("Name\tCompleteness\tContamination\n" + "".join(scores))
    return made


def read_pairs(made: dict[str, list[str]]) -> None:
    host = bases(10_000)
    write_fasta(HERE / "host.fa.gz", "host", [host])
    write_sample("isolate", fragments(made["alpha_strain"][0], 12) + fragments(host, 2))
    members = fragments(made["alpha"][0], 4) + fragments(made["beta_strain"][0], 1)
    write_sample("gut", members + fragments(host, 2))


def fragments(genome: str, depth: int) -> list[str]:
    """In the genome's order, which keeps the compressed reads small."""
    count = depth * len(genome) // (2 * READ_LENGTH)
    starts = sorted(RANDOM.randrange(len(genome) - FRAGMENT_LENGTH) for _ in range(count))
    return [genome[start : start + FRAGMENT_LENGTH] for start in starts]


def write_sample(name: str, pieces: list[str]) -> None:
    for mate, strands in enumerate([pieces, list(map(reverse_complement, pieces))], 1):
        letters = mutate("".join(strand[:READ_LENGTH] for strand in strands), 0.005)
        reads = [letters[start:][:READ_LENGTH] for start in range(0, len(letters), READ_LENGTH)]
        records = [
            f"@{name}.{number}/{mate}\n{read}\n+\n{'I' * READ_LENGTH}"
            for number, read in enumerate(reads, 1)
        ]
        write_gzip(HERE / "reads" / f"{name}_{mate}.fq.gz", records)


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
    strands = [RANDOM.choice([locus, reverse_complement(locus)]) for locus in loci]
    return "".join(bases(RANDOM.randrange(200, 600)) + strand for strand in strands) + bases(200)


if __name__ == "__main__":
    references = genomes()
    radseq()
    read_pairs(references)
