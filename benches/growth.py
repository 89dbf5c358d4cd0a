"""Each tool at ten times its usual workload."""

from functools import partial

import jobs
from harness import BACKENDS, HAS_GPU, Bench, Record, Steps, cost, table

JOBS: dict[str, jobs.Job] = {
    "Build a list": jobs.list_build,
    "Filter reads": jobs.filter_reads,
    "Filter reads from gzip": jobs.filter_gzip,
    "Sketch genomes": jobs.sketch,
    "Sketch gzip genomes": jobs.sketch_gzip,
    "Sketch reads": jobs.sketch_reads,
    "All pairs, a hundred times as many": jobs.all_pairs,
    "Screen reads": jobs.screen,
    "Build a marker table": jobs.table_build,
    "Test markers": jobs.signif,
    "Triage markers": jobs.triage,
    "10,000 permutations": jobs.permutation,
    "PCA of 96": jobs.pca,
    "PCA of 2,048": jobs.wide_pca,
    "Index a genome": jobs.index,
    "Map reads": jobs.align,
}

# `auto` may start CUDA only for their longer runs, which would hide how their own memory grows.
ALSO_ON_CPU = (
    "Filter reads",
    "Filter reads from gzip",
    "Sketch reads",
    "Screen reads",
    "10,000 permutations",
    "PCA of 96",
)


def steps(bench: Bench) -> Steps:
    rows: Steps = {}
    for title, job in JOBS.items():
        rows[title] = partial(measure, bench, BACKENDS[0], job)
        if HAS_GPU and title in ALSO_ON_CPU:
            rows[f"{title}, `cpu`"] = partial(measure, bench, "cpu", job)
    return rows


def measure(bench: Bench, backend: str, job: jobs.Job) -> Record:
    once, tenfold = (bench.time(bench.on(backend, job(bench, size))) for size in (1, 10))
    return {"once": once, "tenfold": tenfold}


def render(records: dict[str, Record]) -> str:
    rows = []
    for title, record in records.items():
        once, tenfold = record["once"], record["tenfold"]
        ratios = (f"{tenfold[what] / once[what]:.1f}×" for what in ("seconds", "megabytes"))
        rows.append([title, cost(once), cost(tenfold), *ratios])
    return table(["Work", "Usual", "Ten times", "Time", "Memory"], rows)
