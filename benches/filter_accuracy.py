#!/usr/bin/env python3
"""Filter reads that are drawn from real genomes, and print a table of docs/accuracy.md.

filter_accuracy.py WORK BACTERIUM.fa.gz...

The host is two human chromosomes, from Debian's smalt-examples and vt-examples. deacon is run too if it
is on the PATH. Needs numpy.
"""

import gzip
import shlex
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from harness import Bench, shell, table
from inputs import CHROMOSOMES

Array = np.ndarray[Any, Any]
BASES = np.frombuffer(b"ACGT", np.uint8)
UNITS = [b"A", b"G", b"CA", b"AT", b"CAG", b"GATA", b"AAAT", b"TTCCA", b"TTAGGG"]
FRAGMENT = 400
rng = np.random.default_rng(1)


def genome(paths: list[Path]) -> Array:
    """The letters of all their sequences, end to end and without N."""
    lines = (line for path in paths for line in gzip.decompress(path.read_bytes()).splitlines())
    letters = np.frombuffer(b"".join(line for line in lines if line[:1] != b">").upper(), np.uint8)
    return np.asarray(letters[np.isin(letters, BASES)])


def draw(letters: Array, length: int, count: int) -> Array:
    stretches = np.lib.stride_tricks.sliding_window_view(letters, length)
    return np.asarray(stretches[rng.integers(0, len(stretches), count)])


def pairs(letters: Array, count: int) -> Array:
    """Mates in turn. Their strand makes no difference to a filter."""
    fragments = draw(letters, FRAGMENT, count)
    return np.stack([fragments[:, :150], fragments[:, -150:]], 1).reshape(-1, 150)


def with_repeats(letters: Array, length: int, count: int) -> Array:
    """Reads of 150 bases, of which `length` at any place are a microsatellite or a tail."""
    reads = draw(letters, 150, count)
    for number, start in enumerate(rng.integers(0, 151 - length, count)):
        repeat = (UNITS[number % len(UNITS)] * length)[:length]
        reads[number, start : start + length] = list(repeat)
    return reads


def write(path: Path, reads: Array, error_rate: float, mates: int) -> None:
    at = rng.choice(reads.size, rng.binomial(reads.size, error_rate), replace=False)
    letters = reads.ravel()
    letters[at] = BASES[(np.searchsorted(BASES, letters[at]) + rng.integers(1, 4, at.size)) % 4]
    with path.open("wb") as file:
        rows = enumerate(letters.reshape(reads.shape))
        file.writelines(b">%d\n%s\n" % (number // mates, read.tobytes()) for number, read in rows)


def main(bench: Bench, bacteria: Array) -> None:
    bench.work.mkdir(parents=True, exist_ok=True)
    copies = [bench.work / path.name for path in CHROMOSOMES.values()]
    sources = copies if all(map(Path.exists, copies)) else list(CHROMOSOMES.values())
    human = genome(sources)
    fasta = bench.kept("human.fa", f"gzip -dc {shlex.join(map(str, sources))}")
    listed = bench.kept("human.kbl", f"kmer-blacklist build -q {fasta}")
    filters = {"Dropped": f"kmer-blacklist filter -q -b {listed}"}
    if shutil.which("deacon"):
        index = bench.kept("human.idx", f"deacon index build -q {fasta}")
        filters["By deacon"] = f"deacon filter -q -d {index}"

    # How they are drawn, their errors, and the reads of a fragment.
    kinds: dict[str, tuple[Callable[[], Array], float, int]] = {
        "Human pairs of 150 bases, 1% errors": (partial(pairs, human, 1_000_000), 0.01, 2),
        "Human, 150 bases, 1% errors": (partial(draw, human, 150, 1_000_000), 0.01, 1),
        "Human, 36 bases, 1% errors": (partial(draw, human, 36, 100_000), 0.01, 1),
        "Human, 10 kb, 15% errors": (partial(draw, human, 10_000, 5_000), 0.15, 1),
        "Bacterial pairs of 150 bases, 1% errors": (partial(pairs, bacteria, 1_000_000), 0.01, 2),
        "Bacterial, 150 bases, 1% errors": (partial(draw, bacteria, 150, 1_000_000), 0.01, 1),
        "Bacterial, 50 bases, 1% errors": (partial(draw, bacteria, 50, 1_000_000), 0.01, 1),
        "Bacterial, 10 kb, 1% errors": (partial(draw, bacteria, 10_000, 20_000), 0.01, 1),
    }
    for length in 24, 50, 75:
        title = f"Bacterial, 150 bases with a repeat of {length}, 1% errors"
        kinds[title] = partial(with_repeats, bacteria, length, 180_000), 0.01, 1
    rows = []
    for title, (make, error_rate, mates) in kinds.items():
        reads, path = make(), bench.scratch("reads.fa")
        write(bench.work / "reads.fa", reads, error_rate, mates)
        flags = "--interleaved" if mates == 2 else ""
        kept = (shell(f"{own} {flags} {path} | wc -l") for own in filters.values())
        counts = [len(reads), *(len(reads) - int(lines) // 2 for lines in kept)]
        rows.append([title, *(f"{count // mates:,}" for count in counts)])
    print(table(["Simulated reads", "How many", *filters], rows))


if __name__ == "__main__":
    main(Bench(Path(sys.argv[1]).resolve()), genome(list(map(Path, sys.argv[2:]))))
