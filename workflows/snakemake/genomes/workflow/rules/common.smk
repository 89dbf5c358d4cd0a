SAMPLES, BATCHES, _ = load_sheet(SETTINGS["batch_size"])
GENOMES = [sample for batch in BATCHES.values() for sample in batch]
READS = [id for id, sample in SAMPLES.items() if sample["kind"] == "fastq"]
PROFILED = READS if SETTINGS["metagenomes"] or SETTINGS["taxonomy"] else []
SCREENED = READS if SETTINGS["screen"] else []
SKETCHED = [] if PROFILED or SCREENED or SETTINGS["clean_only"] else READS
SHARDS = range(1, SETTINGS["shards"] + 1) if GENOMES or SKETCHED else []
if (PROFILED or SCREENED) and not GENOMES and not SETTINGS["references"]:
    raise WorkflowError("Profiles and screens need references, or genomes in the sample sheet")
if SETTINGS["clean_only"] and not SETTINGS["host"]:
    raise WorkflowError("clean_only needs a host")

CLEANED = READS if SETTINGS["host"] else []
BUILDS_HOST = bool(CLEANED and not SETTINGS["host"].endswith(".kbl"))
HOST = "<results>/host.kbl" if BUILDS_HOST else optional("host")
BATCH_SKETCHES = [f"<results>/parts/{batch}.ddl" for batch in BATCHES]
SOUGHT = optional("references") or "<results>/sketches.ddl"
IS_CLUSTERING = GENOMES and SETTINGS["clusters"] and "--bare" not in SETTINGS["sketch_args"].split()
HAS_TREE = 3 <= len(GENOMES) + len(SKETCHED) <= SETTINGS["max_tree"]
PROFILE_SUFFIX = "txt" if re.search(r"--format[ =]+(?!tsv)\w", SETTINGS["profile_args"]) else "tsv"


def format_of(run):
    return "fasta" if re.search(r"\.f(a|asta|na|as)(\.\w+)?$", run[0], re.IGNORECASE) else "fastq"


def files_of(id):
    """The files of a sample, or their clean copies."""
    runs = SAMPLES[id]["runs"]
    if id not in CLEANED:
        return [file for run in runs for file in run]
    return [
        f"<results>/clean/{id}/{id}.run{number}{mate}.{format_of(run)}.gz"
        for number, run in enumerate(runs, 1)
        for mate in (["_1", "_2"] if len(run) == 2 else [""])
    ]


def files_of_run(wildcards):
    return SAMPLES[wildcards.sample]["runs"][int(wildcards.number) - 1]


def names_of(samples):
    return [sample["name"] for sample in samples for run in sample["runs"] for _ in run]


STEPS = ["host"] * BUILDS_HOST + list(BATCHES) + [f"{number}.shard" for number in SHARDS]
STEPS += [
    f"{format_of(run)}_{len(run)}/{id}.run{number}"
    for id in CLEANED
    for number, run in enumerate(SAMPLES[id]["runs"], 1)
]
STEPS += [f"{id}.sketch" for id in SKETCHED] + [f"{id}.screen" for id in SCREENED]
STEPS += [f"{id}.profile" for id in PROFILED] + ["clusters"] * bool(IS_CLUSTERING) + ["tree"] * HAS_TREE

REPORTED = {}
if SHARDS:
    REPORTED["hits" if SETTINGS["references"] else "pairs"] = "<results>/hits.tsv"
if IS_CLUSTERING:
    REPORTED["clusters"] = "<results>/clusters.tsv"
if PROFILED and PROFILE_SUFFIX == "tsv":
    REPORTED["profiles"] = "<results>/profiles.tsv"

RESULTS = [file for id in CLEANED for file in files_of(id)] + list(REPORTED.values())
RESULTS += ["<results>/sketches.ddl"] * bool(SHARDS) + ["<results>/tree.nwk"] * HAS_TREE
RESULTS += ["<results>/representatives.ddl"] * bool(IS_CLUSTERING)
RESULTS += [f"<results>/profiles/{id}.{PROFILE_SUFFIX}" for id in PROFILED]
RESULTS += [f"<results>/screen/{id}.tsv" for id in SCREENED]


wildcard_constraints:
    format="fast[aq]",
    number=r"\d+",
    sample=r"[\w.-]+",
