"""What the benchmarks share: workloads, timing, and tables."""

import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Bench:
    work: Path
    blacklist: str | None
    runs: int
    threads: int
    backends: tuple[str, ...]

    def scratch(self, name: str) -> str:
        """The quoted path of a file in the work folder."""
        return shlex.quote(str(self.work / name))

    def workload(self, name: str, made: str, scale: int = 1) -> str:
        """The quoted path of the file `made` of a workload, which is written if need be."""
        folder = self.work / f"{name}-{scale}"
        if not (folder / made).exists():
            maker = Path(__file__).with_name("workloads.py")
            subprocess.run([sys.executable, maker, folder, name, f"--scale={scale}"], check=True)
        return shlex.quote(str(folder / made))

    def compare(
        self, peer: str | None, ours: dict[str, str], tidy: str = "true", runs: int = 0
    ) -> None:
        """Prints a row for the peer's command, run once, and the median for each of ours."""
        print("| Command | Seconds | Peak MB | Speed-up |\n|---|--:|--:|--:|")
        peer_seconds = None
        if peer and shutil.which(name := peer.split()[0]):
            peer_seconds, megabytes = measure(peer)
            shell(tidy)
            print(f"| {name} | {peer_seconds:.2f} | {megabytes} | |")
        for label, command in ours.items():
            times, peaks = zip(*(measure(command) for _ in range(runs or self.runs)), strict=True)
            seconds = statistics.median(times)
            ratio = f"{peer_seconds / seconds:.1f}" if peer_seconds else ""
            print(f"| {label} | {seconds:.2f} | {max(peaks)} | {ratio} |")

    def on_backends(self, command: str) -> dict[str, str]:
        """`command` for each back end, with the flags for it in place of $ON."""
        return {
            backend: f"ON='-q -T {self.threads} --backend {backend}'; {command}"
            for backend in self.backends
        }


def shell(command: str) -> str:
    return subprocess.check_output(["bash", "-o", "pipefail", "-c", command], text=True)


def measure(command: str) -> tuple[float, int]:
    """Wall seconds, and the peak resident megabytes of the largest process."""
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        arguments = ["bash", "-o", "pipefail", "-c", command]
        process = subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status != 0:
            log.seek(0)
            sys.exit(f"failed: {command}\n{log.read().decode()}")
    return seconds, usage.ru_maxrss * 1024 // 1_000_000


def kernel_rates(unit: str, arguments: str) -> None:
    print(f"| Work | {unit} |\n|---|--:|")
    for line in shell(f"kernels {arguments}").splitlines():
        print("| {} | {} |".format(*line.split("\t")))
