"""A Snakemake wrapper of sketch.

Inputs without a name are its arguments, and the output without one is its --output. Named inputs,
outputs and params are the flags of those names, but for the params `command` and `extra`.
"""

import shlex
import subprocess
from contextlib import nullcontext
from typing import Any

snakemake: Any = globals()["snakemake"]  # Snakemake defines it.


def flags(name: str, value: Any) -> list[str]:
    flag = f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}"
    if value is None or isinstance(value, bool):
        return [flag] if value else []
    return [f"{flag}={each}" for each in (value if isinstance(value, list) else [value])]


def split(files: Any) -> tuple[list[str], dict[str, Any]]:
    """Those without a name, which come first, and those with one."""
    named = dict(files.items())
    count = sum(len(value) if isinstance(value, list) else 1 for value in named.values())
    return list(files)[: len(files) - count], named


params = dict(snakemake.params.items())
command, extra = params.pop("command", "").split(), shlex.split(params.pop("extra", ""))
arguments, inputs = split(snakemake.input)
main_output, outputs = split(snakemake.output)

# A job that was given no GPU keeps off any that it can see.
backend = "auto" if snakemake.resources.get("gpu") else "cpu"
settings = {"threads": snakemake.threads, "backend": backend, "output": main_output}
if command in (["build"], ["merge"], ["index"]) and snakemake.resources.get("mem_mb"):
    # The rest is for the threads' buffers.
    settings["memory"] = f"{snakemake.resources.mem_mb * 3 // 4}M"
if any(word.startswith("--memory") for word in extra):
    settings.pop("memory", None)
settings |= params | inputs | outputs

words = [word for name, value in settings.items() for word in flags(name, value)]
call = ["sketch", *command, *words, *extra, "--", *arguments]
with open(snakemake.log[0], "w") if snakemake.log else nullcontext() as log:
    subprocess.run(call, stderr=log, check=True)
