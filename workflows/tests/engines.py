"""Runs a pipeline under either engine, with the same settings and to the same folder."""

import csv
import json
import os
import re
import subprocess
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path

WORKFLOWS = Path(__file__).resolve().parents[1]
REPOSITORY = WORKFLOWS.parent

Settings = dict[str, object]


@dataclass
class Run:
    succeeded: bool
    output: str
    # The process or rule of each task that was not taken from an earlier run.
    executed: list[str]


@dataclass
class Engine(ABC):
    folder: Path
    environment: dict[str, str] = field(default_factory=lambda: dict(os.environ))
    flags: list[str] = field(default_factory=list)

    @property
    def results(self) -> Path:
        return self.folder / "results"

    def run(self, pipeline: str, settings: Settings) -> Run:
        run = self.attempt(pipeline, settings)
        assert run.succeeded, run.output
        return run

    def attempt(self, pipeline: str, settings: Settings) -> Run:
        file = self.folder / "settings.json"
        file.write_text(json.dumps(settings, default=str))
        process = self.call(*self.command(pipeline, file), *self.flags)
        return Run(process.returncode == 0, process.stdout, self.executed(process.stdout))

    def stand_in(self, program: str, script: str) -> None:
        """Puts a shell script of that name first on the PATH."""
        path = self.folder / "bin" / program
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/bash\n{script}\n")
        path.chmod(0o755)
        self.environment["PATH"] = f"{path.parent}:{self.environment['PATH']}"

    def call(self, *command: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=900,
            check=False,
        )

    @abstractmethod
    def command(self, pipeline: str, settings: Path) -> list[str | Path]: ...

    @abstractmethod
    def executed(self, output: str) -> list[str]: ...


class Nextflow(Engine):
    def command(self, pipeline: str, settings: Path) -> list[str | Path]:
        # Java takes the encoding of file names from the locale.
        self.environment |= {"LC_ALL": "C.UTF-8", "NXF_ANSI_LOG": "false"}
        # The strict parser, which refuses a whole file for any syntax that later versions drop.
        self.environment.setdefault("NXF_SYNTAX_PARSER", "v2")
        (self.folder / "trace.tsv").unlink(missing_ok=True)
        script = WORKFLOWS / "nextflow" / pipeline / "main.nf"
        flags = ["-resume", "-with-trace", "trace.tsv", "-params-file"]
        return ["nextflow", "run", script, *flags, settings]

    def configure(self, profiles: str, text: str) -> None:
        """Adds the profiles, and a config such as a site has."""
        (self.folder / "site.config").write_text(text)
        # Given -c, this version's strict parser forgets which profiles there are.
        self.environment["NXF_SYNTAX_PARSER"] = "v1"
        self.flags += ["-profile", profiles, "-c", "site.config"]

    def scripts(self, name: str) -> dict[str, str]:
        """That file of a task of each process, such as .command.run."""
        return {
            step_of(task["name"]): path.read_text()
            for task in read_table(self.folder / "trace.tsv")
            for path in self.folder.glob(f"work/{task['hash']}*/{name}")
        }

    def executed(self, output: str) -> list[str]:
        trace = self.folder / "trace.tsv"
        tasks = read_table(trace) if trace.exists() else []
        return [step_of(task["name"]) for task in tasks if task["status"] != "CACHED"]


class Snakemake(Engine):
    def command(self, pipeline: str, settings: Path) -> list[str | Path]:
        script = WORKFLOWS / "snakemake" / pipeline / "workflow" / "Snakefile"
        return ["snakemake", "--snakefile", script, "--configfile", settings, "--cores", "2"]

    def executed(self, output: str) -> list[str]:
        return re.findall(r"^Finished jobid: \d+ \(Rule: (?!all\))(\w+)\)", output, re.MULTILINE)


def step_of(task: str) -> str:
    """From a name such as GENOMES:SEARCH (1.shard)."""
    return task.split()[0].rpartition(":")[2]


def read_table(path: Path) -> list[dict[str, str]]:
    lines = [line for line in path.read_text("utf-8").splitlines() if not line.startswith("#s")]
    return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


def shell(script: str, folder: Path, *arguments: str | Path) -> None:
    """Runs plain pipes in a new folder, where $examples and $data name the two sets of examples."""
    folder.mkdir()
    places = {"examples": str(REPOSITORY / "examples"), "data": str(WORKFLOWS / "examples")}
    command = ["bash", "-euo", "pipefail", "-c", script, "bash", *arguments]
    subprocess.run(command, cwd=folder, env=os.environ | places, check=True)


def assert_same_files(expected: Path, results: Path) -> None:
    files = [path.relative_to(expected) for path in expected.rglob("*") if path.is_file()]
    assert files
    for file in files:
        assert (results / file).read_bytes() == (expected / file).read_bytes(), file


def write_sheet(path: Path, rows: list[list[str]]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path
