"""Each tool on simple input, beside its peer, its target and the machine's limit."""

from collections.abc import Callable
from functools import partial

import contests
import inputs
import jobs
import peers
from contests import Contest, Rows, Target
from harness import BACKENDS, Bench, Steps
from peers import Peer


def sketch(bench: Bench, suffix: str = "", flags: str = "") -> Contest:
    listed = inputs.genome_list(bench, suffix)
    command = f"sketch $ON --bare -l {listed} {flags}"
    peer = peers.simd_sketch(bench, "sketch", listed, 1 / 4 if bench.threads <= 4 else 1)
    return Contest(command, f"$(cat {listed})", peer)


def sketch_with_blacklist(bench: Bench) -> Contest:
    return sketch(bench, flags=f"-b {bench.blacklist}")


def sketch_reads(bench: Bench) -> Contest:
    return Contest(jobs.sketch_reads(bench, 1), inputs.reads(bench))


def all_pairs(bench: Bench) -> Contest:
    sketches = inputs.catalog(bench, 5)
    return Contest(f"ddl-search $ON --all-pairs {sketches}", sketches)


def sketch_and_search(bench: Bench) -> Contest:
    listed = inputs.workload(bench, "catalog", "catalog.txt")
    command = f"sketch $ON --bare -l {listed} | ddl-search $ON --all-pairs"
    return Contest(command, f"$(cat {listed})", peers.skani(bench, listed))


def matrix(bench: Bench) -> Contest:
    listed, sketches = inputs.workload(bench, "catalog", "catalog.txt"), inputs.catalog(bench, 1)
    command = f"ddl-search $ON --all-pairs {sketches} --format phylip"
    return Contest(command, sketches, peers.simd_sketch(bench, "triangle", listed))


def screen(bench: Bench, scale: int) -> Contest:
    files = f"{inputs.catalog(bench, scale)} {inputs.reads(bench)}"
    listed = inputs.workload(bench, "catalog", "catalog.txt", scale)
    peer = peers.mash_screen(bench, listed) if scale == 1 else None
    return Contest(f"ddl-search $ON --screen {files}", files, peer)


def list_build(bench: Bench) -> Contest:
    host = inputs.workload(bench, "reads", "host.fa")
    command = f"kmer-blacklist build $ON {host} -o {bench.scratch('built.kbl')}"
    return Contest(command, host, peers.deacon_build(bench, 1), BACKENDS[:1])


def filter_plain(bench: Bench, window: int) -> Contest:
    reads = inputs.reads(bench)
    return Contest(jobs.filter_reads(bench, 1), reads, peers.deacon_filter(bench, window, reads))


def filter_gzip(bench: Bench) -> Contest:
    reads = inputs.gzip_reads(bench)
    return Contest(jobs.filter_gzip(bench, 1), reads, peers.deacon_filter(bench, 15, reads))


def table_build(bench: Bench) -> Contest:
    folder = inputs.workload(bench, "radreads", "radreads")
    peer = peers.rsx_process(bench, folder)
    return Contest(f"marker-table build $ON {folder}", f"{folder}/*", peer, BACKENDS[:1])


def on_table(
    job: jobs.Job, peer: Callable[[Bench], Peer] | None = None, name: str = "markers"
) -> Callable[[Bench], Contest]:
    return lambda bench: Contest(
        job(bench, 1), inputs.marker_table(bench, name), peer(bench) if peer else None
    )


def align(bench: Bench, name: str, action: str, share: float) -> Contest:
    peer = peers.aligner(bench, name, action, share)
    return Contest(jobs.align(bench, 1), inputs.human_reads(bench), peer)


TESTING = Target({"auto": 50, "cuda": 20}, megabytes={"cpu": 300})
ROWS: Rows = {
    "Build a list of 100 Mb": (list_build, Target({"auto": 2})),
    "Filter reads": (partial(filter_plain, window=1), Target({"auto": 8, "cpu": 2})),
    "Filter reads, beside a sample": (partial(filter_plain, window=15), Target({"auto": 3})),
    "Filter reads from gzip": (filter_gzip, Target({"auto": 4})),
    "Sketch genomes": (sketch, Target({"auto": 4, "cpu": 2}, megabytes={"auto": 2000})),
    "Sketch genomes with the blacklist": (sketch_with_blacklist, Target({"auto": 4, "cuda": 4})),
    "Sketch gzip genomes": (partial(sketch, suffix=".gz"), Target({"auto": 4})),
    "Sketch genomes on 4 CPUs": (sketch, Target({"auto": 6})),
    "Sketch gzip genomes on 4 CPUs": (partial(sketch, suffix=".gz"), Target({"auto": 10})),
    "Sketch reads": (sketch_reads, Target()),
    "Sketch and compare 20,000": (sketch_and_search, Target({"auto": 3})),
    "Matrix of 20,000": (matrix, Target({"auto": 20, "cpu": 10}, megabytes={"auto": 1000})),
    "All pairs of 100,000": (all_pairs, Target(seconds={"auto": 1.5}, megabytes={"auto": 3000})),
    "Screen reads for 20,000": (partial(screen, scale=1), Target()),
    "Screen reads for 100,000": (partial(screen, scale=5), Target(seconds={"auto": 2})),
    "Build a marker table": (table_build, Target({"auto": 8}, megabytes={"auto": 1600})),
    "Test markers": (on_table(jobs.signif, partial(peers.rsx_test, action="signif")), TESTING),
    "Triage markers": (on_table(jobs.triage, partial(peers.rsx_test, action="triage")), TESTING),
    "10,000 permutations": (on_table(jobs.permutation), Target(seconds={"auto": 1.5})),
    "PCA of 96": (on_table(jobs.pca, peers.rsx_pca), Target({"auto": 15})),
    "PCA of 2,048": (on_table(jobs.wide_pca, name="wide"), Target(seconds={"auto": 2})),
    "Map reads": (partial(align, name="minibwa", action="map", share=1 / 4), Target({"auto": 8})),
    "Map reads, beside bwa": (
        partial(align, name="bwa", action="mem", share=1 / 16),
        Target({"cpu": 3}),
    ),
}


def steps(bench: Bench) -> Steps:
    rows = {
        title: row
        for title, row in ROWS.items()
        if bench.blacklist or row[0] is not sketch_with_blacklist
    }
    return contests.steps(rows, bench)


render = partial(contests.render, ROWS)
