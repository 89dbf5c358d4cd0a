#!/usr/bin/env python3
"""Time seqsluice beside its peers, and write the tables and the chart of docs/performance.md.

Workloads and results are kept in WORK, which should be a RAM disk with 90 GB free. A row that is in
WORK/results.json is not measured again. Our tools and the peers are taken from the PATH, and a peer
that is not there is left out. Needs numpy and matplotlib.
"""

import argparse
import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import choices
import comparisons
import field
import growth
import profiles
import rates
from harness import CPUS, HAS_GPU, PASSING, Bench, Record, shell

SECTIONS = {
    module.__name__: module for module in (field, comparisons, rates, growth, choices, profiles)
}


def hardware() -> str:
    cpu = shell("grep -m 1 'model name' /proc/cpuinfo").split(":")[-1].strip()
    query = "nvidia-smi -i 0 --query-gpu=name,driver_version --format=csv,noheader"
    gpu = shell(query).strip().replace(",", ", driver") if HAS_GPU else "no GPU"
    return f"{len(CPUS)} threads of an {cpu}, and {gpu}."


def measure(bench: Bench, only: str) -> Record:
    """All results so far, once the rows that match `only` are among them."""
    path = bench.work / "results.json"
    results: Record = json.loads(path.read_text()) if path.exists() else {"hardware": hardware()}
    for name, section in SECTIONS.items():
        records, steps = results.get(name, {}), section.steps(bench)
        (bench.work / PASSING).mkdir(exist_ok=True)
        for title, step in steps.items():
            if title not in records and re.search(only, f"{name}: {title}"):
                print(f"{name}: {title}", file=sys.stderr)
                records[title] = step()
                results[name] = {title: records[title] for title in steps if title in records}
                path.write_text(json.dumps(results, indent=1))
        shutil.rmtree(bench.work / PASSING)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument(
        "--only", default="", help="measure the rows that match, as in 'growth: Map'"
    )
    parser.add_argument("--blacklist", type=shlex.quote, help="also time sketching with this list")
    parser.add_argument(
        "--scale", type=float, default=1, help="of the field workloads, for a trial"
    )
    parser.add_argument("--page", type=Path, help="fill in this page, and print nothing")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)

    results = measure(Bench(options.work.resolve(), options.blacklist, options.scale), options.only)
    parts = {"hardware": results["hardware"]}
    parts |= {name: SECTIONS[name].render(results[name]) for name in SECTIONS if name in results}
    if not options.page:
        print("\n\n".join(parts.values()))
        return
    text = options.page.read_text()
    for name, part in parts.items():
        start, end = f"<!-- {name} -->\n", "<!-- end -->"
        before, rest = text.split(start)
        text = f"{before}{start}\n{part}\n\n{rest[rest.index(end) :]}"
    options.page.write_text(text)
    if "field" in results and "comparisons" in results:
        # Imported late, since a command's peak memory counts that of the process that started it.
        import chart

        chart.draw(results["field"] | results["comparisons"], options.page.with_suffix(".svg"))


if __name__ == "__main__":
    main()
