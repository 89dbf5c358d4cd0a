import gzip
import re
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest
from engines import Engine, Settings, Snakemake, assert_same_files, read_table, shell, write_sheet
from expected import (
    AWKWARD,
    DATA,
    EXAMPLES,
    GENOMES,
    assert_genomes_example,
    assert_nothing_was_injected,
    file_name,
)

HEADER = ["sample", "fasta", "fastq_1", "fastq_2"]
GUT_READS = gzip.decompress((DATA / "gut.fq.gz").read_bytes()).count(b"\n") // 4
FLAGSTAT = "4 + 0 in total (QC-passed reads + QC-failed reads)\n3 + 0 mapped (75.00% : N/A)\n"


def test_example_equals_the_pipes_and_resuming_repeats_nothing(engine: Engine) -> None:
    first = engine.run("genomes", GENOMES)
    assert_genomes_example(engine)
    hits = {(hit["query"], hit["reference"]) for hit in read_table(engine.results / "hits.tsv")}
    assert {("alpha_strain", "isolate"), ("beta", "beta_strain")} <= hits
    assert sum("search" in task.lower() for task in first.executed) == 2

    # Plain MultiQC finds the sections, beside another tool's.
    (engine.results / "gut.flagstat").write_text(FLAGSTAT)
    assert engine.call("multiqc", "--no-version-check", "results").returncode == 0
    data = engine.folder / "multiqc_data"
    shares = {row["Sample"]: row for row in read_table(data / "multiqc_general_stats.txt")}
    assert float(shares["gut"]["custom_content_seqsluice-host"]) == pytest.approx(
        100 * 150 / GUT_READS
    )
    assert float(shares["gut"]["samtools_flagstat-mapped_passed_pct"]) == 75
    closest = read_table(data / "multiqc_seqsluice_closest_genomes_plot.txt")
    assert {row["Sample"]: row["Closest"] for row in closest}["isolate"] == "alpha_strain"

    assert engine.run("genomes", GENOMES).executed == []


def test_awkward_names_and_paths_stay_text(engine: Engine) -> None:
    inputs = engine.folder / 'my $HOME\'s "files"'
    inputs.mkdir()
    *genome_names, sample = AWKWARD
    alpha = EXAMPLES / "genomes" / "alpha.fa.gz"
    rows = [HEADER, [sample, "", "$1 it's_1.fq.gz", "$1 it's_2.fq.gz"]]
    for mate in (1, 2):
        shutil.copy(DATA / f"isolate_a_{mate}.fq.gz", inputs / rows[1][1 + mate])
    for name in genome_names:
        rows.append([name, file_name(engine, name)])
        shutil.copy(alpha, inputs / file_name(engine, name))
    labels = inputs / "the labels.tsv"
    labels.write_text("alpha\tfirst species\n")
    shell('sketch "$examples/genomes" -o "$1"', engine.folder / "setup", inputs / "$refs.ddl")

    settings: Settings = {
        "samples": write_sheet(inputs / "the $sheet.csv", rows),
        "host": shutil.copy(DATA / "host.fa.gz", inputs / "a `host`.fa.gz"),
        "references": inputs / "$refs.ddl",
        "labels": labels,
        "shards": 2,
        "search_args": "--top 2",
    }
    engine.run("genomes", settings)

    pipes = """
    {
        for name in "${@:3}"; do sketch "$examples/genomes/alpha.fa.gz" --name="$name"; done
        kmer-blacklist filter -k 31 -b "$data/host.fa.gz" "$data/isolate_a_1.fq.gz" -2 "$data/isolate_a_2.fq.gz" |
            sketch --name="$2"
    } | ddl-search "$examples/genomes" --labels "$1" --top 2 >hits.tsv
    """
    shell(pipes, engine.folder / "expected", labels, sample, *genome_names)
    assert_same_files(engine.folder / "expected", engine.results)
    assert {hit["query"] for hit in read_table(engine.results / "hits.tsv")} == set(AWKWARD)
    assert_nothing_was_injected(engine)
    assert engine.run("genomes", settings).executed == []


