#!/usr/bin/env bash
# Runs every test of a folder made by scripts/bundle.sh, those that need a GPU included, and then
# the kernels' tests under each tool of compute-sanitizer.
#
#   [SEQSLUICE_DATA=FOLDER] scripts/gpu-tests.sh FOLDER
set -euo pipefail

bundle=$(realpath "${1:?usage: $0 FOLDER}")
export SEQSLUICE_BIN=$bundle/bin
[[ -z ${SEQSLUICE_DATA:-} ]] || SEQSLUICE_DATA=$(realpath "$SEQSLUICE_DATA")
cd "$(dirname "$0")/.."

skipped=()
if [[ -z ${SEQSLUICE_DATA:-} ]]; then
    echo "SEQSLUICE_DATA is not set: leaving out the conformance tests" >&2
    skipped=(--skip conformance)
fi
"$bundle/unit-tests" --include-ignored --quiet
"$bundle/parser-tests" --include-ignored --quiet
"$bundle/thread-tests" --quiet
"$bundle/program-tests" --include-ignored --quiet --skip crowded_gpu "${skipped[@]}"
# These fill the GPU, which would fail any test beside them.
"$bundle/program-tests" --include-ignored --quiet --test-threads 1 crowded_gpu

sanitize() {
    echo "compute-sanitizer --tool $1 $2"
    compute-sanitizer --tool "$1" --error-exitcode 1 \
        "$bundle/$2-tests" --ignored --quiet --test-threads 1 "${@:3}"
}
sanitize memcheck unit small_cases large_cases overflows
sanitize memcheck parser forged
# These three are too slow for the large cases.
sanitize initcheck unit small_cases
sanitize synccheck unit small_cases
sanitize racecheck unit small_cases
