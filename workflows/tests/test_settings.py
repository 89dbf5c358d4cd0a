"""Sample sheets as people save them, and faults in sheets and settings."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from engines import REPOSITORY, WORKFLOWS, Engine
from expected import GENOMES

CLEAN = "sample,group,fastq_1,fastq_2\na,M,a_1.fq,a_2.fq\nb,F,b.fq,\na,M,a.fq,\n"


def check(
    folder: Path, text: str, encoding: str = "utf-8", batch_size: int = 9
) -> subprocess.CompletedProcess[str]:
    (folder / "sheet.csv").write_bytes(text.encode(encoding))
    script = WORKFLOWS / "scripts" / "sample_sheet.py"
    command = [sys.executable, script, "sheet.csv", "radseq", str(batch_size)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def samples(folder: Path, text: str) -> list[dict]:
    return json.loads(check(folder, text).stdout)["samples"]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        CLEAN.replace("group", "Sex"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("sample,group,fastq_1", '"Sample",GROUP,Fastq 1'),
        "Fish of 2026,,,\n\n" + CLEAN.replace("\nb", "\n,,,\n\nb"),
        CLEAN.replace("\n", ",note,\n"),
        # As R writes it.
        CLEAN.replace(",\n", ",NA\n"),
        CLEAN.replace(",\n", ',""\n').replace(",", "  ").replace("\n", " \n"),
    ],
)
def test_a_sheet_reads_alike_however_it_was_saved(tmp_path: Path, text: str) -> None:
    runs = [(sample["name"], sample["runs"]) for sample in samples(tmp_path, text)]
    assert runs == [("a", [["a_1.fq", "a_2.fq"], ["a.fq"]]), ("b", [["b.fq"]])]
    # The tools read the groups from the same file.
    table = "id\tsequence\ta\tb\n0\tACGT\t1\t1\n"
    command = ["marker-table", "depth", "-p", tmp_path / "sheet.csv"]
    depths = subprocess.check_output(command, input=table, text=True).splitlines()[1:]
    assert [row.split("\t")[:2] for row in depths] == [["a", "M"], ["b", "F"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,a.fq\n", "no line is a header"),
        ("sample,fasta\na,a.fa\n", "no sample has a value in a column group or sex"),
        ("sample,group,fasta,Fasta\n", "the column fasta twice"),
        ("sample,group,fasta\n", "no samples"),
        (CLEAN + ",M,c.fq\n", "line 5: the sample has no name"),
        (CLEAN + "c,M,,c_2.fq\n", "line 5: c needs either"),
        (CLEAN + "c,M,./b.fq\n", "line 5: b.fq is on line 3 already"),
        (CLEAN + "B,F,c.fq\n", "line 5: the names B here and b above differ only in case"),
        ("sample fasta fastq_1 group\na a.fq M\n", "line 2: spaces cannot show which cell"),
        (CLEAN + "c,d,M,c_1.fq,c_2.fq\n", "line 5: more cells than columns"),
        (CLEAN + '"c\td",M,c.fq\n', "line 5: a cell holds a tab"),
        (CLEAN + '"c,M,c.fq\n', "line 5: unexpected end of data"),
    ],
)
def test_a_faulty_sheet_is_refused_with_the_cause(tmp_path: Path, text: str, message: str) -> None:
    refusal = check(tmp_path, text)
    assert refusal.returncode == 1 and message in refusal.stderr


def test_an_accent_stored_in_two_ways_names_one_sample(tmp_path: Path) -> None:
    [sample] = samples(tmp_path, "sample,group,fasta\nb\u00e9,M,1.fa\nbe\u0301,M,2.fa\n")
    assert sample["runs"] == [["1.fa"], ["2.fa"]]


def test_another_encoding_is_refused_with_the_remedy(tmp_path: Path) -> None:
    assert "save it as CSV UTF-8" in check(tmp_path, CLEAN, "utf-16").stderr


def test_names_that_look_alike_get_different_plain_ids(tmp_path: Path) -> None:
    found = samples(tmp_path, "sample,group,fasta\na b,M,1\na/b,M,2\na_b,M,3\n..,M,4\n")
    ids = [sample["id"] for sample in found]
    assert len(set(ids)) == 4 and ids[2] == "a_b"
    assert all(re.fullmatch(r"\w[\w.]*", each) for each in ids)


def test_leaving_out_a_sample_changes_the_batches_beside_it_at_most(tmp_path: Path) -> None:
    def batches(names: list[str]) -> list[tuple[str, ...]]:
        text = "sample,sex,fasta\n" + "".join(f"{name},M,{name}.fa\n" for name in names)
        found = json.loads(check(tmp_path, text, batch_size=20).stdout)["batches"]
        return [tuple(batch["samples"]) for batch in found]

    names = [f"fish{number:03}" for number in range(300)]
    whole = batches(names)
    assert [name for batch in whole for name in batch] == names
    assert max(map(len, whole)) <= 20 and len(whole) < 45
    redone = [
        len(set(batches([*names[:at], *names[at + 1 :]])) - set(whole)) for at in range(0, 300, 10)
    ]
    assert max(redone) <= 3 and redone.count(1) > 20


def test_the_defaults_of_nextflow_are_those_of_the_schema_and_the_manual_has_each() -> None:
    sections = json.loads((REPOSITORY / "nextflow_schema.json").read_text())["$defs"].values()
    rules = {name: rule for section in sections for name, rule in section["properties"].items()}
    config = (WORKFLOWS / "nextflow/conf/params.config").read_text().replace("'", '"')
    given = {name: json.loads(value) for name, value in re.findall(r"(\w+) += (.*)", config)}
    assert given | {"pipeline": "genomes"} == {
        name: rule.get("default") for name, rule in rules.items()
    }
    manual = (REPOSITORY / "docs/workflows.md").read_text("utf-8")
    assert [name for name in rules if not re.search(f"`(--)?{name}[` ]", manual)] == []


def test_engines_name_a_missing_file_and_a_bad_setting(engine: Engine) -> None:
    sheet = engine.folder / "sheet.csv"
    sheet.write_text("sample,fasta\na,absent.fa\n")
    run = engine.attempt("genomes", {"samples": sheet})
    assert not run.succeeded and str(engine.folder / "absent.fa") in run.output
    run = engine.attempt("genomes", GENOMES | {"shards": 0})
    assert not run.succeeded and "shards" in run.output and run.executed == []
    run = engine.attempt("genomes", {"samples": sheet, "shard": 2})
    assert not run.succeeded and re.search(r"shard\b", run.output) and run.executed == []
