"""Nextflow's modules and Snakemake's rules, as other people's pipelines use them."""

import gzip
import re
import subprocess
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

    shell(PIPES, real.folder / "expected", STEM)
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
    wanted = set()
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


def test_everything_names_this_version() -> None:
    version = says("sketch", "--version").split()[1]
    naming = r"seqsluice[:-][0-9]+\.[0-9]+\.[0-9]+|^  version: \"[0-9.]+"
    places = ["README.md", "containers", "docs", "packaging", "workflows"]
    mentions = says("git", "-C", str(REPOSITORY), "grep", "-E", "-o", naming, *places).splitlines()
    assert [mention for mention in mentions if not mention.endswith(version)] == []
