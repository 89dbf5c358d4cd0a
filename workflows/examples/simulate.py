#!/usr/bin/env python3
"""Write the simulated host and reads of the genomes pipeline's example.

isolate  Two runs of alpha_strain, one of them paired.
gut      One run of alpha and beta_strain together.

A quarter of each run comes from the host.
"""

import gzip
import random
from pathlib import Path

HERE = Path(__file__).parent
GENOMES = HERE.parents[1] / "examples" / "genomes"
READ_LENGTH = 100
FRAGMENT_LENGTH = 300
RANDOM = random.Random(2)  # Seed 1 would give the host the first bases of alpha.


def genome(name: str) -> str:
    return "".join(
        gzip.decompress((GENOMES / f"{name}.fa.gz").read_bytes()).decode().split("\n")[1:]
    )


def write(name: str, text: str) -> None:
    (HERE / name).write_bytes(gzip.compress(text.encode(), mtime=0))


def fragments(sources: list[str], count: int) -> list[str]:
    chosen = [sources[number % len(sources)] for number in range(count)]
    starts = [RANDOM.randrange(len(source) - FRAGMENT_LENGTH) for source in chosen]
    return [source[start:][:FRAGMENT_LENGTH] for source, start in zip(chosen, starts, strict=True)]


def fastq(run: str, pieces: list[str]) -> str:
    records = [
        f"@{run}.{number}\n{piece[:READ_LENGTH]}\n+\n{'I' * READ_LENGTH}\n"
        for number, piece in enumerate(pieces, 1)
    ]
    return "".join(records)


def reverse_complement(bases: str) -> str:
    return bases[::-1].translate(str.maketrans("ACGT", "TGCA"))


def main() -> None:
    host = "".join(RANDOM.choices("ACGT", k=10_000))
    write("host.fa.gz", f">host simulated\n{host}\n")
    isolate = [genome("alpha_strain")] * 3 + [host]
    pairs = fragments(isolate, 160)
    write("isolate_a_1.fq.gz", fastq("a", pairs))
    write("isolate_a_2.fq.gz", fastq("a", [reverse_complement(piece) for piece in pairs]))
    write("isolate_b.fq.gz", fastq("b", fragments(isolate, 160)))
    gut = [genome("alpha"), genome("alpha"), genome("beta_strain"), host]
    write("gut.fq.gz", fastq("gut", fragments(gut, 600)))


if __name__ == "__main__":
    main()
