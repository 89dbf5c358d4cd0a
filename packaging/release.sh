#!/usr/bin/env bash
# Makes FOLDER/seqsluice-VERSION-ARCH-linux.tar.gz and its checksum. The programs are built with
# native kernels, unless PREFIX names a folder that packaging/install.sh has filled.
#
#   packaging/release.sh FOLDER [PREFIX]
set -euo pipefail

folder=$(realpath -m "${1:?usage: $0 FOLDER [PREFIX]}")
repository=$(realpath "$(dirname "$0")/..")
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

if [[ -n ${2:-} ]]; then
    cp -R "$2/." "$stage"
else
    "$repository/packaging/install.sh" "$stage" --features native-kernels
fi
git -C "$repository" archive --prefix share/doc/seqsluice/ HEAD \
    README.md CHANGELOG.md 'LICENSE-*' docs examples main.nf 'nextflow*' workflows | tar -x -C "$stage"

version=$("$stage/bin/sketch" --version)
name=seqsluice-${version#* }-$(uname -m)-linux
mkdir -p "$folder"
cd "$folder"
# With fixed dates, owners and order, the same programs give the same archive.
tar -C "$stage" --transform "s,^,$name/,S" --sort name --owner 0 --group 0 --numeric-owner \
    --mode u=rwX,go=rX --mtime "@$(git -C "$repository" log -1 --format=%ct)" \
    -czf "$name.tar.gz" bin share
sha256sum "$name.tar.gz" | tee "$name.tar.gz.sha256"
