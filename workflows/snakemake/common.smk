# What both workflows share. PIPELINE says which includes it.

import json
import os
import re
import shlex
from pathlib import Path

import jsonschema
import yaml
from snakemake.exceptions import WorkflowError
from snakemake.resources import Resources


include: "../scripts/sample_sheet.py"


OWN_SETTINGS = {
    "gpu": {"type": "boolean", "default": False},
    "container": {"type": "string", "default": "seqsluice.sif"},
    "multiqc_container": {"type": "string", "default": "docker://multiqc/multiqc:v1.35"},
    "pathvars": {"type": "object"},
}
NEEDS = yaml.safe_load(Path(workflow.source_path("../resources.yml")).read_text())
REPORTER = workflow.source_path("../scripts/report.py")


def checked_settings():
    """The config, with the types and defaults of the schema that Nextflow has too."""
    schema = json.loads(Path(workflow.source_path("../../nextflow_schema.json")).read_text())
    rules = schema["$defs"]["common"]["properties"] | schema["$defs"][PIPELINE]["properties"]
    rules |= OWN_SETTINGS
    if unknown := config.keys() - rules.keys():
        raise WorkflowError(f"Unknown settings of {PIPELINE}: {', '.join(sorted(unknown))}")
    settings = {name: rule.get("default") for name, rule in rules.items()}
    for name, value in config.items():
        # --config reads True as a boolean, but true as text.
        if rules[name]["type"] == "boolean":
            value = {"true": True, "false": False}.get(value, value)
        try:
            if value is not None or rules[name]["type"] != "string":
                jsonschema.validate(value, rules[name])
        except jsonschema.ValidationError as error:
            raise WorkflowError(f"The setting {name}: {error.message}") from None
        settings[name] = value
    return settings


SETTINGS = checked_settings()
SHEET = SETTINGS["input"] or SETTINGS["samples"]

# Snakemake passes TMPDIR into a container, but not its folder.
BIND_TMPDIR = ' --bind "$TMPDIR"'
if BIND_TMPDIR not in (workflow.deployment_settings.apptainer_args or ""):
    workflow.deployment_settings.apptainer_args += BIND_TMPDIR


def load_sheet(batch_size):
    """What sample_sheet.py finds, with samples and batches by id, and paths from the sheet's folder."""
    if "://" in SHEET:
        raise WorkflowError("The sample sheet has to be a local file. Its rows may name remote ones")
    try:
        sheet = read_sheet(Path(SHEET), PIPELINE, batch_size)
    except (SheetError, OSError) as error:
        raise WorkflowError(str(error)) from None
    samples = {sample["id"]: sample for sample in sheet["samples"]}
    for sample in samples.values():
        sample["runs"] = [[located(cell, Path(SHEET).parent) for cell in run] for run in sample["runs"]]
    batches = {batch["id"]: [samples[id] for id in batch["samples"]] for batch in sheet["batches"]}
    return samples, batches, sheet["has_strata"]


def located(path, folder=Path()):
    if re.search(r"\{.*\}|<\w+>", path if "://" in path else str(folder / path)):
        raise WorkflowError(f"Snakemake would take part of {folder / path} for a wildcard or a path variable")
    return storage(path) if "://" in path else str(folder / path)


def optional(name):
    return located(SETTINGS[name]) if SETTINGS[name] else []


def text(value):
    """A parameter that stays as it is, even if it looks like a wildcard."""
    return lambda wildcards: value


def option(flag, value):
    """The flag with its value, or nothing for an optional input that was left empty."""
    return f"{flag}={shlex.quote(str(value))}" if value else ""


def file_options(*names):
    """The flags of the inputs that have these names."""
    return lambda wildcards, input: " ".join(option(f"--{name}", input.get(name)) for name in names)


def named(names, files):
    """The files as a list with names, quoted as in CSV."""
    cells = [str(cell).replace('"', '""') for pair in zip(names, files, strict=True) for cell in pair]
    return f"""--list <(printf '"%s"\\t"%s"\\n' {shlex.join(cells)})"""


def running(wildcards, threads, resources):
    """The flags of every tool. A job that was given no GPU keeps off any that it can see."""
    return f"--threads {threads} --backend {'auto' if resources.get('gpu') else 'cpu'}"


def memory_flag(extra):
    """Three quarters of the job's memory, which leaves room for the threads' buffers."""
    return lambda wildcards, resources: "" if "--memory" in extra else f"--memory {resources.mem_mb * 3 // 4}M"


def gigabytes(files):
    """A file that is remote, or not yet made, counts as large."""
    total = 0
    for file in [files] if isinstance(files, str) else files:
        size = os.path.getsize(file) / 1e9 if os.path.exists(file) else 16
        total += size * (4 if re.search(r"\.(b?gz|zst|u?bam)$", file) else 1)
    return total


def threads_of(step):
    return lambda wildcards, input: min(1 + int(4 * gigabytes(input)), NEEDS[step]["threads"])


def needs(step, *held):
    """The resources of ../resources.yml. Of the inputs named in `held`, the first that is given counts."""
    own = NEEDS[step]

    def mem_mb(wildcards, input, attempt):
        size = gigabytes(next(filter(None, map(input.get, held)), []))
        memory = own["memory"] + own.get("per_held", 0) * size
        return 1000 * round(min(memory, own.get("max_memory", memory))) * attempt

    def runtime(wildcards, input, attempt):
        return 60 * min(1 + int(gigabytes(input) / 4), 8) * attempt

    def gpu(wildcards, input):
        return int(gigabytes(input) >= SETTINGS["gpu_min_gb"])

    def with_gpu(value, resource):
        """The resource is `value` for a job with a GPU, and the site's default for the others."""
        default = Resources.from_mapping(workflow.resource_settings.default_resources or {}).get(resource)
        return lambda wildcards, input, **others: (
            value if gpu(wildcards, input) else default.evaluate(wildcards, input=input, **others).value
        )

    resources = {"mem_mb": mem_mb, "runtime": runtime}
    if SETTINGS["gpu"] and own.get("gpu"):
        resources["gpu"] = gpu
        for name, resource in (("gpu_type", "gpu_model"), ("gpu_queue", "slurm_partition")):
            if SETTINGS[name]:
                resources[resource] = with_gpu(SETTINGS[name], resource)
    return resources


wildcard_constraints:
    batch=r"[\w.-]+\.batch",
