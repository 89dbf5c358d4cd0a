#!/usr/bin/env bash
# Builds for 64-bit Arm Linux, and fails unless the main jobs write the same bytes there as the programs
# in FOLDER do here. Then has the compiler check the code for macOS. A warning is an error.
#
#   scripts/check-ports.sh FOLDER
#
# Needs what scripts/on-arm.sh does, and Rust's library for aarch64-apple-darwin.
set -euo pipefail

native=$(realpath "${1:?usage: $0 FOLDER}")
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-target}/ports")
export CARGO_TARGET_DIR CARGO_PROFILE_DEV_OPT_LEVEL=0 CARGO_PROFILE_DEV_DEBUG=0 CARGO_INCREMENTAL=0
# Clippy lints while it compiles, which spares a pass over the dependencies.
export RUSTC_WORKSPACE_WRAPPER=clippy-driver CLIPPY_ARGS=-Dwarnings

scripts/on-arm.sh cargo build --locked
mkdir "$scratch/bin"
for name in $(basename -s .rs src/bin/*.rs); do
    printf '#!/bin/bash\nexec qemu-aarch64 -0 %s %q "$@"\n' "$name" \
        "$CARGO_TARGET_DIR/aarch64-unknown-linux-gnu/debug/$name" >"$scratch/bin/$name"
    chmod +x "$scratch/bin/$name"
done
PATH=$native:$PATH packaging/main-jobs.sh examples "$scratch/native"
PATH=$scratch/bin:$PATH scripts/on-arm.sh packaging/main-jobs.sh examples "$scratch/arm"
diff --recursive "$scratch/native" "$scratch/arm"

# The two C libraries need Apple's headers. Cargo skips a build script whose outcome it is given.
mac=aarch64-apple-darwin
cargo check --locked --target $mac "--config=target.$mac."{zstd,libdeflate}".rustc-link-lib=[]"
echo "Arm Linux writes the same bytes, and the code compiles for macOS."
