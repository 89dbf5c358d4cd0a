import gzip
import shutil

from engines import Engine, Settings, assert_same_files, read_table, shell, write_sheet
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


def test_example_equals_the_pipes_and_resuming_repeats_nothing(engine: Engine) -> None:
    first = engine.run("genomes", GENOMES)
    assert_genomes_example(engine)
    hits = {(hit["query"], hit["reference"]) for hit in read_table(engine.results / "hits.tsv")}
    assert {("alpha_strain", "isolate"), ("beta", "beta_strain")} <= hits
    assert sum("search" in task.lower() for task in first.executed) == 3

    report = engine.results / "multiqc_data" / "multiqc_kmer_blacklist_plot.txt"
    steps = {step["Sample"]: step for step in read_table(report)}
    assert float(steps["gut.filter_1"]["reads_dropped"]) == 150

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


def test_screening_equals_the_pipes(engine: Engine) -> None:
    engine.run("genomes", GENOMES | {"screen": True, "batch_size": 5, "shards": 1})
    pipes = """
    mkdir screen
    sketch "$examples/genomes" | tee sketches.ddl | ddl-search --all-pairs >hits.tsv
    kmer-blacklist filter -k 31 -b "$data/host.fa.gz" "$data/gut.fq.gz" |
        ddl-search sketches.ddl --screen --name gut >screen/gut.tsv
    """
    shell(pipes, engine.folder / "expected")
    assert_same_files(engine.folder / "expected", engine.results)
    found = {hit["reference"] for hit in read_table(engine.results / "screen" / "gut.tsv")}
    assert {"alpha", "beta_strain"} <= found


def test_a_changed_sheet_reruns_only_its_batch_with_no_host(engine: Engine) -> None:
    def run(*genomes: str) -> list[str]:
        rows = [HEADER, ["gut", "", str(DATA / "gut.fq.gz")]]
        for number, genome in enumerate(genomes):
            rows.append([f"g{number}", str(EXAMPLES / "genomes" / f"{genome}.fa.gz")])
        sheet = write_sheet(engine.folder / "sheet.csv", rows)
        return engine.run("genomes", {"samples": sheet, "batch_size": 2}).executed

    run("alpha", "alpha_draft", "alpha_strain", "beta")
    first = (engine.results / "hits.tsv").read_text()
    again = run("alpha", "alpha_draft", "beta", "alpha_strain")
    assert len([task for task in again if task.lower().startswith("sketch")]) == 1
    hits = {(hit["query"], hit["reference"]) for hit in read_table(engine.results / "hits.tsv")}
    assert {("g0", "g3"), ("g0", "gut")} <= hits and ("g0", "g2") not in hits
    # Nextflow now finds every result among its old ones, and still has to publish them.
    run("alpha", "alpha_draft", "alpha_strain", "beta")
    assert (engine.results / "hits.tsv").read_text() == first


def test_a_filter_that_fails_in_mid_pipe_fails_the_run(engine: Engine) -> None:
    # The first run passes whole, so sketch has seen good reads by then.
    cut = engine.folder / "cut.fq"
    cut.write_bytes(gzip.decompress((DATA / "gut.fq.gz").read_bytes())[:150])
    rows = [HEADER, ["x", "", str(DATA / "isolate_b.fq.gz")], ["x", "", str(cut)]]
    sheet = write_sheet(engine.folder / "sheet.csv", rows)
    run = engine.attempt("genomes", GENOMES | {"samples": sheet})
    assert not run.succeeded
    assert "kmer-blacklist: error:" in run.output
    assert not (engine.results / "hits.tsv").exists()
