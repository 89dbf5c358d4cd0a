"""Each tool on each back end, beside its peer, its target and the machine's limit."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial

import inputs
import jobs
import peers
from harness import BACKENDS, PASSING, Bench, Record, Steps, cost, table
from peers import Peer

MAMMAL_LIST = f"{PASSING}/mammal.kbl"


@dataclass(frozen=True)
class Target:
    """By back end: the least speed-up, and the most seconds and megabytes."""

    speed_up: dict[str, float] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    megabytes: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Contest:
    command: str
    # What the command has to read, as arguments of `limits`.
    files: str
    peer: Peer | None = None
    backends: tuple[str, ...] = BACKENDS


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


def sketch_bins(bench: Bench) -> Contest:
    listed = inputs.workload(bench, "bins", "bins.txt")
    # A new file each time, as the peer has. Replacing one would also time freeing the old.
    command = f"sketch $ON -l {listed} -o {bench.scratch(PASSING)}/bins.$$.ddl"
    return Contest(command, f"$(cat {listed})", peers.skani_sketch(bench, listed))


def align_bins(bench: Bench, flags: str = "") -> Contest:
    folder, listed = (inputs.workload(bench, "bins", made) for made in ("bins", "bins.txt"))
    command = f"ddl-search $ON --all-pairs {folder} {flags}"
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


def large_list_build(bench: Bench) -> Contest:
    genome = inputs.workload(bench, "mammal", "mammal.fa")
    command = f"kmer-blacklist build $ON {genome} -o {bench.scratch(MAMMAL_LIST)}"
    return Contest(command, genome, backends=BACKENDS[:1])


def filter_with_large_list(bench: Bench) -> Contest:
    genome, reads = inputs.workload(bench, "mammal", "mammal.fa"), inputs.reads(bench)
    made = bench.kept(MAMMAL_LIST, f"kmer-blacklist build -q {genome}")
    command = f"kmer-blacklist filter $ON -b {made} {reads}"
    # The first run to map a new file is slower, and `auto` would always be that one.
    bench.output(bench.on("cpu", f"{command} > /dev/null"))
    return Contest(command, f"{made} {reads}")


def filter_plain(bench: Bench, window: int) -> Contest:
    reads = inputs.reads(bench)
    return Contest(jobs.filter_reads(bench, 1), reads, peers.deacon_filter(bench, window, reads))


def filter_gzip(bench: Bench) -> Contest:
    reads = inputs.gzip_reads(bench)
    return Contest(jobs.filter_gzip(bench, 1), reads, peers.deacon_filter(bench, 15, reads))


def filter_to_gzip(bench: Bench) -> Contest:
    reads, output = inputs.gzip_reads(bench), f"-o {bench.scratch('kept.fq.gz')}"
    peer = peers.deacon_filter(bench, 15, f"{reads} {output}")
    return Contest(f"{jobs.filter_gzip(bench, 1)} {output}", reads, peer)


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


def align_pairs(bench: Bench) -> Contest:
    (fasta, mates), has_peer = inputs.fish(bench), bench.threads > 4
    command = f"marker-map align $ON {fasta}.fmi {mates} -o {bench.scratch('fish.bam')}"
    if not has_peer:
        return Contest(command, mates)
    inputs.index_for("minibwa", fasta)
    sam = bench.scratch("fish.sam")
    peer = Peer(
        "minibwa", f"minibwa map -t {bench.threads} {fasta} {mates} > {sam}", after=f"rm {sam}"
    )
    return Contest(command, mates, peer)


TESTING = Target({"auto": 50, "cuda": 20}, megabytes={"cpu": 300})
ROWS: dict[str, tuple[Callable[[Bench], Contest], Target]] = {
    "Build a list of 100 Mb": (list_build, Target({"auto": 2})),
    "Filter reads": (partial(filter_plain, window=1), Target({"auto": 8, "cpu": 2})),
    "Filter reads, beside a sample": (partial(filter_plain, window=15), Target({"auto": 3})),
    "Filter reads from gzip": (filter_gzip, Target({"auto": 4})),
    "Filter reads from gzip to gzip": (filter_to_gzip, Target()),
    "Build a list of 3 Gb": (large_list_build, Target()),
    "Filter reads with that list": (filter_with_large_list, Target()),
    "Sketch genomes": (sketch, Target({"auto": 4, "cpu": 2}, megabytes={"auto": 2000})),
    "Sketch genomes with the blacklist": (sketch_with_blacklist, Target({"auto": 4, "cuda": 4})),
    "Sketch gzip genomes": (partial(sketch, suffix=".gz"), Target({"auto": 4})),
    "Sketch genomes on 4 CPUs": (sketch, Target({"auto": 6})),
    "Sketch gzip genomes on 4 CPUs": (partial(sketch, suffix=".gz"), Target({"auto": 10})),
    "Sketch reads": (sketch_reads, Target()),
    "Sketch and compare 20,000": (sketch_and_search, Target({"auto": 3})),
    "Matrix of 20,000": (matrix, Target({"auto": 20, "cpu": 10}, megabytes={"auto": 1000})),
    "All pairs of 100,000": (all_pairs, Target(seconds={"auto": 1.5}, megabytes={"auto": 3000})),
    "Sketch bins with their sequence": (sketch_bins, Target({"auto": 2})),
    "Align the pairs of bins": (align_bins, Target({"auto": 12, "cpu": 4})),
    "Cluster bins": (partial(align_bins, flags="--format clusters"), Target({"auto": 15})),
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
    "Map pairs from gzip to BAM": (align_pairs, Target({"auto": 25, "cpu": 4})),
    "Map pairs on 4 CPUs": (align_pairs, Target()),
}


def steps(bench: Bench) -> Steps:
    return {
        title: partial(measure, replace(bench, threads=4) if "4 CPUs" in title else bench, contest)
        for title, (contest, _) in ROWS.items()
        if bench.blacklist or contest is not sketch_with_blacklist
    }


def measure(bench: Bench, enter: Callable[[Bench], Contest]) -> Record:
    contest = enter(bench)
    return {
        "peer": contest.peer and time_peer(contest.peer, bench),
        "ours": time_ours(bench, contest.command, contest.backends),
        "limit": limit(bench, contest.files),
    }


# Neighbouring rows share commands.
time_peer = cache(Peer.time)
time_ours = cache(Bench.time_ours)


@cache
def limit(bench: Bench, files: str) -> float:
    return float(bench.output(f"limits {files}"))


def speed_ups(record: Record) -> dict[str, float]:
    peer, ours = record["peer"], record["ours"]
    return {backend: peer["seconds"] / ours[backend]["seconds"] for backend in ours if peer}


def verdict(target: Target, record: Record) -> str:
    """The parts of the target, with those that were missed in bold."""
    ours = record["ours"]
    parts = []
    for bounds, unit, holds, found in (
        (target.speed_up, "×", operator.ge, speed_ups(record)),
        (target.seconds, " s", operator.le, {on: ours[on]["seconds"] for on in ours}),
        (target.megabytes, " MB", operator.le, {on: ours[on]["megabytes"] for on in ours}),
    ):
        for backend, bound in bounds.items():
            text = f"{bound:,g}{unit}" if backend == "auto" else f"`{backend}` {bound:,g}{unit}"
            is_missed = backend in found and not holds(found[backend], bound)
            parts.append(f"**{text}: missed**" if is_missed else text)
    return "; ".join(parts)


def render(records: dict[str, Record]) -> str:
    rows = []
    for title, record in records.items():
        peer, ratios = record["peer"], speed_ups(record)
        cells = {backend: cost(timing) for backend, timing in record["ours"].items()}
        for backend, ratio in ratios.items():
            cells[backend] += f"<br>{ratio:.{(ratio < 2.5) + (ratio < 20)}f}×"
        share = record["limit"] / next(iter(record["ours"].values()))["seconds"]
        rows.append(
            [
                title,
                f"{cost(peer)}<br>{peer['label']}" if peer else "",
                *(cells.get(backend, "") for backend in ("auto", "cuda", "cpu")),
                verdict(ROWS[title][1], record),
                f"{share:.{1 if share < 0.01 else 0}%}",
            ]
        )
    return table(["Work", "Peer", "`auto`", "`cuda`", "`cpu`", "Target", "Of the limit"], rows)
