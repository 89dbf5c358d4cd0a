#!/usr/bin/env python3
"""Run the RAD-seq tools on simulated studies, and print the table of docs/accuracy.md.

Each worker takes 400 MB of WORK at a time, which should be a RAM disk. Needs numpy.
"""

import argparse
import json
import shlex
import tempfile
from dataclasses import dataclass
from functools import partial
from multiprocessing import Pool
from pathlib import Path
from statistics import mean

from harness import shell, table
from rad_studies import CENTRE, STUDIES, Study, make, score

TESTS = [f"{tool} -d {depth}" for depth in (1, 5) for tool in ("assoc-signif", "assoc-triage")]
CLASSIC = "assoc-signif --classic"
BOUNDS_WITHIN = 150_000


@dataclass
class Outcome:
    # For each command, the share of the Y's markers that it found, and its false calls.
    scores: dict[str, tuple[float, int]]
    system: str
    has_bounds: bool


def has_bounds(study: Study, regions: str) -> bool:
    """Whether the first region is the true one."""
    best = regions.splitlines()[1:2]
    truth = CENTRE - study.region // 2, CENTRE + study.region // 2
    return any(
        contig == "LG2"
        and all(abs(int(a) - b) <= BOUNDS_WITHIN for a, b in zip(ends, truth, strict=True))
        for contig, *ends in (line.split()[:3] for line in best)
    )


def run(work: Path, study: Study, seed: int, has_sex: bool) -> Outcome:
    with tempfile.TemporaryDirectory(dir=work) as name:
        folder = Path(name)
        tags = make(folder, study, seed, has_sex)

        def output(command: str) -> str:
            return shell(f"cd {shlex.quote(name)}; {command} -q -T 1 --backend cpu 2> log")

        output("marker-table build reads -o markers.tsv")
        scores = {test: score(tags, output(f"{test} markers.tsv -p popmap.tsv")) for test in TESTS}
        if not has_sex:
            return Outcome(scores, "", False)
        output("marker-table build --classic reads -o classic.tsv")
        scores[CLASSIC] = score(tags, output(f"{CLASSIC} classic.tsv -p popmap.tsv"))
        output("marker-map index genome.fa -o genome.fmi")
        output("marker-map align genome.fmi markers.tsv -p popmap.tsv --regions bed --metrics json")
        system = json.loads((folder / "json").read_text())["system"]
        return Outcome(scores, system, has_bounds(study, (folder / "bed").read_text()))


def cells(study: Study, linked: list[Outcome], unlinked: list[Outcome]) -> list[str]:
    def found(test: str) -> str:
        return f"{mean(outcome.scores[test][0] for outcome in linked):.0%}"

    def false(outcomes: list[Outcome], tests: list[str]) -> str:
        return ", ".join(str(sum(own.scores[test][1] > 0 for own in outcomes)) for test in tests)

    systems = [outcome.system for outcome in linked]
    right, wrong = ("ZW", "XY") if study.is_zw else ("XY", "ZW")
    return [
        f"{found(CLASSIC)}; {false(linked, [CLASSIC])}",
        found(TESTS[0]),
        false(linked, TESTS),
        false(unlinked, TESTS),
        f"{systems.count(right)}, {systems.count(wrong)}",
        str(sum(outcome.has_bounds for outcome in linked)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("studies", nargs="*", default=list(STUDIES), metavar="STUDY")
    parser.add_argument("--seeds", type=int, nargs=2, default=[1, 20], metavar=("FIRST", "LAST"))
    options = parser.parse_args()
    seeds = range(options.seeds[0], options.seeds[1] + 1)
    head = ["Study", "`--classic`", "Found", "False", "False, with no region", "System", "Bounds"]
    with Pool() as pool:
        started = {
            name: [
                pool.map_async(partial(run, options.work, STUDIES[name], has_sex=has_sex), seeds, 1)
                for has_sex in (True, False)
            ]
            for name in options.studies
        }
        rows = [
            [name, *cells(STUDIES[name], *(outcomes.get() for outcomes in both))]
            for name, both in started.items()
        ]
    print(table(head, rows))


if __name__ == "__main__":
    main()
