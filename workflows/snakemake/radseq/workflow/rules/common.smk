SAMPLES, BATCHES, HAS_STRATA = load_sheet(SETTINGS["batch_individuals"])
MATES = 1 if SETTINGS["mates"] == "first" else 2
# For each batch, the names and files of the mates that are to be counted.
READS = {
    id: [(sample["name"], file) for sample in batch for run in sample["runs"] for file in run[:MATES]]
    for id, batch in BATCHES.items()
}
# The tools read the sheet's groups and strata themselves.
POPMAP = located(SHEET)
STRATA = POPMAP if HAS_STRATA else []

BUILDS_INDEX = bool(SETTINGS["genome"] and not SETTINGS["genome"].endswith(".fmi"))
INDEX = "<results>/genome.fmi" if BUILDS_INDEX else optional("genome")
PCA = "pca" if len(SAMPLES) < 1000 else "large_pca"

DEPTH = f"--min-depth {SETTINGS['min_depth']}"
COMPARISON = f"{DEPTH} {option('--groups', SETTINGS['groups'])}"
TEST = f"{COMPARISON} --correction {SETTINGS['correction']} {SETTINGS['test_args']}"

STEPS = ["markers", "depth", "freq", "distrib", "signif", "triage", "pca"]
STEPS += ["genome"] * BUILDS_INDEX + ["map"] * bool(INDEX)
REPORTED = {"depth": "<results>/depth.tsv", "pca": "<results>/pca.components.tsv"}
if INDEX:
    REPORTED["regions"] = "<results>/map.regions.bed"
RESULTS = ["markers.tsv.gz", "freq.tsv", "distrib.tsv", "signif.markers.tsv", "triage.tsv"]
RESULTS = [f"<results>/{name}" for name in RESULTS + ["map.tsv"] * bool(INDEX)]
