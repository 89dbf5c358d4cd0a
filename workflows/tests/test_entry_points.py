"""The commands that the manual starts with, and Snakemake's linter."""

import shutil
from pathlib import Path

import pytest
from engines import REPOSITORY, Nextflow, Snakemake
from expected import assert_genomes_example, assert_radseq_example

CHECKS = {"genomes": assert_genomes_example, "radseq": assert_radseq_example}


@pytest.mark.parametrize("pipeline", CHECKS)
def test_the_repository_runs_its_test_profile_under_the_older_parser(
    tmp_path: Path, pipeline: str
) -> None:
    engine = Nextflow(tmp_path)
    engine.environment["NXF_SYNTAX_PARSER"] = "v1"
    choice = ["--pipeline", pipeline] if pipeline == "radseq" else []
    process = engine.call("nextflow", "run", REPOSITORY, "-profile", "test", *choice)
    assert process.returncode == 0 and "WARN" not in process.stdout, process.stdout
    CHECKS[pipeline](engine)


def test_help_lists_both_pipelines_and_runs_nothing(tmp_path: Path) -> None:
    process = Nextflow(tmp_path).call("nextflow", "run", REPOSITORY, "--help")
    assert process.returncode == 0 and not list(tmp_path.glob("work/*"))
    assert all(f"  --{name} " in process.stdout for name in ("input", "host", "min_depth"))


@pytest.mark.parametrize("pipeline", CHECKS)
def test_snakemake_lints_and_runs_in_its_own_folder(tmp_path: Path, pipeline: str) -> None:
    leftovers = shutil.ignore_patterns("results", "logs", "work", ".*")
    for folder in ("examples", "workflows"):
        shutil.copytree(REPOSITORY / folder, tmp_path / folder, ignore=leftovers)
    shutil.copy(REPOSITORY / "nextflow_schema.json", tmp_path)
    engine = Snakemake(tmp_path / "workflows" / "snakemake" / pipeline)
    for flag in ("--lint", "--cores=1"):
        process = engine.call("snakemake", flag)
        assert process.returncode == 0, process.stdout
    CHECKS[pipeline](engine)
