#!/usr/bin/env python3
"""Check ddl-search's E-values on simulated genomes, and print a Markdown table.

The tools are taken from the PATH. Needs numpy.
"""

import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from workloads import ACGT, Codes, bases

UNRELATED = 20_000


def sketch(genomes: Iterable[Codes], path: Path) -> Path:
    command = ["sketch", "-q", "--bare", "--per", "record", "-o", str(path)]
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


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        chance_hits(Path(scratch))
