SAMPLES = load_samples()
GENOMES = [sample for sample in SAMPLES.values() if sample["kind"] == "fasta"]
READS = [sample["id"] for sample in SAMPLES.values() if sample["kind"] == "fastq"]
SKETCHED_READS, SCREENED_READS = ([], READS) if config["screen"] else (READS, [])
BATCHES = {
    str(number): GENOMES[start : start + config["batch_size"]]
    for number, start in enumerate(range(0, len(GENOMES), config["batch_size"]), 1)
}
SHARDS = range(1, config["shards"] + 1) if GENOMES or SKETCHED_READS else []
if SCREENED_READS and not GENOMES and not config["references"]:
    raise WorkflowError("screen needs references, or genomes in the sample sheet")

BUILDS_HOST = bool(READS and config["host"] and not config["host"].endswith(".kbl"))
HOST = "<results>/host.kbl" if BUILDS_HOST else optional("host")

RESULTS = ["<results>/sketches.ddl", "<results>/hits.tsv"] if SHARDS else []
RESULTS += [f"<results>/screen/{sample}.tsv" for sample in SCREENED_READS]
METRICS = ["<results>/metrics/host.metrics.json"] if BUILDS_HOST else []
METRICS += [f"<results>/metrics/batch_{number}.metrics.json" for number in BATCHES]
METRICS += [f"<results>/metrics/shard_{number}.metrics.json" for number in SHARDS]
METRICS += [f"<results>/metrics/sketch/{sample}" for sample in SKETCHED_READS]
METRICS += [f"<results>/metrics/screen/{sample}" for sample in SCREENED_READS]


wildcard_constraints:
    number=r"\d+",


def files_of_batch(wildcards):
    return [file for genome in BATCHES[wildcards.number] for (file,) in genome["runs"]]


def names_of_batch(wildcards):
    return [genome["name"] for genome in BATCHES[wildcards.number] for _ in genome["runs"]]


def files_of_sample(wildcards):
    return [file for run in SAMPLES[wildcards.sample]["runs"] for file in run]


def host_free(wildcards, input, output, threads, resources):
    """The start of a pipe that filters each run in turn, or nothing if there is no host."""
    if not input.host:
        return ""
    files = iter(input.reads)
    filters = []
    for number, run in enumerate(SAMPLES[wildcards.sample]["runs"], 1):
        mates = " -2 ".join(shlex.quote(next(files)) for _ in run)
        metrics = f"{output.metrics}/{wildcards.sample}.filter_{number}.metrics.json"
        filters.append(
            f"kmer-blacklist filter -b {shlex.quote(input.host)} {mates} {config['filter_args']}"
            f" {running(wildcards, threads, resources)} {option('--metrics', metrics)}"
        )
    return f"({' && '.join(filters)}) |"
