"""Simulated RAD-seq studies of a fish, with the troubles of real ones.

Every study has heterozygous sites, lost cut sites, read errors, PCR duplicates, index hopping and
libraries of unequal size. The sex-linked region is centred on 3.5 Mb of LG2. Needs numpy.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]
LETTERS = np.frombuffer(b"ACGTN", np.uint8)
READ, CHROMOSOME, CENTRE = 94, 8_000_000, 3_500_000
# Tags that the Y has and the genome lacks.
Y_ONLY = 10
# Either sex can have four alleles of a tag, and the Y has a fifth.
ALLELES = 5


@dataclass(frozen=True)
class Study:
    """As for XY. With `is_zw`, the two sexes change names at the end."""

    males: int = 30
    females: int = 30
    tags: int = 4_000
    depth: float = 15
    size_range: float = 5  # the largest library over the smallest
    female_depth: float = 1
    evenness: float = 10  # the shape of the gamma that scatters a tag's depth
    reads_per_molecule: float = 1.3
    fst: float = 0.05
    males_in_first_population: float = 0.5  # and females in the second
    males_in_first_lane: float = 0.5
    second_lane_length: int = READ
    trimmed: tuple[float, float] = (0, 0)  # the share of each lane's reads that is cut short
    bad_cycle: float = 0  # the share of the second lane's reads with N at one place
    lane_effect: float = 0  # the spread of the second lane's yield from tag to tag
    mislabelled: int = 0
    failed: int = 0
    region: int = 1_000_000
    lost_from_y: float = 0  # the share of the region's tags that only the X has
    is_zw: bool = False


MESSY = Study(
    female_depth=0.6,
    males_in_first_population=0.7,
    fst=0.15,
    males_in_first_lane=0.8,
    lane_effect=0.5,
    trimmed=(0.05, 0.3),
    bad_cycle=0.1,
    mislabelled=2,
    failed=2,
)
STUDIES = {
    "clean": Study(),
    "small": Study(males=15, females=15),
    "failed": Study(failed=5, mislabelled=2),
    "shallow-females": Study(female_depth=0.3),
    "all-shallow": Study(depth=6, female_depth=0.3, size_range=2),
    "two-lengths": Study(second_lane_length=90),
    "length-by-sex": Study(males_in_first_lane=0.9, second_lane_length=90),
    "trimmed": Study(males_in_first_lane=0.9, trimmed=(0.05, 0.4)),
    "bad-cycle": Study(males_in_first_lane=0.9, bad_cycle=0.3),
    "lane-effect": Study(males_in_first_lane=0.85, lane_effect=1),
    "populations": Study(males_in_first_population=0.85, fst=0.2),
    "old-y": Study(region=4_000_000, lost_from_y=0.6),
    "messy": MESSY,
    "zw-messy": replace(MESSY, is_zw=True, female_depth=1.7),
    "zw-shallow": Study(is_zw=True, depth=6, female_depth=3),
    "lopsided": Study(males=12, females=50, female_depth=0.5),
    "large": replace(MESSY, males=90, females=70, tags=2_000, mislabelled=6),
    "duplicated": Study(depth=8, female_depth=0.4, evenness=1.5, reads_per_molecule=3),
    "wide-sizes": Study(size_range=30, female_depth=0.6),
    "a-lake-a-sex": Study(males_in_first_population=1, fst=0.1),
    "a-lane-a-sex": Study(males_in_first_lane=1, lane_effect=0.7),
}


class Tags:
    """The loci, and how their alleles are spread over two populations."""

    def __init__(self, genome: Array, study: Study, rng: np.random.Generator, has_sex: bool):
        self.rng = rng
        places = np.sort(rng.choice(genome.size // 200, study.tags, replace=False)) * 200
        added = rng.integers(0, 4, (Y_ONLY * has_sex, READ), np.uint8)
        tags = np.vstack([genome[places[:, None] + np.arange(READ)], added])
        self.count = count = len(tags)
        each = np.arange(count)
        self.y_only = each >= study.tags
        inside = (abs(places - CHROMOSOME - CENTRE) < study.region / 2) & has_sex
        self.linked = np.r_[inside, self.y_only[study.tags :]]
        self.alleles = np.repeat(tags[:, None], ALLELES, 1)
        for allele in range(1, ALLELES):
            at = each, allele, rng.integers(5, READ, count)
            self.alleles[at] = (self.alleles[at] + rng.integers(1, 4, count)) % 4
        shares = rng.dirichlet([1.5, 0.35, 0.2, 0.1], count)
        shares[rng.random(count) < 0.35] = [1, 0, 0, 0]
        shapes = np.maximum(shares, 1e-9) * (1 - study.fst) / study.fst
        drifted = rng.gamma(shapes, size=(2, count, 4)) + 1e-300
        self.bounds = np.cumsum(drifted / drifted.sum(2, keepdims=True), 2)
        chance = rng.random(count)
        self.on_y = self.y_only | (chance <= 1 - study.lost_from_y)
        self.y_marker = self.y_only | self.linked & (chance < 0.3)
        self.y_allele = np.where(self.y_marker, ALLELES - 1, self.draw(0))
        self.lost = np.where(rng.random(count) < 0.1, rng.beta(1, 4, count), 0)
        usual = rng.lognormal(-0.245, 0.7, count)
        self.yields = [usual, usual * rng.lognormal(0, study.lane_effect, count)]

    def draw(self, population: int) -> Array:
        passed = self.rng.random((self.count, 1)) > self.bounds[population]
        return np.asarray(passed.sum(1).clip(0, 3))

    def molecules(self, population: int, has_y: bool, depths: Array, evenness: float) -> Array:
        """Those of one copy of the genome, each as the number of its allele."""
        allele = self.draw(population)
        kept = (self.rng.random(self.count) >= self.lost) & ~self.y_only
        if has_y:
            allele = np.where(self.linked, self.y_allele, allele)
            kept = np.where(self.linked, self.on_y, kept)
        depths = self.rng.poisson(depths * self.rng.gamma(evenness, 1 / evenness, self.count))
        return np.repeat(np.arange(self.count) * ALLELES + allele, depths * kept)

    def of_the_y(self, chosen: Array) -> Array:
        return np.asarray(LETTERS[self.alleles[chosen, self.y_allele[chosen]]])


def fasta(fish: int, reads: Array, study: Study, lane: int, rng: np.random.Generator) -> bytes:
    """What a lane makes of these `reads`."""
    count, errors = len(reads), rng.poisson(0.002 * reads.size)
    at = rng.integers(0, count, errors), (READ * np.sqrt(rng.random(errors))).astype(int)
    reads[at] = (reads[at] + rng.integers(1, 4, errors)) % 4
    reads[rng.random(count) < study.bad_cycle * lane, 61] = 4
    lengths = np.full(count, study.second_lane_length if lane else READ)
    lengths -= (rng.random(count) < study.trimmed[lane]) * rng.geometric(0.15, count).clip(1, 50)
    template = np.frombuffer(b">%03d_0000000\n%s\n" % (fish, b"N" * READ), np.uint8)
    records, start = np.tile(template, (count, 1)), template.size - READ - 1
    records[:, start - 8 : start - 1] = np.arange(count)[:, None] // 10 ** np.arange(7) % 10 + 48
    records[:, start:-1] = LETTERS[reads]
    is_kept = np.arange(template.size) < start + lengths[:, None]
    is_kept[:, -1] = True
    return bytes(records[is_kept])


def make(folder: Path, study: Study, seed: int, has_sex: bool) -> Tags:
    """Writes reads/, popmap.tsv and genome.fa."""
    rng = np.random.default_rng(seed)
    genome = rng.integers(0, 4, 3 * CHROMOSOME, dtype=np.uint8)
    tags = Tags(genome, study, rng, has_sex)

    def split(share: float) -> Array:
        sexes = (study.males, share), (study.females, 1 - share)
        return np.concatenate([rng.permutation(n) >= round(n * first) for n, first in sexes]) * 1

    everybody = np.arange(study.males + study.females)
    male = everybody < study.males
    population, lane = split(study.males_in_first_population), split(study.males_in_first_lane)
    size = study.size_range ** rng.random(everybody.size)
    size *= study.depth / size.mean() * np.where(male, 1, study.female_depth)
    size[rng.choice(np.arange(1, study.males), study.failed, replace=False)] *= 0.03
    label = male ^ (everybody - study.males * ~male < study.mislabelled // 2)

    def molecules(fish: int) -> Array:
        depths = size[fish] / 2.6 * tags.yields[lane[fish]]
        copies = (
            tags.molecules(population[fish], y, depths, study.evenness) for y in (False, male[fish])
        )
        return np.concatenate(list(copies))

    libraries = [molecules(fish) for fish in range(everybody.size)]
    pool = np.concatenate(libraries)
    (folder / "reads").mkdir(parents=True)
    for fish, own in enumerate(libraries):
        own = np.repeat(own, rng.geometric(1 / study.reads_per_molecule, own.size))
        hopped = rng.choice(pool, pool.size // (500 * everybody.size))
        reads = tags.alleles.reshape(-1, READ)[np.r_[own, hopped]]
        (folder / f"reads/fish{fish:02}.fa").write_bytes(fasta(fish, reads, study, lane[fish], rng))

    lines = (f"fish{fish:02}\t{'FM'[int(label[fish] ^ study.is_zw)]}\n" for fish in everybody)
    (folder / "popmap.tsv").write_text("".join(lines))
    chromosomes = enumerate(np.split(LETTERS[genome], 3), 1)
    (folder / "genome.fa").write_bytes(
        b"".join(b">LG%d\n%s\n" % (number, own.tobytes()) for number, own in chromosomes)
    )
    return tags


def score(tags: Tags, table: str) -> tuple[float, int]:
    """The share of the Y's markers that are in `table`, and its rows that are not linked."""
    calls = [line.split()[1].encode() for line in table.splitlines() if line[0].isdigit()]
    linked, wanted = tags.of_the_y(tags.linked), tags.of_the_y(tags.y_marker)
    found = sum(marker.tobytes().startswith(tuple(calls)) for marker in wanted)
    false = sum(not ((linked[:, : len(call)] != list(call)).sum(1) <= 5).any() for call in calls)
    return found / max(len(wanted), 1), false
