"""What tasks ask of a site's scheduler and container engine. Scripts stand in for those."""

import re
from pathlib import Path

import pytest
from engines import REPOSITORY, WORKFLOWS, Nextflow, Snakemake, write_sheet

GPU_STEPS = {"SEARCH", "DDLCLUSTER", "TREE"}
# Runs the task outside any container, and notes the engine's flags as the shell has expanded them.
CONTAINER_ENGINE = """
[[ $1 == run ]] || exit 0
echo "$@" >.container
until [[ $1 == bash ]]; do shift || exit; done
exec "$@"
"""
SITE = """
params.project = 'none'
params.site_contact = 'helpdesk'
executor.pollInterval = '100ms'
process {
    queue = { task.time > 1.min ? 'normal' : 'short' }
    clusterOptions = { "--account=${params.project}" }
    withLabel: process_medium { time = 3.h }
    withName: TREE { clusterOptions = '--account=other' }
}
"""


def on_slurm(folder: Path, site: str) -> Nextflow:
    engine = Nextflow(folder, flags=["-stub"])
    engine.stand_in("sbatch", 'bash "${@: -1}" &>.command.log; echo "Submitted batch job $$"')
    engine.stand_in("squeue", "")
    engine.configure("slurm,gpu", site)
    return engine


def requests(engine: Nextflow) -> dict[str, str]:
    scripts = engine.scripts(".command.run")
    return {
        step: " ".join(re.findall("^#SBATCH (.*)", text, re.MULTILINE))
        for step, text in scripts.items()
    }


def test_a_sites_options_and_parameters_stand_beside_the_gpu(tmp_path: Path) -> None:
    engine = on_slurm(tmp_path, SITE)
    engine.flags += ["--project", "fish"]
    settings = {"input": WORKFLOWS / "examples/genomes.csv", "gpu_min_gb": 0}
    engine.run("genomes", settings | {"gpu_type": "a100", "gpu_queue": "cards"})
    asked = requests(engine)
    assert "--account=other" in asked.pop("TREE")
    assert {"SEARCH", "SKETCH_READS"} <= asked.keys() and "GATHER_HITS" not in asked
    for step, request in asked.items():
        assert "--account=fish" in request
        assert ("-t 03:00:00" in request) == (step not in ("SAMPLE_SHEET", "MULTIQC"))
        assert ("--gres=gpu:a100:1" in request) == (step in GPU_STEPS), step
        assert ("-p cards" if step in GPU_STEPS else "-p normal") in request


def test_a_task_whose_request_for_a_gpu_was_replaced_keeps_off_the_gpu(tmp_path: Path) -> None:
    engine = on_slurm(tmp_path, SITE)
    engine.flags.remove("-stub")
    run = engine.run("genomes", {"input": WORKFLOWS / "examples/genomes.csv", "gpu_min_gb": 0})
    commands = engine.scripts(".command.sh")
    assert {step for step, text in commands.items() if "--backend auto" in text} == GPU_STEPS - {
        "TREE"
    }
    assert "TREE uses no GPU" in run.output


def sheet_of_sparse_files(folder: Path, gigabytes: int) -> dict[str, object]:
    for name in ("reads.fq", "references.ddl"):
        with (folder / name).open("wb") as file:
            file.truncate(gigabytes * 10**9)
    sheet = write_sheet(folder / "sheet.csv", [["sample", "fastq_1"], ["a", "reads.fq"]])
    return {"input": sheet, "references": folder / "references.ddl"}


@pytest.mark.parametrize(("gigabytes", "threads", "memory"), [(0, 1, 4), (5, 8, 19)])
def test_requests_follow_the_size_of_the_input(
    tmp_path: Path, gigabytes: int, threads: int, memory: int
) -> None:
    settings = sheet_of_sparse_files(tmp_path, gigabytes)
    engine = on_slurm(tmp_path, SITE)
    engine.run("genomes", settings)
    search = requests(engine)["SEARCH"]
    assert f"--mem {memory * 1024}M" in search and ("--gres" in search) == (gigabytes > 0)
    assert re.findall(r"-c (\d+)", search) == ([str(threads)] if threads > 1 else [])

    # Snakemake settles a job's requests once its inputs are there, so the sketches are made up.
    engine = Snakemake(tmp_path, flags=["--dry-run", "--cores=16", "--until=search"])
    engine.flags += ["--default-resources", "slurm_partition=normal"]
    (engine.results / "sketches.ddl").write_text("")
    engine.flags += ["--allowed-rules", "search", "--", "results/parts/1.shard.tsv"]
    output = engine.run(
        "genomes", settings | {"gpu": True, "gpu_queue": "cards", "gpu_type": "a100"}
    ).output
    assert f"mem_mb={memory * 1000}," in output and f"gpu={int(gigabytes > 0)}" in output
    assert ("gpu_model=a100" in output) == (gigabytes > 0)
    assert f"slurm_partition={'cards' if gigabytes else 'normal'}" in output
    assert re.findall(r"threads: (\d+)", output) == ([str(threads)] if threads > 1 else [])


@pytest.mark.parametrize(
    ("program", "flag"), [("docker", "--gpus device="), ("podman", "--device nvidia.com/gpu=")]
)
def test_containers_take_turns_among_the_gpus(tmp_path: Path, program: str, flag: str) -> None:
    engine = Nextflow(tmp_path, flags=["-stub"])
    engine.stand_in(program, CONTAINER_ENGINE)
    engine.stand_in("nvidia-smi", "echo GPU-a; echo GPU-b")
    site = f"{program}.registry = 'quay.io'\nprocess.containerOptions = '--volume /site:/site'"
    engine.configure(f"test,{program},gpu", site)
    engine.run("genomes", {"gpu_min_gb": 0})

    calls = engine.scripts(".container")
    assert {step for step, call in calls.items() if flag in call} == GPU_STEPS | {
        "KMERBLACKLIST_FILTER"
    }
    assert all("--volume /site:/site" in call and "--nv" not in call for call in calls.values())
    assert " docker.io/library/seqsluice:" in calls["SEARCH"]
    assert " docker.io/multiqc/multiqc:" in calls["MULTIQC"]
    shards = [path.with_name(".container") for path in tmp_path.glob("work/*/*/*.shard.tsv")]
    cards = [re.findall(f"{flag}(\\S+)", path.read_text()) for path in shards]
    assert sorted(cards) == [["GPU-a"], ["GPU-b"]]


def test_only_apptainer_on_a_sites_own_machines_gets_nv(tmp_path: Path) -> None:
    # The cloud executors are plugins, so this asks the config what it would give their tasks.
    (tmp_path / "main.nf").write_text("""
    def labelled = nextflow.Global.session.config.process['withLabel:seqsluice']
    for (executor in ['slurm', 'awsbatch', 'azurebatch', 'google-batch', 'k8s']) {
        def task = new nextflow.processor.TaskConfig(labelled + [executor: executor, accelerator: 1, process: 'A', index: 1])
        task.setContext([task: task, workflow: workflow])
        println "$executor: $task.containerOptions"
    }
    """)
    engine = Nextflow(tmp_path)
    engine.environment["NXF_SYNTAX_PARSER"] = "v1"
    flags = ["-c", REPOSITORY / "nextflow.config", "-profile", "apptainer,gpu"]
    said = engine.call("nextflow", "-quiet", "run", "main.nf", *flags).stdout
    slurm, *clouds = said.strip().splitlines()
    assert "--nv" in slurm and [line.split()[1] for line in clouds] == ["null"] * 4, said
