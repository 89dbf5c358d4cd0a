#!/usr/bin/env python3
"""Set ddl-search's profiles and weebill's beside the truth, on pairs simulated from real genomes.

GENOMES is a folder of plain FASTA files called SPECIES_STRAIN.fa, and HOST a plain FASTA file.
Prints the ANI of genomes against themselves at low depths, and then the results on mock
communities. Needs numpy, and weebill on the PATH.
"""

import argparse
import csv
import statistics
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from shlex import join, quote

import numpy as np
from harness import shell, table
from numpy.typing import NDArray

Codes = NDArray[np.uint8]
ACGT = np.frombuffer(b"ACGT", np.uint8)
READ = 150
TOOLS = ("ddl-search", "ddl-search, bare", "weebill")


@dataclass(frozen=True)
class Library:
    insert: int = 400
    duplicates: float = 0
    errors: float = 0.005


@dataclass(frozen=True)
class Row:
    species: str
    ani: float
    abundance: float
    sequence_abundance: float


@dataclass
class Score:
    """One tool's results over all the mocks."""

    false_species: int = 0
    further_rows: int = 0
    # The depth of each member whose species is among the references, and whether it was found.
    members: list[tuple[float, bool]] = field(default_factory=list)
    abundance_errors: list[float] = field(default_factory=list)
    unexplained_errors: list[float] = field(default_factory=list)

    def add(self, rows: list[Row], known: dict[str, float], explained: float) -> None:
        found: dict[str, float] = defaultdict(float)
        for row in rows:
            found[row.species] += row.abundance
        self.false_species += len(found.keys() - known.keys())
        self.further_rows += len(rows) - len(found)
        self.members += [(depth, species in found) for species, depth in known.items()]
        truth = {species: 100 * depth / sum(known.values()) for species, depth in known.items()}
        errors = (abs(found.get(name, 0) - truth.get(name, 0)) for name in found | truth)
        self.abundance_errors.append(sum(errors))
        self.unexplained_errors.append(abs(sum(r.sequence_abundance for r in rows) - explained))

    def half_depth(self) -> float:
        """The depth above which as many members lie as were found."""
        return sorted(self.members)[sum(not is_found for _, is_found in self.members)][0]


def species_of(path: str | Path) -> str:
    return Path(path).name.split("_")[0]


def codes_of(path: Path) -> Codes:
    lines = path.read_bytes().upper().splitlines()
    letters = np.frombuffer(b"".join(line for line in lines if line[:1] != b">"), np.uint8)
    return np.searchsorted(ACGT, letters[np.isin(letters, ACGT)]).astype(np.uint8)


def pairs(rng: np.random.Generator, genome: Codes, depth: float, library: Library) -> Codes:
    """Duplicates come on top of the depth, and have errors of their own."""
    count = rng.poisson(depth * genome.size / (2 * READ))
    starts = rng.integers(0, genome.size - 1000, count)
    inserts = rng.normal(library.insert, library.insert / 8, count).clip(READ, 1000).astype(int)
    windows = np.lib.stride_tricks.sliding_window_view(genome, READ)
    both = np.stack([windows[starts], 3 - windows[starts + inserts - READ][:, ::-1]], axis=1)
    both = np.where((rng.random(count) < 0.5)[:, None, None], both, both[:, ::-1])
    copies = rng.random(count) < library.duplicates / (1 - library.duplicates)
    flat = np.concatenate([both, both[copies]]).reshape(-1)
    at = rng.integers(0, max(flat.size, 1), rng.binomial(flat.size, library.errors))
    flat[at] = (flat[at] + rng.integers(1, 4, at.size, dtype=np.uint8)) & 3
    return np.asarray(flat.reshape(-1, 2, READ), np.uint8)


def write_sample(work: Path, parts: list[Codes]) -> None:
    letters = ACGT[np.concatenate(parts)]
    for mate in (0, 1):
        record = b"@r:1:%d\n%s\n+\n" + b"I" * READ + b"\n"
        records = (record % (i, read.tobytes()) for i, read in enumerate(letters[:, mate]))
        (work / f"sample_R{mate + 1}.fq").write_bytes(b"".join(records))


def index(work: Path, genomes: list[Path]) -> None:
    listed = join(map(str, genomes))
    shell(
        f"cd {quote(str(work))}; sketch -q {listed} -o refs.ddl; "
        f"sketch -q refs.ddl --bare -o bare.ddl; weebill sketch -g {listed} -o refs 2> /dev/null"
    )


