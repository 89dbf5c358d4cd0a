#!/usr/bin/env bash
# Builds the Dockerfile and the Apptainer definition with no registry and no Docker engine, on bases
# made from this machine's Debian release, its Rust, and the CUDA toolkit in CUDA_FOLDER. Writes
# FOLDER/seqsluice.sif, and the image's files in FOLDER/root. Further arguments go to buildah.
#
#   containers/build-on-stand-ins.sh FOLDER CUDA_FOLDER [BUILDAH_ARGUMENT...]
#
# Needs root, mmdebstrap, buildah and apptainer.
set -euo pipefail

# In a mount namespace of its own, a failed step can leave nothing mounted.
if [[ -z ${SEQSLUICE_UNSHARED:-} ]]; then
    scratch=$(mktemp -d)
    trap 'rm -rf --one-file-system "$scratch"' EXIT
    SEQSLUICE_UNSHARED=$scratch unshare --mount "$0" "$@"
    exit
fi
scratch=$SEQSLUICE_UNSHARED
folder=$(realpath -m "${1:?usage: $0 FOLDER CUDA_FOLDER [BUILDAH_ARGUMENT...]}")
cuda=$(realpath "${2:?usage: $0 FOLDER CUDA_FOLDER [BUILDAH_ARGUMENT...]}")
shift 2
cd "$(dirname "$0")/.."

export BUILDAH_ISOLATION=chroot CONTAINERS_STORAGE_CONF=$scratch/storage.conf TMPDIR=$scratch
export APPTAINER_CACHEDIR=$scratch/apptainer
printf '[storage]\ndriver = "vfs"\ngraphroot = "%s/graph"\nrunroot = "%s/run"\n' \
    "$scratch" "$scratch" >"$CONTAINERS_STORAGE_CONF"

make_debian_base() {
    local release mirror base
    release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    # shellcheck disable=SC2016 # The format is apt's, not the shell's.
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Codename: $release" | sed -n 1p)
    apt-config dump Acquire::Check-Date Acquire::Check-Valid-Until >"$scratch/apt.conf"
    mmdebstrap --quiet --variant apt --mode root --aptopt "$scratch/apt.conf" \
        --dpkgopt 'path-exclude=/usr/share/locale/*' --dpkgopt 'path-exclude=/usr/share/man/*' \
        "$release" "$scratch/debian.tar" "${mirror:?apt has no Debian source; run apt-get update}"
    base=$(buildah from scratch)
    buildah add --quiet "$base" "$scratch/debian.tar" /
    buildah config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$base"
    buildah commit --quiet --rm "$base" localhost/debian-stand-in
}

make_rust_base() {
    local base root toolchain=/usr/local/rustup/toolchains/stand-in
    base=$(buildah from scratch)
    root=$(buildah mount "$base")
    mkdir -p "$root$toolchain/bin" "$root/usr/local/cargo/bin"
    cp -a "$(rustc --print sysroot)/lib" "$root$toolchain"
    cp -a "$(rustc --print sysroot)"/bin/{cargo,rustc} "$root$toolchain/bin"
    ln -s "$toolchain"/bin/{cargo,rustc} "$root/usr/local/cargo/bin"
    buildah commit --quiet --rm "$base" localhost/rust-stand-in
}

make_debian_base
make_rust_base
# The build then needs none of this machine's settings for reaching the crates.
cargo vendor --quiet --locked --versioned-dirs --respect-source-config "$scratch/cargo/vendor"
printf '[source]\ncrates-io.replace-with = "vendor"\nvendor.directory = "/.cargo/vendor"\n' \
    >"$scratch/cargo/config.toml"

buildah build --pull-never --format docker --file containers/Dockerfile --tag localhost/seqsluice \
    --build-arg RUST_BASE=localhost/rust-stand-in \
    --build-arg BUILD_BASE=localhost/debian-stand-in \
    --build-arg RUN_BASE=localhost/debian-stand-in \
    --volume "$cuda:/usr/local/cuda:ro" --volume "$scratch/cargo:/.cargo:ro" "$@" .

rm -rf --one-file-system "${folder:?}/root"
mkdir -p "$folder"
cp -a "$(buildah mount "$(buildah from --pull-never localhost/seqsluice)")" "$folder/root"
buildah push --quiet localhost/seqsluice "docker-archive:$scratch/image.tar"
# --no-privs, which a build does not take, lets the test run where root lacks some capabilities.
apptainer --quiet build --force --notest --build-arg BOOTSTRAP=docker-archive \
    --build-arg "IMAGE=$scratch/image.tar" "$folder/seqsluice.sif" containers/seqsluice.def
apptainer test --no-privs "$folder/seqsluice.sif"
