"""The tests take the tools, nextflow, snakemake and multiqc from the PATH."""

import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("engines", "expected")

from engines import Engine, Nextflow, Snakemake


@pytest.fixture(params=[Nextflow, Snakemake])
def engine(request: pytest.FixtureRequest, tmp_path: Path) -> Engine:
    made: Engine = request.param(tmp_path)
    return made


@pytest.fixture
def image() -> Path:
    if "SEQSLUICE_IMAGE" not in os.environ:
        pytest.skip("SEQSLUICE_IMAGE does not name a folder of containers/build-on-stand-ins.sh")
    return Path(os.environ["SEQSLUICE_IMAGE"]).resolve()
