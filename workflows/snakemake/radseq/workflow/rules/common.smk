SAMPLES = load_samples("group").values()
MATES = 1 if config["mates"] == "first" else 2
READS = [
    (sample["name"], file) for sample in SAMPLES for run in sample["runs"] for file in run[:MATES]
]
POPMAPS = {
    "popmap": popmap_text({sample["name"]: sample["group"] for sample in SAMPLES}),
    "strata": popmap_text({sample["name"]: sample["stratum"] for sample in SAMPLES}),
}
STRATA = "<results>/strata.tsv" if POPMAPS["strata"] else []

BUILDS_INDEX = bool(config["genome"] and not config["genome"].endswith(".fmi"))
INDEX = "<results>/genome.fmi" if BUILDS_INDEX else optional("genome")

DEPTH = f"--min-depth {config['min_depth']}"
COMPARISON = f"{DEPTH} {option('--groups', config['groups'])}"
TEST = f"{COMPARISON} --correction {config['correction']} {config['test_args']}"

RESULTS = ["freq.tsv", "distrib.tsv", "signif.markers.tsv", "triage.tsv"]
RESULTS = [f"<results>/{name}" for name in RESULTS + ["map.tsv"] * bool(INDEX)]
STEPS = ["markers", "depth", "freq", "distrib", "signif", "triage", "pca"]
STEPS += ["genome"] * BUILDS_INDEX + ["map"] * bool(INDEX)
METRICS = [f"<results>/metrics/{step}.metrics.json" for step in STEPS]


def text(value):
    """A parameter that stays as it is, even if it looks like a wildcard."""
    return lambda wildcards: value
