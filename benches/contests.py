"""Times a command on each back end, beside its peer, its target and the machine's limit."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial

from harness import BACKENDS, Bench, Record, Steps, cost, table
from peers import Peer


@dataclass(frozen=True)
class Target:
    """By back end: the least speed-up, and the most seconds and megabytes."""

    speed_up: dict[str, float] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    megabytes: dict[str, float] = field(default_factory=dict)
    # Whether `cpu` may take no more memory than the peer.
    is_lean: bool = False
    # The most that the first back end may take of its time in the row with this title.
    time_share: tuple[float, str] | None = None


@dataclass(frozen=True)
class Contest:
    command: str
    # What the command has to read, as arguments of `limits`.
    files: str
    peer: Peer | None = None
    backends: tuple[str, ...] = BACKENDS


Rows = dict[str, tuple[Callable[[Bench], Contest], Target]]


def steps(rows: Rows, bench: Bench) -> Steps:
    return {
        title: partial(measure, replace(bench, threads=4) if "4 CPUs" in title else bench, contest)
        for title, (contest, _) in rows.items()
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


def verdict(target: Target, record: Record, records: dict[str, Record]) -> str:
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
            parts.append((text, is_missed))
    if target.is_lean and (peer := record["peer"]):
        parts.append(("`cpu` in no more memory", ours["cpu"]["megabytes"] > peer["megabytes"]))
    if target.time_share and target.time_share[1] in records:
        times, title = target.time_share
        parts.append(
            (f"{times:g}× the time of *{title}*", seconds(record) > times * seconds(records[title]))
        )
    return "; ".join(f"**{text}: missed**" if is_missed else text for text, is_missed in parts)


def seconds(record: Record) -> float:
    """Those of `auto`, or of `cpu` without a GPU."""
    return float(next(iter(record["ours"].values()))["seconds"])


def render(contests: Rows, records: dict[str, Record]) -> str:
    rows = []
    for title, record in records.items():
        peer, ratios = record["peer"], speed_ups(record)
        cells = {backend: cost(timing) for backend, timing in record["ours"].items()}
        for backend, ratio in ratios.items():
            cells[backend] += f"<br>{ratio:.{(ratio < 2.5) + (ratio < 20)}f}×"
        share = record["limit"] / seconds(record)
        rows.append(
            [
                title,
                f"{cost(peer)}<br>{peer['label']}" if peer else "",
                *(cells.get(backend, "") for backend in ("auto", "cuda", "cpu")),
                verdict(contests[title][1], record, records),
                f"{share:.{1 if share < 0.01 else 0}%}",
            ]
        )
    return table(["Work", "Peer", "`auto`", "`cuda`", "`cpu`", "Target", "Of the limit"], rows)
