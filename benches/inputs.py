"""The inputs of the benchmarks, made on first use. Each function returns a quoted path.

A `size` is a multiple of the usual workload, which is cut short or repeated to give it.
"""

import math
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from harness import PASSING, Bench, shell

# From Debian's smalt-examples and vt-examples. A copy in the work folder is taken first.
CHROMOSOMES = {
    "chrX": Path("/usr/share/doc/smalt/test/data/hs37chrXtrunc.fa.gz"),
    "chr20": Path("/usr/share/doc/vt/examples/ref/20.fa.gz"),
}
GENOMES = 16_384
READS = 20_000_000
TABLE_ROWS = {"markers": 5_000_000, "wide": 200_000}


@dataclass(frozen=True)
class Wgsim:
    """Reads of samtools' wgsim. An eleventh of the mutations are indels."""

    length: int
    mutation_rate: float
    seed: int
    count: int

    def command(self, genome: str, target: str, mates: str = "/dev/null") -> str:
        return (
            f"wgsim -N {self.count} -1 {self.length} -2 {self.length} -d {max(500, 2 * self.length)}"
            f" -e 0 -R 0.0909 -X 0.3 -A 0 -h -S {self.seed} -r {self.mutation_rate}"
            f" {genome} {target} {mates} > /dev/null 2>&1"
        )


def script(name: str) -> str:
    return shlex.join([sys.executable, str(Path(__file__).with_name(name))])


def workload(bench: Bench, name: str, made: str, scale: int = 1) -> str:
    """The file `made` of one of the workloads of workloads.py."""
    folder = bench.scratch(f"{name}-{scale}")
    bench.kept(f"{name}-{scale}.made", f"{script('workloads.py')} {folder} {name} --scale {scale}")
    return bench.scratch(f"{name}-{scale}/{made}")


def field(bench: Bench, name: str, made: str) -> str:
    """The file `made` of one of the workloads of field_workloads.py."""
    command = f"{script('field_workloads.py')} {bench.scratch('field')} --scale {bench.scale}"
    for needed in ["host", "microbes", name] if name in ("gut", "swab", "nanopore") else [name]:
        bench.kept(f"field-{needed}.made", f"{command} {needed}")
    return bench.scratch(f"field/{made}")


def metagenome(bench: Bench, name: str, copies: int = 1) -> list[str]:
    """Its one or two files, each joined to itself."""
    files = {
        mate: field(bench, name, f"{name}{mate}.fq.gz")
        for mate in ([""] if name == "nanopore" else ["_1", "_2"])
    }
    return [
        bench.kept(f"{PASSING}/{name}{mate}.fq.gz", "cat" + f" {file}" * copies)
        if copies > 1
        else file
        for mate, file in files.items()
    ]


def genome_list(bench: Bench, suffix: str, size: float = 1) -> str:
    whole = workload(bench, "genomes", f"genomes{suffix}.txt")
    return whole if size == 1 else numbered(bench, f"genomes{suffix}", whole, GENOMES * size)


def numbered(bench: Bench, name: str, paths: str, count: float) -> str:
    """A list of `count` samples, which go round and round the files listed in `paths`."""
    lines = math.ceil(count)
    program = f'{{ path[NR] = $0 }} END {{ for (n = 0; n < {lines}; n++) print n "\\t" path[n % NR + 1] }}'
    return bench.kept(f"{name}.{lines}.txt", f"awk '{program}' {paths}")


def reads(bench: Bench, size: float = 1) -> str:
    return resized(bench, "reads", workload(bench, "reads", "reads.fq"), size)


def resized(bench: Bench, name: str, whole: str, size: float) -> str:
    """Of a FASTQ file. More than one is the same file, named several times."""
    if size >= 1:
        return " ".join([whole] * round(size))
    count = round(READS * size)
    return bench.kept(f"{PASSING}/{name}.{count}.fq", f"head -n {4 * count} {whole}")


def gzip_reads(bench: Bench, size: int = 1) -> str:
    whole = workload(bench, "reads", "reads.fq.gz")
    if size == 1:
        return whole
    return bench.kept(f"{PASSING}/reads.{size}.fq.gz", "cat" + f" {whole}" * size)


def host(bench: Bench, size: float) -> str:
    """The size is in units of 100 Mb."""
    whole, length = field(bench, "host", "host.fa"), round(101_666_667 * size)
    return bench.kept(f"{PASSING}/host.{length}.fa", f"head -c {length} {whole}")


def host_list(bench: Bench) -> str:
    return bench.kept("host.kbl", f"kmer-blacklist build -q {workload(bench, 'reads', 'host.fa')}")


def catalog(bench: Bench, scale: int) -> str:
    """The sketches of 20,000 genomes, times `scale`."""
    listed = workload(bench, "catalog", "catalog.txt", scale)
    return bench.kept(f"catalog-{scale}.ddl", f"sketch -q --bare -l {listed}")


def drawn(bench: Bench, count: int, crowd: float = 0) -> str:
    command = f"{script('drawn.py')} {count} --crowd {crowd}"
    return bench.kept(f"{PASSING}/drawn-{count}-{crowd}.ddl", command)


def marker_table(bench: Bench, name: str, size: float = 1) -> str:
    whole = workload(bench, name, f"{name}.tsv")
    if size == 1:
        return whole
    rows = round(TABLE_ROWS[name] * size)
    copies, rest = divmod(rows, TABLE_ROWS[name])
    parts = [f"sed -n '2p;2q' {whole}", *[f"tail -n +3 {whole}"] * copies]
    parts.append(f"head -n {rest + 2} {whole} | tail -n +3")
    return bench.kept(f"{PASSING}/{name}.{rows}.tsv", "; ".join(parts))


def chromosome(bench: Bench, name: str) -> str:
    """A human chromosome, with our index beside it."""
    copy = bench.work / CHROMOSOMES[name].name
    source = copy if copy.exists() else CHROMOSOMES[name]
    fasta = bench.kept(f"{name}.fa", f"gzip -dc {shlex.quote(str(source))}")
    bench.kept(f"{name}.fa.fmi", f"marker-map index -q {fasta}")
    return fasta


def index_for(peer: str, fasta: str) -> None:
    made, flags = {"bwa": ("sa", "-a is"), "minibwa": ("mbw", "")}[peer]
    if shutil.which(peer):
        shell(f"test -e {fasta}.{made} || {peer} index {flags} {fasta} 2> /dev/null")


def human_reads(bench: Bench, size: float = 1) -> str:
    fasta, parts = chromosome(bench, "chrX"), [bench.scratch(f"part{n}.fq") for n in range(16)]
    simulate = " & ".join(
        Wgsim(94, 0.011, seed, READS // len(parts)).command(fasta, part)
        for seed, part in enumerate(parts, 11)
    )
    joined = " ".join(parts)
    whole = bench.kept("human.fq", f"{simulate} & wait; cat {joined}; rm {joined}")
    return resized(bench, "human", whole, size)
