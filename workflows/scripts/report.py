#!/usr/bin/env python3
"""Make a MultiQC report of the tools' results, from their --metrics files and some of their tables.

Its sections stay in multiqc_content/, where any later run of multiqc finds them.
"""

import argparse
import csv
import json
import re
import shutil
import subprocess
from collections import Counter, defaultdict
from collections.abc import Iterator
from html import escape
from itertools import chain, cycle
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Steps = dict[str, Json]

# Okabe and Ito's, which colour-blind readers can tell apart.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#f0e442", "#000000"]
PALE_COLOURS = ["#8cc0dc", "#ecb78c", "#8cd3c0", "#e8c3d7", "#f4d48c", "#b3ddf5", "#f8f3aa"]
GREY, LIGHT_GREY = "#888888", "#dddddd"
MAX_MEMBERS = 14
MAX_HEATMAP = 60
PERCENT = {"suffix": "%", "min": 0, "max": 100, "format": "{:,.2f}"}


def section(name: str, description: str, plot_type: str, data: Any, **settings: Any) -> Json:
    key = "seqsluice_" + re.sub(r"\W", "_", name.lower())
    return {
        "id": key,
        "parent_id": "seqsluice",
        "parent_name": "seqsluice",
        "parent_description": "Host removal, ANI, metagenome profiles and sex-linked markers.",
        "section_name": name,
        "description": description,
        "plot_type": plot_type,
        "pconfig": {"id": f"{key}_plot", "title": name, **settings},
        "data": data,
    }


def html_table(name: str, description: str, rows: list[Json]) -> Json:
    """Unlike MultiQC's own tables, this one does not colour a cell such as F as a failure."""
    head = "".join(f"<th>{title}</th>" for title in rows[0])
    body = "".join(
        f"<tr>{''.join(f'<td>{cell}</td>' for cell in row.values())}</tr>" for row in rows
    )
    html = (
        f'<table class="table table-sm"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
    )
    return section(name, description, "html", html)


def read_table(path: Path | None) -> Iterator[dict[str, str]]:
    """The rows, with their text escaped: MultiQC would take a sample's name for HTML."""
    if path:
        with path.open(encoding="utf-8", newline="\n") as file:
            lines = (escape(line, quote=False) for line in file if not line.startswith("#source:"))
            yield from csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)


def colours_of(groups: list[str]) -> dict[str, str]:
    return dict(zip(sorted(set(groups)), cycle(COLOURS)))


def host(steps: Steps) -> Iterator[Json]:
    reads: dict[str, Counter[str]] = defaultdict(Counter)
    for step, metrics in steps.items():
        if metrics.get("reads_in"):
            sample = re.sub(r"\.run\d+$", "", step)
            reads[sample].update(Clean=metrics["reads_kept"], Host=metrics["reads_dropped"])
    bars = section(
        "Host reads", "The reads that matched the host.", "bargraph", reads, ylab="Reads"
    )
    yield bars | {"categories": {"Clean": {"color": COLOURS[0]}, "Host": {"color": COLOURS[1]}}}
    shares = {name: {"host": 100 * own["Host"] / own.total()} for name, own in reads.items()}
    column = {"title": "Host", "description": "Reads that matched the host", **PERCENT}
    yield general("host", shares, {"host": column | {"scale": "OrRd"}})


def general(name: str, data: Json, headers: Json) -> Json:
    """Columns of the table that all tools share."""
    place = {"id": f"seqsluice_{name}", "plot_type": "generalstats", "namespace": "seqsluice"}
    return place | {"headers": headers, "data": data}


