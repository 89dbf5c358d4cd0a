"""What the benchmarks share: the machine, and timing a command on it."""

import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# The numbers of one row of a table, as JSON holds them.
Record = dict[str, Any]
# What measures each row of a table, by the row's title.
Steps = dict[str, Callable[[], Record]]

HAS_GPU = shutil.which("nvidia-smi") is not None
BACKENDS = ("auto", "cuda", "cpu") if HAS_GPU else ("cpu",)
CPUS = sorted(os.sched_getaffinity(0))
MOST_RUNS = 3
# The folder, within the work folder, of large files that only one table needs.
PASSING = "passing"


@dataclass(frozen=True)
class Bench:
    work: Path
    blacklist: str | None = None
    # Of the workloads of field_workloads.py.
    scale: float = 1
    threads: int = len(CPUS)
    # A command is run again only while its runs have taken less than this many seconds.
    patience: float = 4

    def scratch(self, name: str) -> str:
        """The quoted path of a file in the work folder."""
        return shlex.quote(str(self.work / name))

    def kept(self, name: str, command: str) -> str:
        """The quoted path of what `command` prints, which runs only if that is not there."""
        path = self.scratch(name)
        (self.work / PASSING).mkdir(exist_ok=True)
        shell(f"test -e {path} || {{ ({command}) > {path}.part && mv {path}.part {path}; }}")
        return path

    def output(self, command: str) -> str:
        """What `command` prints, when it is held to as many CPUs as there are threads."""
        return subprocess.check_output(self._arguments(command), text=True)

    def time(self, command: str) -> Record:
        """The median wall seconds, and the peak resident megabytes of the largest process."""
        runs: list[tuple[float, int]] = []
        while not runs or (len(runs) < MOST_RUNS and sum(run[0] for run in runs) < self.patience):
            runs.append(self._run(command))
        seconds, megabytes = zip(*runs, strict=True)
        return {"seconds": statistics.median(seconds), "megabytes": max(megabytes)}

    def time_ours(self, command: str, backends: tuple[str, ...] = BACKENDS) -> Record:
        """The same for each back end, with the flags for it in place of $ON."""
        return {backend: self.time(self.on(backend, command)) for backend in backends}

    def on(self, backend: str, command: str) -> str:
        return f"ON='-q -T {self.threads} --backend {backend}'; {command}"

    def _arguments(self, command: str) -> list[str]:
        cpus = ",".join(map(str, CPUS[: self.threads]))
        return ["taskset", "-c", cpus, "bash", "-o", "pipefail", "-c", command]

    def _run(self, command: str) -> tuple[float, int]:
        with tempfile.TemporaryFile() as log:
            start = time.perf_counter()
            process = subprocess.Popen(
                self._arguments(command), stdout=subprocess.DEVNULL, stderr=log
            )
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            if status != 0:
                log.seek(0)
                sys.exit(f"failed: {command}\n{log.read().decode()}")
        return seconds, usage.ru_maxrss * 1024 // 1_000_000


def shell(command: str) -> str:
    return subprocess.check_output(["bash", "-o", "pipefail", "-c", command], text=True)


def cost(timing: Record) -> str:
    """A timing, as a cell of a table."""
    return f"{timing['seconds']:.2f} s, {timing['megabytes']:,} MB"


def table(head: list[str], rows: list[list[str]]) -> str:
    """Markdown, with all but the first column set to the right."""
    rule = "|---|" + "--:|" * (len(head) - 1)
    first, *rest = ("| " + " | ".join(row) + " |" for row in [head, *rows])
    return "\n".join([first, rule, *rest])
