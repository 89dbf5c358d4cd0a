import gzip
import json
import shutil
from pathlib import Path

from engines import Engine, Settings, assert_same_files, read_table, shell, write_sheet
from expected import (
    AWKWARD,
    DATA,
    EXAMPLES,
    RADSEQ,
    RADSEQ_PIPES,
    assert_nothing_was_injected,
    assert_radseq_example,
    file_name,
)


def test_example_equals_the_pipes_and_resuming_repeats_nothing(engine: Engine) -> None:
    executed = engine.run("radseq", RADSEQ).executed
    assert executed.count("count") + executed.count("MARKERTABLE_BUILD") > 1
    assert_radseq_example(engine)
    assert len(read_table(engine.results / "triage.tsv")) == 6

    report = (engine.results / "multiqc_report.html").read_text("utf-8")
    assert "more like the other group than their own: m07" in report
    assert "Principal components" in report
    assert (
        len(read_table(engine.results / "multiqc_data" / "multiqc_seqsluice_libraries_plot.txt"))
        == 32
    )
    assert read_table(engine.results / "sex_system.tsv")[0]["system"] == "XY"
    pca = json.loads(
        (engine.results / "multiqc_content/seqsluice_principal_components_mqc.json").read_text()
    )
    colours = {(point["group"], point["color"]) for point in pca["data"].values()}
    assert len(colours) == len({colour for _, colour in colours}) == 2

    assert engine.run("radseq", RADSEQ).executed == []


def test_awkward_names_and_groups_stay_text_under_permutation(engine: Engine) -> None:
    reads, listed = engine.folder / "reads", engine.folder / "the $reads"
    reads.mkdir()
    listed.mkdir()
    groups = {"M": "he's $male", "F": "{female} fish"}
    rows = [line.split(",") for line in (DATA / "radseq.csv").read_text().splitlines()]
    for number, row in enumerate(rows[1:]):
        row[0] = AWKWARD[number] if number < len(AWKWARD) else row[0]
        row[1] = groups[row[1]]
        shutil.copy(DATA / row[3], reads / f"{row[0]}.fa.gz")
        row[3] = str(shutil.copy(DATA / row[3], listed / file_name(engine, row[0])))
    popmap, strata = engine.folder / "sexes.tsv", engine.folder / "waters.tsv"
    for file, column in ((popmap, 1), (strata, 2)):
        file.write_text("".join(f"{row[0]}\t{row[column]}\n" for row in rows[1:]), "utf-8")
    comparison = f"{groups['F']},{groups['M']}"
    flags = ["--correction", "permutation", "--permutations", "999"]
    shell(RADSEQ_PIPES, engine.folder / "expected", reads, popmap, comparison, strata, *flags)

    settings: Settings = {
        "input": write_sheet(engine.folder / "sheet.csv", rows),
        "genome": engine.folder / "genome.fmi",
        "groups": comparison,
        "correction": "permutation",
        "test_args": "--permutations 999",
    }
    (engine.folder / "expected" / "genome.fmi").rename(engine.folder / "genome.fmi")
    engine.run("radseq", RADSEQ | settings)

    assert_same_files(engine.folder / "expected", engine.results)
    tested = read_table(engine.results / "signif.individuals.tsv")
    assert set(AWKWARD) <= {next(iter(row.values())) for row in tested}
    assert "Søren <b>" not in (engine.results / "multiqc_report.html").read_text("utf-8")
    assert_nothing_was_injected(engine)


def test_both_mates_count_only_if_asked_for(engine: Engine) -> None:
    def reads(name: str) -> str:
        return str(EXAMPLES / "radseq" / "reads" / f"{name}.fa.gz")

    rows = [["sample", "sex", "fastq_1", "fastq_2"]]
    rows += [["a", "M", reads("m01"), reads("m02")], ["b", "F", reads("f01"), ""]]
    sheet = write_sheet(engine.folder / "sheet.csv", rows)
    totals = []
    for mates in ("first", "both"):
        engine.run("radseq", {"samples": sheet, "mates": mates, "table_args": "--classic"})
        totals.append([int(row["Reads"]) for row in read_table(engine.results / "depth.tsv")])
    first, second, other = (
        gzip.decompress(Path(reads(name)).read_bytes()).count(b">")
        for name in ("m01", "m02", "f01")
    )
    assert totals == [[first, other], [first + second, other]]