def identity(path: Path | None, is_all_pairs: bool) -> Iterator[Json]:
    closest: dict[str, Json] = {}
    pairs: dict[tuple[str, str], float] = {}
    # `search_args` can ask for another format.
    for hit in (row for row in read_table(path) if "query_aligned" in row):
        ani = float(hit["ani"])
        for own, other in [("query", "reference"), ("reference", "query")][: 1 + is_all_pairs]:
            # A query's hits are ranked already, but each of all pairs is given only once.
            if hit[own] not in closest or (is_all_pairs and ani > closest[hit[own]]["ANI"]):
                found = {"Closest": hit[other], "ANI": ani}
                if (aligned := hit[f"{own}_aligned"]) != "NA":
                    found["Aligned"] = float(aligned)
                if own == "query" and "label" in hit:
                    found["Label"] = hit["label"]
                closest[hit[own]] = found
            if is_all_pairs and len(closest) <= MAX_HEATMAP:
                pairs[hit[own], hit[other]] = ani
    description = "Each sample's closest genome. Where nothing is aligned, the ANI is an estimate."
    headers = {"Closest": {}, "ANI": PERCENT | {"min": 75}, "Aligned": PERCENT, "Label": {}}
    table = section("Closest genomes", description, "table", closest, col1_header="Sample")
    yield table | {"headers": headers}
    if pairs and len(closest) <= MAX_HEATMAP:
        rows = [[100 if a == b else pairs.get((a, b)) for b in closest] for a in closest]
        description = "Average nucleotide identity. A pair that is no hit is blank."
        scale = {"colstops": [[0, "#fff7bc"], [1, "#fe9929"]], "max": 100}
        heatmap = section("ANI", description, "heatmap", rows, **scale)
        yield heatmap | {"xcats": list(closest), "ycats": list(closest)}


def clusters(path: Path | None) -> Iterator[Json]:
    sizes = Counter(row["representative"] for row in read_table(path))
    rows = {name: {"Genomes": size} for name, size in sizes.most_common()}
    description = "Each cluster's representative, and how many genomes it stands for."
    table = section("Clusters", description, "table", rows, col1_header="Representative")
    yield table | {"headers": {"Genomes": {"format": "{:,.0f}", "min": 0}}}


def composition(path: Path | None, steps: Steps) -> Iterator[Json]:
    samples: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    totals: dict[str, float] = defaultdict(float)
    unexplained = {}
    for row in read_table(path):
        taxon = row.get("lineage", "NA").rpartition("__")[2]
        member = row["reference"] if taxon == "NA" else taxon
        samples[row["query"]][member] += float(row["sequence_abundance"])
        totals[member] += float(row["sequence_abundance"])
        unexplained[row["query"]] = {"unexplained": float(row["unexplained"])}
    # A sample with no members has no rows.
    for step, metrics in steps.items():
        if path and step.endswith(".profile") and not metrics["hits"]:
            unexplained[step.removesuffix(".profile")] = {"unexplained": 100}
    shown = sorted(totals, key=lambda member: -totals[member])[:MAX_MEMBERS]
    for name in unexplained:
        shares = samples[name]
        shares["Others"] = sum(shares.pop(member) for member in set(shares) - set(shown))
        shares["Unexplained"] = unexplained[name]["unexplained"]
    shades = COLOURS[:-1] + PALE_COLOURS
    members = {member: {"color": shade} for member, shade in zip(shown, shades, strict=False)}
    greys = {"Others": {"color": GREY}, "Unexplained": {"color": LIGHT_GREY}}
    axis = {"ylab": "Percent of the bases", "ymax": 100, "cpswitch": False, "suffix": "%"}
    bars = section("Composition", "The members of each metagenome.", "bargraph", samples, **axis)
    yield bars | {"categories": members | greys}
    column = {"title": "Unexplained", "description": "Bases that belong to no member", **PERCENT}
    yield general("unexplained", unexplained, {"unexplained": column | {"scale": "Greys"}})


def sex_system(steps: Steps, outdir: Path) -> Iterator[Json]:
    for metrics in steps.values():
        if metrics["tool"] == "assoc-signif" and "system" in metrics:
            row = {key: metrics[key] for key in ("system", "male_specific", "female_specific")}
            lines = ["\t".join(row), "\t".join(map(str, row.values()))]
            (outdir / "sex_system.tsv").write_text("\n".join(lines) + "\n")
            yield html_table("Sex system", "With the markers that are specific to each sex.", [row])


def regions(path: Path | None) -> Iterator[Json]:
    if rows := list(read_table(path)):
        columns = ("name", "#contig", "start", "end", "markers", "direction", "best_p")
        rows = [{key.lstrip("#"): row[key] for key in columns} for row in rows]
        yield html_table("Sex-linked regions", "The best comes first.", rows)


