"""The tests take the tools, nextflow, snakemake and multiqc from the PATH."""

import os
import subprocess
from pathlib import Path

import pytest

pytest.register_assert_rewrite("engines", "expected")

from engines import Engine, Nextflow, Snakemake


@pytest.fixture(params=[Nextflow, Snakemake])
def engine(request: pytest.FixtureRequest, tmp_path: Path) -> Engine:
    made: Engine = request.param(tmp_path)
    return made


@pytest.fixture
def remote(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> str:
    """The URL of an empty repository. nf-core wants a URL, and git turns it into a path."""
    url, path = "https://localhost/modules.git", tmp_path / "remote.git"
    subprocess.run(["git", "init", "--quiet", "--bare", path], check=True)
    settings = f'[url "{path}"]\ninsteadOf = {url}\n[user]\nname = test\nemail = test@localhost\n'
    (tmp_path / "gitconfig").write_text(settings)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("NFCORE_NO_VERSION_CHECK", "1")
    return url


@pytest.fixture
def image() -> Path:
    if "SEQSLUICE_IMAGE" not in os.environ:
        pytest.skip("SEQSLUICE_IMAGE does not name a folder of containers/build-on-stand-ins.sh")
    return Path(os.environ["SEQSLUICE_IMAGE"]).resolve()
