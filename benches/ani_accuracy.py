#!/usr/bin/env python3
"""Set ddl-search's ANI and skani's beside alignment, on a folder of real genomes in plain FASTA.

Prints a row for each pair that the sketches find. The yardstick is ANIm (nucmer, then delta-filter -1)
if they put it at 90% or more, and otherwise ANIb (blastn, on pieces of 1,020 bases). Needs mummer, BLAST
and skani on the PATH.
"""

import argparse
import csv
import re
import statistics
import tempfile
from collections import defaultdict
from multiprocessing import Pool
from pathlib import Path
from shlex import quote

from harness import shell

PIECE = 1020
OURS = ("query", "reference", "ani", "query_aligned", "reference_aligned", "sketch_ani")
Spans = dict[str, list[tuple[int, int]]]


def stretches(genome: Path) -> list[str]:
    """Split at N, which nucmer would count as mismatches."""
    text = re.sub(r">.*", "N", genome.read_text()).upper().replace("\n", "")
    return re.findall("[ACGT]+", text)


def write_fasta(path: str, records: list[str]) -> None:
    Path(path).write_text("".join(f">{i}\n{letters}\n" for i, letters in enumerate(records)))


def percent_covered(spans: Spans, records: list[str]) -> float:
    bases = 0
    for own in spans.values():
        reached = 0
        for start, end in sorted(own):
            bases += max(0, end - max(start, reached))
            reached = max(reached, end)
    return 100 * bases / sum(map(len, records))


def anim(folder: str, genomes: list[list[str]]) -> list[float]:
    """The identity, and how much of each genome aligns."""
    write_fasta(f"{folder}/a", genomes[0])
    write_fasta(f"{folder}/b", genomes[1])
    delta = shell(f"cd {folder}; nucmer --mum a b 2> /dev/null; delta-filter -1 out.delta")
    spans: list[Spans] = [defaultdict(list), defaultdict(list)]
    length = errors = 0
    for words in map(str.split, delta.splitlines()[2:]):
        if words[0].startswith(">"):
            names = words
        elif len(words) == 7:
            numbers = list(map(int, words))
            length, errors = length + numbers[1] - numbers[0] + 1, errors + numbers[4]
            for side, ends in enumerate((numbers[:2], numbers[2:4])):
                spans[side][names[side]].append((min(ends) - 1, max(ends)))
    return [100 * (length - errors) / max(length, 1), *map(percent_covered, spans, genomes)]


def anib(folder: str, genomes: list[list[str]]) -> list[float]:
    """The mean identity of the pieces whose best hit has 70% of their length, and matches 30% of it."""
    pieces = [own[at : at + PIECE] for own in genomes[0] for at in range(0, len(own), PIECE)]
    write_fasta(f"{folder}/a", pieces)
    write_fasta(f"{folder}/b", genomes[1])
    hits = shell(
        f"cd {folder}; makeblastdb -dbtype nucl -in b > /dev/null;"
        " blastn -task blastn -query a -db b -xdrop_gap_final 150 -dust no -evalue 1e-15"
        " -max_target_seqs 1 -outfmt '6 qseqid length gaps mismatch qlen pident' 2> /dev/null"
    )
    identities: dict[str, float] = {}
    for piece, *numbers in map(str.split, hits.splitlines()):
        length, gaps, mismatches, whole, identity = map(float, numbers)
        if length - gaps > 0.7 * whole and length - gaps - mismatches > 0.3 * whole:
            identities.setdefault(piece, identity)
    return [statistics.fmean(identities.values() or [0])]


def yardstick(paths: list[Path], sketch_ani: float) -> list[str]:
    method = anim if sketch_ani >= 90 else anib
    with tempfile.TemporaryDirectory() as folder:
        numbers = method(quote(folder), [stretches(path) for path in paths])
    return [method.__name__, *(f"{number:.3f}" for number in numbers), "NA", "NA"][:4]


def table(command: str) -> list[dict[str, str]]:
    return list(csv.DictReader(shell(command).splitlines(), delimiter="\t"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    paths = {path.stem: path for path in sorted(parser.parse_args().folder.iterdir())}
    files = " ".join(quote(str(path)) for path in paths.values())
    ours = table(f"ddl-search -q --all-pairs {files}")
    skani = {
        frozenset(Path(row[side]).stem for side in ("Ref_file", "Query_file")): row["ANI"]
        for row in table(f"skani triangle -E {files} 2> /dev/null")
    }
    pairs = [[paths[row["query"]], paths[row["reference"]]] for row in ours]
    with Pool() as pool:
        estimates = (float(row["sketch_ani"]) for row in ours)
        truths = pool.starmap(yardstick, zip(pairs, estimates, strict=True), 1)
    print(*OURS, "skani", "yardstick", "true_ani", "true_query", "true_reference", sep="\t")
    for row, truth in zip(ours, truths, strict=True):
        peer = skani.get(frozenset((row["query"], row["reference"])), "NA")
        print(*(row[column] for column in OURS), peer, *truth, sep="\t")


if __name__ == "__main__":
    main()
