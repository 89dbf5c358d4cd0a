"""The commands that the manual starts with, Snakemake's linter, and the flags that profiles add."""

import shutil
from pathlib import Path

import pytest
from engines import REPOSITORY, Nextflow, Snakemake
from expected import assert_genomes_example, assert_radseq_example

CHECKS = {"genomes": assert_genomes_example, "radseq": assert_radseq_example}


@pytest.mark.parametrize("pipeline", CHECKS)
def test_the_test_profile_runs_under_the_older_parser(tmp_path: Path, pipeline: str) -> None:
    engine = Nextflow(tmp_path, flags=["-profile", "test"])
    engine.environment["NXF_SYNTAX_PARSER"] = "v1"
    engine.run(pipeline, {})
    CHECKS[pipeline](engine)


@pytest.mark.parametrize("pipeline", CHECKS)
def test_snakemake_lints_and_runs_in_its_own_folder(tmp_path: Path, pipeline: str) -> None:
    leftovers = shutil.ignore_patterns("results", "logs", "work", ".*")
    for folder in ("examples", "workflows"):
        shutil.copytree(REPOSITORY / folder, tmp_path / folder, ignore=leftovers)
    engine = Snakemake(tmp_path / "workflows" / "snakemake" / pipeline)
    for flag in ("--lint", "--cores=1"):
        process = engine.call("snakemake", flag)
        assert process.returncode == 0, process.stdout
    CHECKS[pipeline](engine)


def test_the_gpu_profile_gives_docker_a_gpu_only_where_it_helps(tmp_path: Path) -> None:
    # This stands in for Docker: it runs the task outside any container, so only flags are checked.
    docker = tmp_path / "bin" / "docker"
    docker.parent.mkdir()
    docker.write_text(
        '#!/bin/bash\n[[ $1 == run ]] || exit 0\nuntil [[ $1 == bash ]]; do shift || exit; done\nexec "$@"\n'
    )
    docker.chmod(0o755)
    engine = Nextflow(tmp_path, flags=["-profile", "test,docker,gpu", "-stub"])
    engine.environment["PATH"] = f"{docker.parent}:{engine.environment['PATH']}"
    engine.run("radseq", {})

    wrappers = [path.read_text() for path in tmp_path.glob("work/*/*/.command.run")]
    with_gpu = {text.split("'")[1].split()[0] for text in wrappers if "--gpus all" in text}
    assert with_gpu == {"ASSOCSIGNIF", "GRAMPCA", "MARKERMAP_ALIGN"}
    assert all("--user $(id -u):$(id -g)" in text for text in wrappers)
