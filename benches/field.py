"""The tools on input as laboratories bring it: paired, gzipped, incomplete and repetitive."""

from functools import partial

import contests
import inputs
import peers
from contests import Contest, Rows, Target
from harness import BACKENDS, PASSING, Bench
from peers import Peer


def build_list(bench: Bench) -> Contest:
    host = inputs.field(bench, "host", "host.fa")
    command = f"kmer-blacklist build $ON {host} -o {bench.scratch(f'{PASSING}/host.kbl')}"
    return Contest(command, host, peers.deacon_host(bench), BACKENDS[:1])


def filter_reads(bench: Bench, name: str = "gut", copies: int = 1) -> Contest:
    host, reads = inputs.field(bench, "host", "host.fa"), inputs.metagenome(bench, name, copies)
    made = bench.kept(f"{PASSING}/host.kbl", f"kmer-blacklist build -q {host}")
    outputs = (f"{flag} {bench.scratch(f'{PASSING}/clean{flag}.fq.gz')}" for flag in ("-o", "-O"))
    output = " ".join(list(outputs)[: len(reads)])
    command = f"kmer-blacklist filter $ON -b {made} {' -2 '.join(reads)} {output}"
    # The first run to map a new file is slower, and `auto` would always be that one.
    bench.output(bench.on("cpu", f"head -n 2 {host} | kmer-blacklist filter $ON -b {made}"))
    peer = peers.deacon_clean(bench, f"{' '.join(reads)} {output}")
    return Contest(command, " ".join(reads), peer)


def others(bench: Bench) -> str:
    """The sketches of 9,800 genomes that are in no sample."""
    genomes = f"{inputs.script('field_workloads.py')} {bench.scratch('field')} absent --scale {bench.scale}"
    return bench.kept(f"{PASSING}/others.ddl", f"{genomes} | sketch -q --per record")


def profile(bench: Bench, has_many: bool = False) -> Contest:
    listed, (first, second) = (
        inputs.field(bench, "microbes", "microbes.txt"),
        inputs.metagenome(bench, "gut"),
    )
    references = bench.kept(f"{PASSING}/microbes.ddl", f"sketch -q -l {listed}")
    if has_many:
        references = bench.kept(
            f"{PASSING}/many.ddl", f"cat {references}" + f" {others(bench)}" * 10
        )
    has_peer = bench.threads != 4 and not has_many
    peer = peers.weebill(bench, listed, first, second) if has_peer else None
    return Contest(f"ddl-search $ON {references} {first} {second}", f"{first} {second}", peer)


def sketch_bins(bench: Bench) -> Contest:
    listed = inputs.field(bench, "bins", "bins.txt")
    # A new file each time, as the peer has. Replacing one would also time freeing the old.
    command = f"sketch $ON -l {listed} -o {bench.scratch(PASSING)}/bins.$$.ddl"
    return Contest(command, f"$(cat {listed})", peers.skani_sketch(bench, listed))


def align_bins(bench: Bench, flags: str = "") -> Contest:
    folder, listed = (inputs.field(bench, "bins", made) for made in ("bins", "bins.txt"))
    command = f"ddl-search $ON --all-pairs {folder} {flags}"
    return Contest(command, f"$(cat {listed})", peers.skani(bench, listed))


def outbreak(bench: Bench, flags: str) -> Contest:
    listed = inputs.field(bench, "outbreak", "outbreak.txt")
    sketches = bench.kept("outbreak.ddl", f"sketch -q --bare -l {listed}")
    return Contest(f"ddl-search $ON --no-align {flags.format(sketches)} {sketches}", sketches)


def map_pairs(bench: Bench) -> Contest:
    fasta = inputs.field(bench, "fish", "fish.fa")
    mates = " ".join(inputs.field(bench, "fish", f"fish_{mate}.fq.gz") for mate in (1, 2))
    index = bench.kept(f"{PASSING}/fish.fmi", f"marker-map index -q {fasta}")
    command = f"marker-map align $ON {index} {mates} -o {bench.scratch(f'{PASSING}/fish.bam')}"
    if bench.threads == 4:
        return Contest(command, mates)
    inputs.index_for("minibwa", fasta)
    sam = bench.scratch(f"{PASSING}/fish.sam")
    theirs = f"minibwa map -t {bench.threads} {fasta} {mates} > {sam}"
    return Contest(command, mates, Peer("minibwa", theirs, after=f"rm {sam}"))


ROWS: Rows = {
    "Build a list of 3 Gb": (build_list, Target({"auto": 1})),
    "Filter gut pairs": (filter_reads, Target({"auto": 7}, is_lean=True)),
    "Filter gut pairs on 4 CPUs": (filter_reads, Target({"auto": 12})),
    "Filter five times as many": (partial(filter_reads, copies=5), Target({"auto": 10, "cpu": 3})),
    "Filter swab pairs": (partial(filter_reads, name="swab"), Target({"auto": 8})),
    "Filter nanopore reads": (partial(filter_reads, name="nanopore"), Target({"auto": 8})),
    "Profile gut pairs": (profile, Target({"auto": 15, "cpu": 8}, is_lean=True)),
    "Profile them on 4 CPUs": (profile, Target(time_share=(1.3, "Profile gut pairs"))),
    "Profile them against 100,000": (
        partial(profile, has_many=True),
        Target(megabytes={"auto": 3000}, time_share=(2, "Profile gut pairs")),
    ),
    "Sketch bins with their sequence": (sketch_bins, Target({"auto": 2})),
    "Align the pairs of bins": (align_bins, Target({"auto": 12, "cpu": 4})),
    "Cluster bins": (partial(align_bins, flags="--format clusters"), Target({"auto": 15})),
    "Ten closest in an outbreak": (partial(outbreak, flags="--top 10 {}"), Target()),
    "Cluster an outbreak": (partial(outbreak, flags="--all-pairs --format clusters"), Target()),
    "Close pairs in an outbreak": (partial(outbreak, flags="--all-pairs --min-ani 99.5"), Target()),
    "Map fish pairs": (map_pairs, Target({"auto": 25, "cpu": 4})),
    "Map them on 4 CPUs": (map_pairs, Target(time_share=(1.5, "Map fish pairs"))),
}

steps = partial(contests.steps, ROWS)
render = partial(contests.render, ROWS)
