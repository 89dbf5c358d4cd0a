# shellcheck shell=bash
# Installs what the checks need and is missing, and puts it on the PATH. Source it, as root on
# Debian, in the root of the repository. Needs cargo, python3 and micromamba.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/seqsluice-ci

# Runs the command unless it has succeeded before with the same `key`.
once() {
    local name=$1 key=$2
    shift 2
    [[ -f $tools/$name/.installed && $(<"$tools/$name/.installed") == "$key" ]] && return
    "$@" || return
    echo "$key" >"$tools/$name/.installed"
}

conda_install() {
    once "$1" "${*:2}" micromamba create --yes --quiet --prefix "$tools/$1" --channel conda-forge "${@:2}"
}

install_python() {
    python3 -m venv "$tools/python" &&
        "$tools/python/bin/pip" install --quiet --disable-pip-version-check --requirement .ci/requirements.txt
}

install_nextflow() {
    rm -rf "$tools/nextflow" &&
        install -D -t "$tools/nextflow" .ci/nextflow/* &&
        mvn --batch-mode --quiet --file "$tools/nextflow/pom.xml" dependency:copy-dependencies -DoutputDirectory=jars
}

apt_install() {
    DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet=2 --no-install-recommends \
        --option DPkg::Lock::Timeout=600 "$@"
}

# A source that is not Debian's may be out of reach. If Debian's is, the next step says so.
apt-get update --quiet=2 || true
apt_install --no-upgrade buildah g++ isal libdeflate-tools mmdebstrap pigz procps tabix \
    gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
command -v mvn >/dev/null || apt_install maven

conda_install cuda cuda-nvcc-tools cuda-nvcc-impl cuda-version=12.0
conda_install cuda-native cuda-nvcc-tools cuda-nvcc-impl cuda-cuobjdump cuda-version=12.9
conda_install cross rust=1.94 rust-std-aarch64-unknown-linux-gnu rust-std-aarch64-apple-darwin
conda_install lint actionlint shellcheck
conda_install apptainer apptainer=1.4.5
once python "$(<.ci/requirements.txt)" install_python
once nextflow "$(cat .ci/nextflow/*)" install_nextflow

PATH=$tools/python/bin:$tools/nextflow:$PATH:$tools/lint/bin:$tools/apptainer/bin:$tools/cuda-native/bin