def test_profiles_and_screens_equal_the_pipes(engine: Engine) -> None:
    taxonomy = engine.folder / "taxonomy.tsv"
    genomes = [path.name.split(".")[0] for path in (EXAMPLES / "genomes").iterdir()]
    lineage = "{0}\td__Bacteria;p__P;c__C;o__O;f__F;g__Genus;s__Genus {1}\n"
    taxonomy.write_text("".join(lineage.format(name, name.split("_")[0]) for name in genomes))
    # That is what Snakemake makes of --config screen=true.
    settings = {"screen": "true", "taxonomy": taxonomy, "batch_size": 5, "shards": 1}
    engine.run("genomes", GENOMES | settings)
    pipes = """
    mkdir screen profiles
    sketch "$examples/genomes" | tee sketches.ddl | ddl-search --all-pairs >hits.tsv
    clean() { kmer-blacklist filter -k 31 -b "$data/host.fa.gz" "$data/gut.fq.gz"; }
    clean | ddl-search sketches.ddl --screen --name gut >screen/gut.tsv
    clean | ddl-search sketches.ddl --taxonomy "$1" --name gut >profiles/gut.tsv
    """
    shell(pipes, engine.folder / "expected", taxonomy)
    assert_same_files(engine.folder / "expected", engine.results)
    members = [
        (row["query"], row["lineage"]) for row in read_table(engine.results / "profiles.tsv")
    ]
    assert [(name, lineage.split()[-1]) for name, lineage in members] == [
        ("isolate", "alpha"),
        ("gut", "alpha"),
        ("gut", "beta"),
    ]
    bars = read_table(engine.results / "multiqc_data" / "multiqc_seqsluice_composition_plot.txt")
    assert {"Genus alpha", "Genus beta", "Unexplained"} <= bars[0].keys()


def test_another_sample_redoes_only_its_own_batch(engine: Engine) -> None:
    def run(*genomes: str) -> list[str]:
        rows = [HEADER, ["gut", "", str(DATA / "gut.fq.gz")]]
        rows += [[genome, str(EXAMPLES / "genomes" / f"{genome}.fa.gz")] for genome in genomes]
        sheet = write_sheet(engine.folder / "sheet.csv", rows)
        executed = engine.run("genomes", {"samples": sheet, "batch_size": 3}).executed
        return [task.lower() for task in executed if task.lower().startswith("sketch")]

    assert len(run("alpha", "alpha_draft", "alpha_strain", "beta")) == 3
    first = (engine.results / "hits.tsv").read_text()
    assert run("alpha", "alpha_draft", "alpha_strain", "beta", "beta_strain") == ["sketch_genomes"]
    hits = {(hit["query"], hit["reference"]) for hit in read_table(engine.results / "hits.tsv")}
    assert {("beta", "beta_strain"), ("alpha", "gut")} <= hits
    # Nextflow now finds every result among its old ones, and still has to publish them.
    assert len(run("alpha", "alpha_draft", "alpha_strain", "beta")) <= 1
    assert (engine.results / "hits.tsv").read_text() == first


def clean_gut(engine: Engine, reads: object = DATA / "gut.fq.gz") -> Settings:
    sheet = write_sheet(engine.folder / "sheet.csv", [HEADER, ["gut", "", str(reads)]])
    return {"input": sheet, "host": DATA / "host.fa.gz", "clean_only": True}


def assert_gut_is_clean(engine: Engine) -> None:
    clean = gzip.decompress((engine.results / "clean/gut/gut.run1.fastq.gz").read_bytes())
    assert clean.count(b"\n") // 4 == GUT_READS - 150


def test_a_killed_step_is_tried_again_with_more_memory(engine: Engine) -> None:
    calls = engine.folder / "calls"
    script = f"""
    [[ $1 == --version ]] || echo "$@" >>{calls}
    [[ $1 != --version ]] && (($(grep -c "^$1" {calls}) == 1)) && kill -KILL $$
    exec {shutil.which("kmer-blacklist")} "$@"
    """
    engine.stand_in("kmer-blacklist", script)
    if isinstance(engine, Snakemake):
        engine.flags += ["--retries=1"]
    run = engine.run("genomes", clean_gut(engine))
    assert_gut_is_clean(engine)
    assert [line.split()[0] for line in calls.read_text().splitlines()] == ["build"] * 2 + [
        "filter"
    ] * 2
    first, second = map(int, re.findall(r"--memory (\d+)M", calls.read_text()))
    assert 1500 <= first < 2000
    assert "mem_mb=4000" in run.output if isinstance(engine, Snakemake) else second == 2 * first


def test_a_flag_that_would_divert_the_reads_fails_the_run(engine: Engine) -> None:
    run = engine.attempt("genomes", clean_gut(engine) | {"filter_args": "-o x"})
    said = run.output + "".join(log.read_text() for log in engine.folder.glob("logs/**/*.log"))
    assert not run.succeeded and "cannot be used multiple times" in said
    assert not list(engine.results.rglob("*.gz"))


def test_a_sheet_may_name_remote_files(engine: Engine) -> None:
    handler = partial(SimpleHTTPRequestHandler, directory=DATA)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        engine.run("genomes", clean_gut(engine, f"http://127.0.0.1:{server.server_port}/gut.fq.gz"))
        server.shutdown()
    assert_gut_is_clean(engine)


def test_snakemake_asks_for_the_storage_plugin_that_s3_needs(tmp_path: Path) -> None:
    engine = Snakemake(tmp_path, flags=["--dry-run"])
    run = engine.attempt("genomes", clean_gut(engine, "s3://bucket/gut.fq.gz"))
    assert not run.succeeded and "storage" in run.output and "s3://bucket/gut.fq.gz" in run.output
