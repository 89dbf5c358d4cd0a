#!/usr/bin/env python3
"""Copy what is written once to the files that have to stand alone.

That is Cargo.toml's version, the functions that each Nextflow module calls, the conda environment,
and Snakemake's wrapper.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import tomllib

TEMPLATES = Path(__file__).resolve().parent
REPOSITORY = TEMPLATES.parents[1]
MODULES = REPOSITORY / "workflows/nextflow/modules/seqsluice"
WRAPPERS = REPOSITORY / "workflows/snakemake/wrappers"
VERSION = r'(seqsluice[:=-]|^  version: ")[0-9]+\.[0-9]+\.[0-9]+'


def with_functions(module: str) -> str:
    """The module's process, and the functions that it needs."""
    text = module[: module.index("\n}\n") + 3]
    unused = (TEMPLATES / "functions.nf").read_text().strip().split("\n\n")
    while called := [function for function in unused if is_called(function, text)]:
        text += "".join(f"\n{function}\n" for function in called)
        unused = [function for function in unused if function not in called]
    return text


def is_called(function: str, text: str) -> bool:
    [name] = re.findall(r"^def (\w+)", function, re.MULTILINE)
    return re.search(rf"\b{name}\(", text) is not None


def copies() -> Iterator[tuple[Path, str]]:
    environment = (TEMPLATES / "environment.yml").read_text()
    for module in MODULES.rglob("main.nf"):
        yield module, with_functions(module.read_text())
        yield module.with_name("environment.yml"), environment
    wrapper = (TEMPLATES / "wrapper.py").read_text()
    for tool in (source.stem for source in REPOSITORY.glob("src/bin/*.rs")):
        yield WRAPPERS / tool / "wrapper.py", wrapper.replace("TOOL", tool)
        yield WRAPPERS / tool / "environment.yaml", environment


def mentions_of_the_version() -> Iterator[tuple[Path, str]]:
    search = ["git", "grep", "--files-with-matches", "--extended-regexp", VERSION, ":!CHANGELOG.md"]
    for name in subprocess.check_output(search, cwd=REPOSITORY, text=True).splitlines():
        yield REPOSITORY / name, (REPOSITORY / name).read_text()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only name the files that differ")
    is_check = parser.parse_args().check
    version = tomllib.loads((REPOSITORY / "Cargo.toml").read_text())["package"]["version"]
    stale = []
    for path, text in (dict(mentions_of_the_version()) | dict(copies())).items():
        text = re.sub(VERSION, rf"\g<1>{version}", text, flags=re.MULTILINE)
        if path.exists() and path.read_text() == text:
            continue
        if is_check:
            stale.append(str(path.relative_to(REPOSITORY)))
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
    if stale:
        sys.exit(f"Run workflows/templates/sync.py, which would change {', '.join(stale)}")


if __name__ == "__main__":
    main()
