"""Run these under scripts/with-slurm.sh."""

import os
import subprocess

import pytest
from engines import WORKFLOWS, Engine, Nextflow, Settings
from expected import GENOMES, RADSEQ, assert_genomes_example, assert_radseq_example

pytestmark = pytest.mark.skipif("SEQSLUICE_SLURM" not in os.environ, reason="needs a test Slurm")


def jobs() -> dict[str, str]:
    """What each job so far asked for, by its number."""
    command = ["squeue", "--noheader", "--states=all", "--Format=jobid,tres-per-node,tres-per-job"]
    lines = subprocess.check_output(command, text=True).splitlines()
    return {line.split()[0]: line for line in lines}


def submit(engine: Engine, pipeline: str, settings: Settings, gpu: bool) -> list[str]:
    before = jobs()
    if isinstance(engine, Nextflow):
        engine.flags += ["-profile", "slurm,gpu" if gpu else "slurm"]
    else:
        settings = settings | {"gpu": gpu}
        engine.flags += ["--profile", str(WORKFLOWS / "snakemake" / "profiles" / "slurm")]
        # This Slurm keeps no accounts, and its jobs take a second.
        engine.flags += ["--slurm-no-account", "--slurm-status-command=squeue"]
        engine.flags += ["--slurm-init-seconds-before-status-checks=2"]
        engine.flags += ["--seconds-between-status-checks=2", "--cores=16"]
    engine.run(pipeline, settings)
    return [request for number, request in jobs().items() if number not in before]


def test_genomes_on_slurm_equal_the_pipes(engine: Engine) -> None:
    requests = submit(engine, "genomes", GENOMES, gpu=False)
    assert_genomes_example(engine)
    assert len(requests) >= 12 and not any("gpu" in request for request in requests)


def test_only_the_jobs_that_gain_ask_slurm_for_a_gpu(engine: Engine) -> None:
    requests = submit(engine, "radseq", RADSEQ | {"gpu_min_gb": 0}, gpu=True)
    assert_radseq_example(engine)
    assert len(requests) >= 10 and sum("gpu" in request for request in requests) == 1
