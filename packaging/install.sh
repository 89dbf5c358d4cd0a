#!/usr/bin/env bash
# Builds the programs into PREFIX/bin, with man pages, shell completions and licences in
# PREFIX/share. Further arguments go to `cargo install`.
#
#   packaging/install.sh PREFIX [--features native-kernels]
set -euo pipefail
shopt -s nullglob

prefix=$(realpath -m "${1:?usage: $0 PREFIX [CARGO_ARGUMENT...]}")
shift
cd "$(dirname "$0")/.."

CARGO_PROFILE_RELEASE_STRIP=symbols cargo install --locked --no-track --force --path . --root "$prefix" "$@"
for source in src/bin/*.rs; do
    "$prefix/bin/$(basename "$source" .rs)" --write-manual "$prefix/share"
done

# The programs are linked statically with their crates, whose notices have to travel with them.
licences=$prefix/share/licenses/seqsluice
install -D -m 644 -t "$licences" LICENSE-*
cargo metadata --locked --format-version 1 --filter-platform "$(rustc --print host-tuple)" |
    grep -oP '"manifest_path":"\K[^"]+(?=/Cargo.toml")' | grep -vxF "$(pwd -P)" | sort |
    while read -r crate; do
        find "$crate" -maxdepth 3 -type f -iregex '.*/\(licen[sc]e\|copying\|notice\)[^/]*' | sort |
            while read -r notice; do
                printf '\n==== %s ====\n\n' "${notice#"${crate%/*}/"}"
                cat "$notice"
            done
    done >"$licences/THIRD-PARTY"
