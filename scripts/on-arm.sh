#!/usr/bin/env bash
# Runs a command in which cargo builds for 64-bit Arm Linux, and qemu is a Graviton 2 with pages of 64 kB.
#
#   scripts/on-arm.sh cargo test --lib sequence::
#
# Needs Rust's library for that target, and Debian's qemu-user, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross.
set -euo pipefail

export CARGO_BUILD_TARGET=aarch64-unknown-linux-gnu
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=qemu-aarch64
export QEMU_CPU=neoverse-n1 QEMU_PAGESIZE=65536 QEMU_LD_PREFIX=/usr/aarch64-linux-gnu
exec "${@:?usage: $0 COMMAND...}"
