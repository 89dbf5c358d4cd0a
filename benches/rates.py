"""The kernels that have rates to reach, alone, with their data on the device."""

from functools import partial

import inputs
from harness import HAS_GPU, Bench, Record, Steps, table


def sketch(bench: Bench) -> str:
    # One strain of each of the workload's 16 species, so that k-mers do not repeat.
    strains = f"awk 'NR <= 256 && NR % 16 == 1' {inputs.genome_list(bench, '')}"
    genomes = bench.kept("species.fa", f"{strains} | xargs -d '\\n' cat")
    return f"kernels sketch {genomes} {bench.blacklist or ''}"


def search(bench: Bench) -> str:
    return f"kernels search {inputs.catalog(bench, 5)}"


def gzip(bench: Bench) -> str:
    return f"kernels gzip {inputs.metagenome(bench, 'gut')[0]}"


KERNELS = {"Sketch, Gbases/s": sketch, "Search, Gpairs/s": search, "Gzip, GB/s of text": gzip}


def steps(bench: Bench) -> Steps:
    return {title: partial(measure, bench, title) for title in KERNELS if HAS_GPU}


def measure(bench: Bench, title: str) -> Record:
    return dict(line.split("\t") for line in bench.output(KERNELS[title](bench)).splitlines())


def render(records: dict[str, Record]) -> str:
    rows = [[title, *row] for title, record in records.items() for row in record.items()]
    return table(["Kernel", "Work", "Rate"], rows)
