#!/usr/bin/env python3
"""Find the files of a sheet's samples, and divide the samples into batches.

An engine has to know the files before any tool runs. Nextflow runs this file and Snakemake includes
it. The tools read the groups and strata from the sheet themselves.
"""

import argparse
import csv
import hashlib
import io
import json
import os
import re
import sys
import unicodedata
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

SEPARATORS = ",\t; "
COLUMNS = ("sample", "fasta", "fastq_1", "fastq_2")


class SheetError(Exception):
    """A fault in the sheet, worded for its author."""


class Sample(TypedDict):
    name: str
    id: str  # Stands for the name in file names and job names.
    kind: str  # fasta or fastq
    runs: list[list[str]]  # For each row, its file or its two mate files.


class Batch(TypedDict):
    id: str
    samples: list[str]  # Their ids.


class Sheet(TypedDict):
    samples: list[Sample]
    batches: list[Batch]
    has_strata: bool


def read_sheet(sheet: Path, pipeline: str, batch_size: int) -> Sheet:
    rows = list(read_rows(sheet))
    samples = samples_of(rows, sheet)
    filled = {column for _, row in rows for column, cell in row.items() if cell not in ("", "NA")}
    if pipeline == "genomes":
        batched = [sample for sample in samples if sample["kind"] == "fasta"]
    elif filled & {"group", "sex"}:
        # That is the order of a marker table's columns.
        batched = sorted(samples, key=lambda sample: sample["name"])
    else:
        raise SheetError(f"{sheet.name}: no sample has a value in a column group or sex")
    batches = batches_of([sample["id"] for sample in batched], batch_size)
    return {
        "samples": samples,
        "batches": [{"id": f"{ids[0]}.batch", "samples": ids} for ids in batches],
        "has_strata": "stratum" in filled,
    }


def batches_of(ids: list[str], size: int) -> list[list[str]]:
    """Runs of at most `size`. The ids' hashes place the cuts, so another sample moves few."""
    if len(ids) <= size:
        return [ids] if ids else []
    cut = min(range(1, len(ids)), key=lambda place: hashlib.sha256(ids[place].encode()).digest())
    return batches_of(ids[:cut], size) + batches_of(ids[cut:], size)


def samples_of(rows: list[tuple[int, dict[str, str]]], sheet: Path) -> list[Sample]:
    """The samples in the order of their first rows. Rows of one name are runs of one sample."""
    samples: dict[str, Sample] = {}
    lines_of_files: dict[str, int] = {}
    for line, row in rows:
        try:
            found = parse_row(row)
            for file in map(os.path.normpath, found["runs"][0]):
                if file in lines_of_files:
                    raise SheetError(f"{file} is on line {lines_of_files[file]} already")
                lines_of_files[file] = line
            if (sample := samples.setdefault(found["name"].casefold(), found)) is not found:
                add_run(sample, found)
        except SheetError as error:
            raise SheetError(f"{sheet.name}: line {line}: {error}") from None
    if not samples:
        raise SheetError(f"{sheet.name}: there are no samples under the header")
    return list(samples.values())


def read_rows(sheet: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row under the header, with its line number."""
    try:
        lines = io.StringIO(sheet.read_text(encoding="utf-8-sig")).readlines()
    except UnicodeDecodeError:
        raise SheetError(f"{sheet.name}: this is not UTF-8 text; save it as CSV UTF-8") from None
    start, separator, header = find_header(lines, sheet.name)
    for column in COLUMNS:
        if header.count(column) > 1:
            raise SheetError(f"{sheet.name}: the header has the column {column} twice")

    texts = (line.strip() if separator == " " else line for line in lines[start:])
    rows = csv.reader(texts, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for row in rows:
            cells = [cell.strip() for cell in row]
            if any(cells[len(header) :]):
                raise csv.Error(f"more cells than columns; quote a cell that holds {separator!r}")
            if separator == " " and 0 < len(cells) < len(header):
                raise csv.Error('spaces cannot show which cell is missing; write "" for it')
            if any(cells):
                yield start + rows.line_num, dict(zip(header, cells, strict=False))
    except csv.Error as error:
        raise SheetError(f"{sheet.name}: line {start + rows.line_num}: {error}") from None


def find_header(lines: list[str], label: str) -> tuple[int, str, list[str]]:
    """The header's line number, its separator and its columns. Titles may stand above it."""
    for number, line in enumerate(lines, 1):
        for separator in SEPARATORS:
            cells = next(csv.reader([line.rstrip()], delimiter=separator, skipinitialspace=True))
            header = [re.sub(r"[\s-]+", "_", cell.strip().lower()) for cell in cells]
            if "sample" in header and {"fasta", "fastq_1"} & set(header):
                return number, separator, header
    raise SheetError(f"{label}: no line is a header with the columns sample, and fasta or fastq_1")


def parse_row(row: dict[str, str]) -> Sample:
    name, fasta, first, second = cells = [row.get(key, "") for key in COLUMNS]
    if any(re.search(r"[\x00-\x1f]", cell) for cell in cells):
        raise SheetError("a cell holds a tab, a line break or another control character")
    # R writes NA for an empty cell, and macOS stores an accent apart from its letter.
    fasta, first, second = ("" if file == "NA" else file for file in (fasta, first, second))
    name = unicodedata.normalize("NFC", name)
    if not name:
        raise SheetError("the sample has no name")
    if bool(fasta) == bool(first) or (second and not first):
        raise SheetError(f"{name} needs either fasta, or fastq_1 with or without fastq_2")
    return {
        "name": name,
        "id": file_safe(name),
        "kind": "fasta" if fasta else "fastq",
        "runs": [[file for file in (fasta, first, second) if file]],
    }


def add_run(sample: Sample, run: Sample) -> None:
    if run["name"] != sample["name"]:
        names = f"{run['name']} here and {sample['name']} above"
        raise SheetError(f"the names {names} differ only in case; spell them alike, or apart")
    if run["kind"] != sample["kind"]:
        raise SheetError(f"{sample['name']} has {run['kind']} here and {sample['kind']} above")
    sample["runs"] += run["runs"]


def file_safe(name: str) -> str:
    """The name if it is plain. Otherwise a checksum keeps it apart from names that look alike."""
    plain = re.sub(r"[^\w.-]|^[.-]", "_", name[:100], flags=re.ASCII)
    return name if plain == name else f"{plain}_{zlib.crc32(name.encode()):08x}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sheet", type=Path)
    parser.add_argument("pipeline", choices=["genomes", "radseq"])
    parser.add_argument("batch_size", type=int)
    try:
        print(json.dumps(read_sheet(**vars(parser.parse_args())), indent=2))
    except SheetError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
