"""The chart of speed-ups."""

from pathlib import Path

import comparisons
import field
import matplotlib
from contests import speed_ups
from harness import Record
from matplotlib.figure import Figure

ROWS = field.ROWS | comparisons.ROWS
BARS = {"auto": ("auto", "#1f6f8b", -0.2), "cpu": ("cpu", "#9cc5d4", 0.2)}


def draw(records: dict[str, Record], path: Path) -> None:
    ratios = {title: speed_ups(record) for title, record in records.items() if record["peer"]}
    figure = Figure(figsize=(9, 1 + 0.36 * len(ratios)), layout="constrained")
    axes = figure.subplots()
    for backend, (label, colour, offset) in BARS.items():
        bars = {n + offset: row[backend] for n, row in enumerate(ratios.values()) if backend in row}
        drawn = axes.barh(list(bars), list(bars.values()), 0.4, color=colour, label=label)
        axes.bar_label(drawn, fmt="%.3g", padding=3, fontsize=7)
    targets = [
        (target, n + BARS[backend][2])
        for n, title in enumerate(ratios)
        for backend, target in ROWS[title][1].speed_up.items()
        if backend in BARS
    ]
    axes.plot(
        [x for x, _ in targets], [y for _, y in targets], "|", c="#f08a24", mew=2, label="target"
    )
    labels = [f"{title} ({records[title]['peer']['label']})" for title in ratios]
    axes.set_yticks(range(len(ratios)), labels, fontsize=9)
    axes.set(xscale="log", xlim=(1, 1.3 * axes.get_xlim()[1]), ylim=(len(ratios) - 0.4, -0.6))
    axes.set_xlabel("Times as fast as the peer")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.legend(frameon=False)
    # Text stays text, and the same figures give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "seqsluice"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
