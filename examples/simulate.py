#!/usr/bin/env python3
"""Write the simulated genomes in examples/genomes: two unrelated species of 60 kb.

alpha_strain is 99% identical to alpha, and beta_strain 96% to beta. alpha_draft is 80% of alpha,
in contigs.
"""

import gzip
import random
from pathlib import Path

LENGTH = 60_000
RANDOM = random.Random(1)


def mutate(genome: str, rate: float) -> str:
    bases = list(genome)
    for place in RANDOM.sample(range(LENGTH), round(rate * LENGTH)):
        bases[place] = RANDOM.choice("ACGT".replace(bases[place], ""))
    return "".join(bases)


def write(name: str, contigs: list[str]) -> None:
    lines = []
    for number, contig in enumerate(contigs, 1):
        lines.append(f">{name}_{number} simulated")
        lines.extend(contig[start : start + 80] for start in range(0, len(contig), 80))
    path = Path(__file__).parent / "genomes" / f"{name}.fa.gz"
    path.write_bytes(gzip.compress("".join(f"{line}\n" for line in lines).encode(), mtime=0))


if __name__ == "__main__":
    alpha, beta = ("".join(RANDOM.choices("ACGT", k=LENGTH)) for _ in range(2))
    write("alpha", [alpha])
    write("alpha_strain", [mutate(alpha, 0.01)])
    write("alpha_draft", [alpha[start : start + 4000] for start in range(0, LENGTH, 5000)])
    write("beta", [beta])
    write("beta_strain", [mutate(beta, 0.04)])
