#!/usr/bin/env bash
# Runs every test of a folder made by scripts/bundle.sh, those that need a GPU included, and then
# the kernels' tests under each tool of compute-sanitizer.
#
#   [SEQSLUICE_DATA=FOLDER] scripts/gpu-tests.sh FOLDER
set -euo pipefail

bundle=$(realpath "${1:?usage: $0 FOLDER}")
export SEQSLUICE_BIN=$bundle/bin

skipped=()
if [[ -z ${SEQSLUICE_DATA:-} ]]; then
    echo "SEQSLUICE_DATA is not set: leaving out the conformance tests" >&2
    skipped=(--skip conformance)
fi
"$bundle/unit-tests" --include-ignored --quiet
"$bundle/program-tests" --include-ignored --quiet "${skipped[@]}"

logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT
declare -A jobs
for tool in memcheck racecheck initcheck synccheck; do
    compute-sanitizer --tool "$tool" --error-exitcode 1 \
        "$bundle/unit-tests" --ignored --quiet --test-threads 1 --skip pipeline --skip batches \
        >"$logs/$tool" 2>&1 &
    jobs[$tool]=$!
done
status=0
for tool in "${!jobs[@]}"; do
    echo "compute-sanitizer --tool $tool"
    wait "${jobs[$tool]}" || status=1
    tail -n 30 "$logs/$tool"
done
exit "$status"
