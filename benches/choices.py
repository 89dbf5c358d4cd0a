"""Whether `auto` is within 10% or 0.1 s of the better of the other two back ends."""

import math
from dataclasses import replace
from functools import partial

import jobs
from harness import HAS_GPU, Bench, Record, Steps, table

THREADS = (2, 4, 16)
# Multiples of the size at which the CPU takes about 0.7 s, where the choice is hardest.
SIZES = {"tiny": 1 / 64, "middling": 1, "huge": 3}
# That size for 16 threads, and the power of it that the time grows with.
JOBS: dict[str, tuple[jobs.Job, float, int]] = {
    "Filter reads": (jobs.filter_reads, 1, 1),
    "Sketch genomes": (jobs.sketch, 1 / 10, 1),
    "Sketch gzip genomes": (jobs.sketch_gzip, 1 / 12, 1),
    "All pairs": (jobs.all_pairs, 2 / 3, 2),
    "10,000 permutations": (jobs.permutation, 2, 1),
    "PCA of 2,048": (jobs.wide_pca, 1 / 4, 1),
    "Map reads": (jobs.align, 1 / 16, 1),
}


def steps(bench: Bench) -> Steps:
    return {
        f"{title}, {threads} threads": partial(
            measure, replace(bench, threads=threads, patience=0.5), *job
        )
        for title, job in JOBS.items()
        for threads in THREADS
        if HAS_GPU and threads <= bench.threads
    }


def measure(bench: Bench, job: jobs.Job, middling: float, power: int) -> Record:
    return {
        name: time(bench, job(bench, middling * (times * bench.threads / 16) ** (1 / power)))
        for name, times in SIZES.items()
    }


def time(bench: Bench, command: str) -> Record:
    """A single run can miss by chance, so a miss is timed afresh, with the most runs."""
    timings = bench.time_ours(command)
    return replace(bench, patience=math.inf).time_ours(command) if is_missed(timings) else timings


def is_missed(timings: Record) -> bool:
    auto, *others = (float(timing["seconds"]) for timing in timings.values())
    return auto > max(1.1 * min(others), min(others) + 0.1)


def cell(timings: Record) -> str:
    auto, cuda, cpu = (timing["seconds"] for timing in timings.values())
    mark = "**" if is_missed(timings) else ""
    return f"{mark}{auto:.2f}{mark} / {cuda:.2f} / {cpu:.2f}"


def render(records: dict[str, Record]) -> str:
    rows = [[title, *map(cell, record.values())] for title, record in records.items()]
    return table(["Work", *(name.capitalize() for name in SIZES)], rows)
