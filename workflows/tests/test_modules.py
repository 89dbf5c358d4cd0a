"""Nextflow's modules and Snakemake's rules, as other people's pipelines use them."""

import gzip
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from engines import REPOSITORY, WORKFLOWS, Nextflow, Settings, Snakemake, assert_same_files, shell
from expected import EXAMPLES, GENOME_PIPES, GENOMES, RADSEQ, assert_nothing_was_injected

MODULES = WORKFLOWS / "nextflow" / "modules" / "seqsluice"
TOOLS = sorted(source.stem for source in (REPOSITORY / "src" / "bin").glob("*.rs"))
ID = '-it\'s "a" $(touch PWNED)'
STEM = ID.replace("$", "%24")

# Writes each module's outputs where modules/nextflow.config publishes them.
PIPES = """
stem=$1 popmap=$examples/radseq/popmap.tsv
at() { mkdir -p "$1"; echo "$1/$stem$2"; }
host=$(at KMERBLACKLIST_BUILD .kbl) common=$(at KMERBLACKLIST_COMMON .kbl) ddl=$(at SKETCH .ddl)
table=$(at MARKERTABLE_MERGE .tsv.gz) index=$(at MARKERMAP_INDEX .fmi)
mkdir CLUSTER MARKERTABLE_BUILD

kmer-blacklist build "$data/host.fa.gz" -o "$host"
kmer-blacklist filter -b "$host" "$data/isolate_a_1.fq.gz" -2 "$data/isolate_a_2.fq.gz" \\
    -o "$(at KMERBLACKLIST_FILTER _1.fastq.gz)" -O "$(at KMERBLACKLIST_FILTER _2.fastq.gz)"
kmer-blacklist filter -b "$host" "$data/gut.fq.gz" -o "$(at FILTER_SINGLE .fastq.gz)"
kmer-blacklist common --min-groups 3 "$examples/genomes" -o "$common"
kmer-blacklist show "$common" >"$(at KMERBLACKLIST_SHOW .fa)"
sketch "$examples/genomes" -b "$common" -o "$ddl"
sketch "$ddl" --format info >"$(at DESCRIBE .tsv)"
ddl-search "$ddl" "$examples/genomes/alpha_strain.fa.gz" >"$(at DDLSEARCH .tsv)"
ddl-search --all-pairs "$ddl" --format clusters --min-ani 97 >CLUSTER/clusters.tsv
ddl-search --all-pairs "$ddl" --format clusters | tee "$(at DDLCLUSTER .tsv)" |
    sketch "$ddl" --only - -o "$(at DDLCLUSTER .representatives.ddl)"
ddl-search "$ddl" "$data/gut.fq.gz" -b "$common" --name="$2" >"$(at DDLPROFILE .tsv)"

for sex in f m; do
    marker-table build "$examples/radseq/reads/$sex"* -o MARKERTABLE_BUILD/$sex.tsv.gz
done
marker-table merge MARKERTABLE_BUILD/{f,m}.tsv.gz -o "$table"
marker-table depth "$table" >"$(at MARKERTABLE_DEPTH .tsv)"
marker-table freq "$table" >"$(at MARKERTABLE_FREQ .tsv)"
marker-table distrib "$table" -p "$popmap" -G F,M --plot "$(at MARKERTABLE_DISTRIB .svg)" \\
    >"$(at MARKERTABLE_DISTRIB .tsv)"
assoc-triage "$table" -p "$popmap" >"$(at ASSOCTRIAGE .tsv)"
gram-pca "$table" --eigenvalues "$(at GRAMPCA .eigenvalues.tsv)" --plot "$(at GRAMPCA .svg)" \\
    >"$(at GRAMPCA .components.tsv)"
marker-map index "$examples/radseq/genome.fa.gz" -o "$index"
assoc-signif "$table" -p "$popmap" --individuals "$(at ASSOCSIGNIF .individuals.tsv)" |
    tee "$(at ASSOCSIGNIF .markers.tsv)" |
    marker-map align "$index" -p "$popmap" >"$(at MARKERMAP_ALIGN .tsv)"
marker-table subset "$table" -p "$popmap" -G M,F -d 3 -m 12 -N 1 -a |
    tee "$(at MARKERTABLE_SUBSET .fa)" |
    marker-map align "$index" --format bam >"$(at ALIGN_READS .bam)"
"""


