"""The image that containers/build-on-stand-ins.sh has built."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from engines import REPOSITORY, Engine, Nextflow
from expected import EXAMPLES, GENOMES, RADSEQ, assert_genomes_example, assert_radseq_example


def use_image(engine: Engine, profile: str) -> None:
    """Takes the tools off the PATH, so that only the image can supply them."""
    folders = engine.environment["PATH"].split(os.pathsep)
    others = [folder for folder in folders if not shutil.which("sketch", path=folder)]
    engine.environment |= {"PATH": os.pathsep.join(others), "APPTAINER_NO_PRIVS": "1"}
    if isinstance(engine, Nextflow):
        engine.configure(profile, f"{profile}.runOptions = '--no-privs'")
    else:
        engine.flags += ["--sdm", "apptainer", f"--apptainer-args=--bind {REPOSITORY}"]


def test_genomes_in_the_image_equal_the_pipes(engine: Engine, image: Path) -> None:
    use_image(engine, "apptainer")
    engine.run(
        "genomes", GENOMES | {"container": image / "seqsluice.sif", "multiqc_container": None}
    )
    assert_genomes_example(engine)


def test_radseq_in_the_image_sees_tmpdir_and_equals_the_pipes(engine: Engine, image: Path) -> None:
    use_image(engine, "singularity")
    # Apptainer binds /tmp by itself, so this has to be elsewhere.
    with tempfile.TemporaryDirectory(dir="/opt") as spills:
        engine.environment["TMPDIR"] = spills
        settings = {"container": image / "seqsluice.sif", "multiqc_container": None}
        engine.run("radseq", RADSEQ | settings | {"table_args": '$(touch "$TMPDIR/seen")'})
        assert Path(spills, "seen").exists()
    assert_radseq_example(engine)


def test_an_unknown_user_needs_no_home_and_nothing_to_write_to(image: Path) -> None:
    pipe = "sketch --name x | ddl-search --all-pairs --unfiltered - <(echo '>y'; echo ACGT)"
    enter = """
    mount --bind -o ro "$1" "$1" && mount -t proc proc "$1/proc" && mount --rbind /dev "$1/dev" &&
        exec chroot --userspec 54321:54321 "$1" /usr/bin/env -i PATH=/usr/local/bin:/usr/bin \\
        bash -c "! touch /tmp/x 2>/dev/null && $2"
    """
    reads = (EXAMPLES / "genomes" / "alpha.fa.gz").read_bytes()
    command: list[str | Path] = [
        "unshare",
        "--mount",
        "sh",
        "-c",
        enter,
        "sh",
        image / "root",
        pipe,
    ]
    inside = subprocess.run(command, input=reads, stdout=subprocess.PIPE, check=True).stdout
    outside = subprocess.run(["bash", "-c", pipe], input=reads, stdout=subprocess.PIPE, check=True)
    assert inside == outside.stdout and inside.count(b"\n") == 2


def test_the_image_has_native_kernels_and_no_driver_or_compiler(
    image: Path, tmp_path: Path
) -> None:
    for program in (image / "root/usr/local/bin").iterdir():
        contents = program.read_bytes()
        # A fat binary starts with this number, its version and the size of its header.
        starts = [found.start() for found in re.finditer(b"\x50\xed\x55\xba\x01\0\x10\0", contents)]
        assert starts, program
        for start in starts:
            size = 16 + int.from_bytes(contents[start + 8 : start + 16], "little")
            (tmp_path / "kernels.fatbin").write_bytes(contents[start : start + size])
            listing = subprocess.check_output(["cuobjdump", "-lelf", tmp_path / "kernels.fatbin"])
            targets = {int(target) for target in re.findall(rb"sm_(\d+)", listing)}
            assert targets == {75, 80, 86, 89, 90, 100, 120}, program
    for unwanted in ("libcuda.so*", "nvcc", "cargo", "cc1"):
        assert not list((image / "root").rglob(unwanted))
