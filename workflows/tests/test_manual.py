"""What docs/workflows.md shows for a user's own samples and workflows, run as it stands there."""

import gzip
import re
from pathlib import Path

import pytest
from engines import REPOSITORY, Nextflow, read_table, shell

# The sheet, and the files that it and the commands name.
INPUTS = """
cp -R "$examples/genomes" . && printf %s "$1" >sheet.csv
cp "$examples/reads/isolate_1.fq.gz" run1_R1.fq.gz
cp "$examples/reads/isolate_2.fq.gz" run1_R2.fq.gz
cp "$data/isolate_b.fq.gz" run2.fq.gz
kmer-blacklist build "$examples/host.fa.gz" -o human.kbl
sketch genomes -o refs.ddl
"""


def shown(fence: str) -> list[str]:
    page = (REPOSITORY / "docs" / "workflows.md").read_text("utf-8")
    blocks = re.findall(rf"^```{fence}\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    return [block.replace("SEQSLUICE", str(REPOSITORY)) for block in blocks]


def run(folder: Path, command: str) -> str:
    process = Nextflow(folder).call("bash", "-ec", command)
    assert process.returncode == 0, process.stdout
    return process.stdout


@pytest.fixture
def folder(tmp_path: Path) -> Path:
    shell(INPUTS, tmp_path / "own", shown("csv")[0])
    return tmp_path / "own"


@pytest.mark.parametrize("program", ["nextflow", "snakemake"])
def test_the_sheet_runs(folder: Path, program: str) -> None:
    [command] = [line for line in shown("sh workflow")[1].splitlines() if line.startswith(program)]
    run(folder, command)
    [hit] = read_table(folder / "results" / "hits.tsv")
    assert (hit["query"], hit["reference"]) == ("alpha", "isolate")


def test_modules_that_nf_core_has_installed_search_each_genome(folder: Path, remote: str) -> None:
    (folder / "modules").mkdir()
    (folder / ".nf-core.yml").write_text("repository_type: pipeline\n")
    (folder / "nextflow.config").write_text("manifest.name = 'own/pipeline'\n")
    (folder / "main.nf").write_text(shown("nextflow")[0])
    run(folder, shown("sh workflow")[2].replace("REMOTE", remote))
    assert {path.name for path in folder.glob("modules/seqsluice/*")} == {"ddlsearch", "sketch"}
    run(folder, "nextflow run main.nf")
    best = {file.stem: read_table(file)[0]["reference"] for file in folder.glob("work/*/*/*.tsv")}
    assert len(best) == 5 and all(query == reference for query, reference in best.items())


def test_the_wrapper_cleans_the_reads(folder: Path) -> None:
    (folder / "Snakefile").write_text(shown("python")[0])
    run(folder, "snakemake -c 1")
    assert gzip.decompress((folder / "clean_2.fq.gz").read_bytes()).startswith(b"@1")


def test_snakemake_takes_all_rules_or_one(tmp_path: Path) -> None:
    folder = tmp_path / "own"
    shell(
        """
        sed "s,\\.\\./\\.\\./examples,$examples," "$data/radseq.csv" >sheet.csv
        marker-table build "$examples/radseq/reads" -o my_table.tsv
        cp "$examples/radseq/popmap.tsv" my_popmap.tsv
        """,
        folder,
    )
    _, all_rules, one_rule = shown("python")
    (folder / "Snakefile").write_text(all_rules)
    assert "radseq_signif" in run(folder, "snakemake --dry-run")
    (folder / "Snakefile").write_text(all_rules.rsplit("use rule", 1)[0] + one_rule)
    run(folder, "snakemake -c 1 my_triage")
    rows = read_table(folder / "results/radseq/triage.tsv")
    assert "bayes_factor_only" in {row["Candidate_Class"] for row in rows}