def says(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def files_below(folder: Path) -> set[Path]:
    return {path.relative_to(folder) for path in folder.rglob("*")}


def test_modules_equal_the_pipes_and_their_stubs_make_the_same_files(
    tmp_path_factory: pytest.TempPathFactory,
) -> None:
    real = Nextflow(tmp_path_factory.mktemp("real"))
    stub = Nextflow(tmp_path_factory.mktemp("stub"), flags=["-stub"])
    stub.environment["NXF_SYNTAX_PARSER"] = "v1"
    executed = real.run("../tests/modules", {"id": ID}).executed
    stub.run("../tests/modules", {"id": ID})

    shell(PIPES, real.folder / "expected", STEM, ID)
    assert_same_files(real.folder / "expected", real.results)
    assert set(executed) == {folder.name for folder in (real.folder / "expected").iterdir()}
    for module in MODULES.rglob("meta.yml"):
        assert yaml.safe_load(module.read_text())["name"].upper() in executed
    assert_nothing_was_injected(real)

    assert files_below(stub.results) == files_below(real.results)
    assert {gzip.decompress(path.read_bytes()) for path in stub.results.rglob("*.gz")} == {b""}
    assert all(path.stat().st_size > 0 for path in stub.results.rglob("*.gz"))
    for engine in (real, stub):
        lines = (engine.results / "versions.txt").read_text().splitlines(keepends=True)
        versions = {line.split(" ", 1)[1] for line in lines}
        assert versions == {says(tool, "--version") for tool in TOOLS}


def test_each_tool_and_subcommand_has_a_module() -> None:
    wanted = {Path("ddlcluster"), Path("ddlprofile")}
    for tool in TOOLS:
        listing = says(tool, "--help").partition("\nCommands:\n")[2].partition("\n\n")[0]
        commands = set(re.findall(r"^  (\w+)", listing, re.MULTILINE)) - {"help"}
        wanted |= {Path(tool.replace("-", ""), command) for command in commands or [""]}
    assert {script.parent.relative_to(MODULES) for script in MODULES.rglob("main.nf")} == wanted


@pytest.mark.parametrize("script", sorted(MODULES.rglob("main.nf")), ids=lambda p: p.parent.name)
def test_meta_yml_mirrors_its_module(script: Path) -> None:
    meta = yaml.safe_load(script.with_name("meta.yml").read_text())
    inputs, outputs = re.split(r"\n    (?:input|output|when):\n", script.read_text())[1:3]
    channels = [channel if isinstance(channel, list) else [channel] for channel in meta["input"]]
    described = [[name for entry in channel for name in entry] for channel in channels]
    declared = [re.findall(r"(?:val|path)[ (](\w+)", line) for line in inputs.splitlines()]
    assert described == declared
    assert list(meta["output"]) == re.findall(r"emit: (\w+)", outputs)
    patterns = [name for (output,) in meta["output"].values() for name in output[1] if "*" in name]
    assert patterns == re.findall(r"path\('(.*?)'\)", outputs)


def test_nf_core_misses_only_a_published_image_and_nf_test(tmp_path: Path, remote: str) -> None:
    # nf-core's own schemas would also ask for authors. A module takes ten seconds, and all are alike.
    script = """
    cp -R "$data/../nextflow/." . && mkdir -p tests/config && touch tests/config/nextflow.config
    echo {} | tee modules/{meta,environment}-schema.json
    git init && git add --all && git commit --message Modules && git push "$1" HEAD
    nf-core modules --git-remote "$1" lint markermap/align --plain-text >../said || true
    """
    shell(script, tmp_path / "modules", remote)
    failures = (tmp_path / "said").read_text().partition("Tests Failed")[2]
    assert re.findall(r"^markermap/align (\w+)", failures, re.MULTILINE) == [
        "container_links",
        "test_dir_exists",
    ]


def test_snakemake_rules_can_be_imported(tmp_path: Path) -> None:
    engine = Snakemake(tmp_path)
    table, popmap = tmp_path / "table.tsv", EXAMPLES / "radseq" / "popmap.tsv"
    says("marker-table", "build", str(EXAMPLES / "radseq" / "reads"), "-o", str(table))
    settings: Settings = {"genomes": GENOMES, "radseq": RADSEQ, "table": table, "popmap": popmap}
    engine.run("../tests/importer", settings)

    shell(GENOME_PIPES, tmp_path / "expected")
    assert_same_files(tmp_path / "expected", engine.results / "ani")
    flags = ["-p", str(popmap), "-d", "3", "--rank", "--all-classes"]
    assert (engine.results / "triage.tsv").read_text() == says("assoc-triage", str(table), *flags)


def test_snakemake_wrappers_equal_the_pipes(tmp_path: Path) -> None:
    engine = Snakemake(tmp_path)
    engine.run(
        "../tests/wrapped", {"examples": EXAMPLES, "wrappers": WORKFLOWS / "snakemake/wrappers"}
    )
    pipes = """
    kmer-blacklist filter -k 31 -b "$examples/host.fa.gz" "$examples/reads/gut_1.fq.gz" \\
        -2 "$examples/reads/gut_2.fq.gz" -o '$clean_1.fq.gz' -O '$clean_2.fq.gz'
    sketch "$examples/genomes" -o references.ddl
    ddl-search references.ddl ?clean_?.fq.gz --name='-x $(touch PWNED)' >"it's clean.tsv"
    marker-table build "$examples/radseq/reads" -o markers.tsv.gz
    popmap=(-p "$examples/radseq/popmap.tsv")
    assoc-triage markers.tsv.gz "${popmap[@]}" -d 3 --rank >triage.tsv
    gram-pca markers.tsv.gz --plot pca.svg >pca.tsv
    marker-map index "$examples/radseq/genome.fa.gz" -o genome.fmi
    assoc-signif markers.tsv.gz "${popmap[@]}" -d 3 | marker-map align genome.fmi "${popmap[@]}" >map.tsv
    """
    shell(pipes, tmp_path / "expected")
    assert_same_files(tmp_path / "expected", engine.results)
    assert "ddl-search: " in (tmp_path / "logs/profile.log").read_text()
    assert_nothing_was_injected(engine)


def test_what_is_written_once_has_been_copied() -> None:
    says(sys.executable, str(WORKFLOWS / "templates" / "sync.py"), "--check")