def libraries(path: Path | None) -> Iterator[Json]:
    rows = sorted(read_table(path), key=lambda row: row["Group"])
    reads = {row["Sample"]: {row["Group"] or "NA": int(row["Reads"])} for row in rows}
    colours = colours_of([row["Group"] or "NA" for row in rows])
    description = "An individual with few reads seems to lack markers that it has."
    settings = {"ylab": "Reads", "cpswitch": False, "sort_samples": False}
    bars = section("Libraries", description, "bargraph", reads, **settings)
    yield bars | {"categories": {group: {"color": colour} for group, colour in colours.items()}}


def components(path: Path | None) -> Iterator[Json]:
    rows = list(read_table(path))
    colours = colours_of([row["group"] or "NA" for row in rows])
    points = {
        row["individual"]: {
            "x": float(row["PC1"]),
            "y": float(row.get("PC2", 0)),
            "group": row["group"] or "NA",
            "color": colours[row["group"] or "NA"],
        }
        for row in rows
    }
    description = "Groups that part here differ in more than the markers that are sought."
    axes = {"xlab": "PC1", "ylab": "PC2", "showlegend": True, "marker_size": 9}
    yield section("Principal components", description, "scatter", points, **axes)


def messages(steps: Steps) -> Iterator[Json]:
    """What the tools wrote to stderr, which nobody watches in a workflow."""
    warned: dict[str, list[str]] = defaultdict(list)
    for step, metrics in steps.items():
        for warning in metrics["warnings"]:
            warned[warning].append(step)
    if warned:
        rows = [{"Warning": escape(text), "Steps": ", ".join(by)} for text, by in warned.items()]
        yield html_table("Alerts", "What the tools warned of.", rows)
    rows = [
        {
            "Step": step,
            "Summary": escape(metrics["summary"]),
            "Computed on": escape(metrics["device"] or "CPU"),
            "Seconds": f"{metrics['total_seconds']:.1f}",
        }
        for step, metrics in steps.items()
    ]
    yield html_table("Steps", "What each step found, and where it ran.", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("metrics", type=Path, nargs="+", help="STEP.metrics.json files, or folders")
    parser.add_argument("--hits", type=Path, help="from ddl-search, with references")
    parser.add_argument("--pairs", type=Path, help="from ddl-search --all-pairs")
    parser.add_argument("--clusters", type=Path, help="from ddl-search --format clusters")
    parser.add_argument("--profiles", type=Path, help="from ddl-search --profile")
    parser.add_argument("--depth", type=Path, help="from marker-table depth, with a popmap")
    parser.add_argument("--pca", type=Path, help="from gram-pca, with a popmap")
    parser.add_argument("--regions", type=Path, help="from marker-map align --regions")
    parser.add_argument("--outdir", type=Path, default=Path("."))
    given = parser.parse_args()

    files = chain(*(path.glob("*.json") if path.is_dir() else [path] for path in given.metrics))
    steps = {
        escape(path.name.removesuffix(".metrics.json")): json.loads(path.read_bytes())
        for path in sorted(files, key=lambda path: path.name)
    }
    folder = given.outdir / "multiqc_content"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    sections = chain(
        host(steps),
        identity(given.pairs or given.hits, is_all_pairs=bool(given.pairs)),
        clusters(given.clusters),
        composition(given.profiles, steps),
        sex_system(steps, given.outdir),
        regions(given.regions),
        libraries(given.depth),
        components(given.pca),
        messages(steps),
    )
    for content in (content for content in sections if content["data"]):
        (folder / f"{content['id']}_mqc.json").write_text(json.dumps(content))
    versions = {"seqsluice": sorted({metrics["version"] for metrics in steps.values()})}
    (folder / "seqsluice_mqc_versions.yml").write_text(json.dumps(versions))

    flags = ["--force", "--fullnames", "--no-version-check", "--no-ai"]
    flags += ["--cl-config", "show_analysis_paths: false", "--outdir", str(given.outdir)]
    subprocess.run(["multiqc", *flags, folder], check=True)


if __name__ == "__main__":
    main()