def profile(work: Path, tool: str) -> list[Row]:
    if tool == "weebill":
        command = "weebill profile -u refs.syl*db -1 sample_R1.fq -2 sample_R2.fq 2> /dev/null"
        titles = ("Genome_file", "Adjusted_ANI", "Taxonomic_abundance", "Sequence_abundance")
    else:
        command = f"ddl-search -q {'bare' if 'bare' in tool else 'refs'}.ddl sample_R?.fq"
        titles = ("reference", "ani", "abundance", "sequence_abundance")
    lines = shell(f"cd {quote(str(work))}; {command}").splitlines()
    cells = ([row[title] for title in titles] for row in csv.DictReader(lines, delimiter="\t"))
    return [Row(species_of(name), *map(float, numbers)) for name, *numbers in cells]


def low_depths(work: Path, strains: dict[str, list[Path]]) -> str:
    """Each of seven large genomes is a sample of its own."""
    rng = np.random.default_rng(1)
    genomes = [own[0] for own in strains.values() if own[0].stat().st_size > 2e6][:7]
    index(work, genomes)
    libraries = {
        "Clean": Library(),
        "15% duplicates": Library(duplicates=0.15),
        "Inserts of 220": Library(insert=220),
    }

    def cell(depth: float, library: Library) -> str:
        found: dict[str, list[float]] = {"ddl-search": [], "weebill": []}
        for genome in genomes:
            write_sample(work, [pairs(rng, codes_of(genome), depth, library)])
            for tool, values in found.items():
                values += [row.ani for row in profile(work, tool)][:1]
        return ", ".join(
            f"{min(values, default=0):.1f}" + f" of {len(values)}" * (len(values) < len(genomes))
            for values in found.values()
        )

    rows = [[f"{d}x", *(cell(d, own) for own in libraries.values())] for d in (1, 0.3, 0.1, 0.05)]
    return table(["Lowest ANI: ours, weebill's", *libraries], rows)


def mock(work: Path, strains: dict[str, list[Path]], host: Codes, seed: int) -> dict[str, float]:
    """Writes a sample and its references. Returns the known members' depths and, under the
    empty name, their percent of the bases."""
    rng, library = np.random.default_rng([2, seed]), Library(insert=260, duplicates=0.15)
    known: dict[str, float] = {}
    references, parts, explained = [], [], 0
    for species, own in strains.items():
        member, fate = own[rng.integers(len(own))], rng.random()
        # A tenth of the species have no reference, and half of the others only other strains.
        kept = [] if fate < 0.1 else [g for g in own if g != member or fate > 0.55] or own
        references += kept
        if rng.random() < 0.7:
            depth = float(np.exp(rng.uniform(np.log(0.001), np.log(10))))
            parts.append(pairs(rng, codes_of(member), depth, library))
            known |= {species: depth} if kept else {}
            explained += len(parts[-1]) * bool(kept)
    parts.append(pairs(rng, host, 0.2, library))
    index(work, references)
    write_sample(work, parts)
    return known | {"": 100 * explained / sum(map(len, parts))}


def mocks(work: Path, strains: dict[str, list[Path]], host: Codes, count: int) -> str:
    scores = {tool: Score() for tool in TOOLS}
    for seed in range(count):
        known = mock(work, strains, host, seed)
        explained = known.pop("")
        for tool, score in scores.items():
            score.add(profile(work, tool), known, explained)

    def column(score: Score) -> dict[str, str]:
        both = zip(score.members, scores["weebill"].members, strict=True)
        off = score.unexplained_errors
        return {
            "Members found": f"{sum(own for _, own in score.members)} of {len(score.members)}",
            "Missed, of weebill's": str(sum(theirs and not own for (_, own), (_, theirs) in both)),
            "Depth at which half are found": f"{score.half_depth():.4f}x",
            "False species": str(score.false_species),
            "Further rows of a species": str(score.further_rows),
            "Summed error of abundance, mean": f"{statistics.mean(score.abundance_errors):.2f}",
            "Error of the unexplained share: mean, most": f"{statistics.mean(off):.1f}, {max(off):.1f}",
        }

    columns = [column(score) for score in scores.values()]
    return table(["", *TOOLS], [[title, *(own[title] for own in columns)] for title in columns[0]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("genomes", "host", "work"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("--mocks", type=int, default=40)
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    strains: dict[str, list[Path]] = defaultdict(list)
    for genome in sorted(arguments.genomes.glob("*.fa")):
        strains[species_of(genome)].append(genome)
    print(low_depths(arguments.work, strains), end="\n\n", flush=True)
    print(mocks(arguments.work, strains, codes_of(arguments.host), arguments.mocks))


if __name__ == "__main__":
    main()
