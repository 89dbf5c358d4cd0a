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
"$bundle/program-tests" --include-ignored --quiet "${skipped[@]}"

sanitize() {
    echo "compute-sanitizer --tool $1"
    compute-sanitizer --tool "$1" --error-exitcode 1 \
        "$bundle/unit-tests" --ignored --quiet --test-threads 1 "${@:2}"
}
sanitize memcheck small_cases large_cases overflows
# These three are too slow for the large cases.
sanitize initcheck small_cases
sanitize synccheck small_cases
sanitize racecheck small_cases
