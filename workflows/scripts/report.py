#!/usr/bin/env python3
"""Make a MultiQC report from the tools' --metrics files, and from some of their tables."""

import argparse
import csv
import json
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

Json = dict[str, Any]

RUN_COLUMNS = ("tool", "backend", "device", "threads", "total_seconds", "kernel_seconds")


def section(name: str, description: str, plot_type: str, data: Json, **settings: Any) -> Json:
    key = name.lower().replace(" ", "_").replace("-", "_")
    return {
        "id": key,
        "section_name": name,
        "description": description,
        "plot_type": plot_type,
        "pconfig": {"id": f"{key}_plot", "title": name, **settings},
        "data": data,
    }


def table(name: str, description: str, row_title: str, rows: Json) -> Json:
    formats = {
        column: {"format": "{:,.0f}" if isinstance(value, int) else "{:,.2f}"}
        for row in rows.values()
        for column, value in row.items()
    }
    return {**section(name, description, "table", rows, col1_header=row_title), "headers": formats}


def metrics_sections(steps: dict[str, Json]) -> Iterator[Json]:
    """A table of counts for each tool, and one of where and how long each step ran."""
    tools: dict[str, Json] = defaultdict(dict)
    for step, metrics in steps.items():
        # A tool's own counts follow the keys that all tools have.
        own = list(metrics)[list(metrics).index("total_seconds") + 1 :]
        tools[metrics["tool"]][step] = {key: metrics[key] for key in ["records", *own]}
    for tool, counts in tools.items():
        yield table(tool, f"What <code>{tool}</code> counted.", "Step", counts)
    runs = {
        step: {key: metrics[key] for key in RUN_COLUMNS if metrics[key] is not None}
        for step, metrics in steps.items()
    }
    yield table("Steps", "Where each step was computed, and in what time.", "Step", runs)


def messages_section(steps: dict[str, Json]) -> Json:
    """What the tools wrote to stderr, which nobody watches in a workflow. Warnings come first."""
    lines = [
        (step, "<b>Warning:</b> ", warning)
        for step, metrics in steps.items()
        for warning in metrics["warnings"]
    ]
    lines += [(step, "", metrics["summary"]) for step, metrics in steps.items()]
    items = [
        f"<li>{label}<code>{escape(step)}</code> {escape(line)}</li>" for step, label, line in lines
    ]
    data = f"<ul>{''.join(items)}</ul>"
    return {"id": "messages", "section_name": "Messages", "plot_type": "html", "data": data}


def read_table(path: Path) -> list[dict[str, str]]:
    """The rows, with their text escaped: MultiQC would take a sample's name for HTML."""
    lines = escape(path.read_text(encoding="utf-8"), quote=False).rstrip("\n").split("\n")
    has_settings = lines[0].startswith("#source:")
    return list(csv.DictReader(lines[has_settings:], delimiter="\t", quoting=csv.QUOTE_NONE))


def depth_section(path: Path) -> Json:
    libraries = {
        row["Sample"]: {
            "Group": row["Group"],
            "Reads": int(row["Reads"]),
            "Markers": int(row["Markers"]),
            "Median_depth": float(row["Median_depth"]),
        }
        for row in read_table(path)
    }
    description = "An individual with few reads seems to lack markers that it has."
    return table("Libraries", description, "Individual", libraries)


def pca_section(path: Path) -> Json:
    points = {
        row["individual"]: {
            "x": float(row["PC1"]),
            "y": float(row.get("PC2", 0)),
            "group": row["group"],
        }
        for row in read_table(path)
    }
    description = "Groups that part here differ in more than the markers that are sought."
    return section("Principal components", description, "scatter", points, xlab="PC1", ylab="PC2")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("metrics", type=Path, nargs="+", help="STEP.metrics.json files, or folders")
    parser.add_argument("--depth", type=Path, help="from marker-table depth, with a popmap")
    parser.add_argument("--pca", type=Path, help="from gram-pca, with a popmap")
    parser.add_argument("--outdir", type=Path, default=Path("."))
    arguments = parser.parse_args()

    files = [
        file
        for path in arguments.metrics
        for file in (path.glob("*.json") if path.is_dir() else [path])
    ]
    steps = {
        path.name.removesuffix(".metrics.json"): json.loads(path.read_bytes())
        for path in sorted(files, key=lambda path: path.name)
    }
    sections = [messages_section(steps)]
    sections += [depth_section(arguments.depth)] if arguments.depth else []
    sections += [pca_section(arguments.pca)] if arguments.pca else []
    sections += metrics_sections(steps)
    settings = {
        "custom_content": {"order": [content["id"] for content in sections]},
        "software_versions": {"seqsluice": sorted({step["version"] for step in steps.values()})},
        "show_analysis_paths": False,
    }
    with tempfile.TemporaryDirectory() as folder:
        for content in sections:
            Path(folder, f"{content['id']}_mqc.json").write_text(json.dumps(content))
        flags = ["--force", "--fullnames", "--no-version-check", "--no-ai"]
        flags += ["--cl-config", json.dumps(settings), "--outdir", str(arguments.outdir)]
        subprocess.run(["multiqc", *flags, folder], check=True)


if __name__ == "__main__":
    main()
