#!/usr/bin/env python3
"""Check ddl-search's E-values and ANI intervals on simulated genomes, and print Markdown tables.

The tools are taken from the PATH. Needs numpy.
"""

import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from workloads import ACGT, Codes, bases

UNRELATED = 20_000
TRIALS = 500
HOST = 5_000_000


def sketch(genomes: Iterable[Codes], path: Path) -> Path:
    command = ["sketch", "-q", "--per", "record", "-o", str(path)]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        assert process.stdin
        for number, codes in enumerate(genomes):
            process.stdin.write(b">%d\n%s\n" % (number, ACGT[codes].tobytes()))
    return path


def search(*arguments: str | Path) -> Iterator[dict[str, str]]:
    header, *rows = subprocess.check_output(
        ["ddl-search", "-q", *arguments], text=True
    ).splitlines()
    return (dict(zip(header.split("\t"), row.split("\t"), strict=True)) for row in rows)


def chance_hits(folder: Path) -> None:
    print("| Genomes | Flags | Hits | Promised, at most |\n|---|---|--:|--:|")
    mixed = np.geomspace(300, 300_000, UNRELATED).astype(int).tolist()
    for label, lengths in (("100 kb", [100_000] * UNRELATED), ("0.3 to 300 kb", mixed)):
        genomes = (bases([9, number], length) for number, length in enumerate(lengths))
        sketches = sketch(genomes, folder / "unrelated.ddl")
        for evalue, flags in ((0.01, []), (1, ["--min-matches", "1", "--max-evalue", "1"])):
            hits = sum(1 for _ in search("--all-pairs", sketches, *flags))
            shown = f"`{' '.join(flags)}`" if flags else "Defaults"
            print(f"| {label} | {shown} | {hits:,} | {UNRELATED / 2 * evalue:,.0f} |", flush=True)


def mutant(codes: Codes, identity: int, trial: int) -> Codes:
    rng, changed = np.random.default_rng([10, trial]), codes.copy()
    places = rng.choice(codes.size, codes.size * (100 - identity) // 100, replace=False)
    changed[places] = (changed[places] + rng.integers(1, 4, places.size, dtype=np.uint8)) & 3
    return changed


def coverage(folder: Path) -> None:
    identities = (99, 95, 90)
    print("| Query | Reference |", *(f"{identity}% |" for identity in identities))
    print("|---|---|--:|--:|--:|")
    host = bases([11], HOST)
    whole = sketch([host], folder / "host.ddl")
    for length, is_inside in (
        (2_000, False),
        (30_000, False),
        (200_000, False),
        (50_000, True),
        (200_000, True),
    ):
        starts = np.linspace(0, HOST - length, TRIALS).astype(int)
        pieces = [host[start : start + length] for start in starts]
        references = whole if is_inside else sketch(pieces, folder / "pieces.ddl")
        print(
            f"| {length // 1000} kb |",
            "5 Mb around it |" if is_inside else "The same length |",
            end="",
        )
        for identity in identities:
            mutants = (mutant(piece, identity, trial) for trial, piece in enumerate(pieces))
            rows = search(references, sketch(mutants, folder / "mutants.ddl"), "--unfiltered")
            own = (row for row in rows if is_inside or row["query"] == row["reference"])
            held = sum(float(row["ani_low"]) <= identity <= float(row["ani_high"]) for row in own)
            print(f" {held / TRIALS:.1%} |", end="", flush=True)
        print()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        chance_hits(Path(scratch))
        print()
        coverage(Path(scratch))
