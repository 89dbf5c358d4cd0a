#!/usr/bin/env bash
# Compiles kernels/*/*.cu to kernels/ptx/. With --check, only says whether those are up to date.
#
# NVCC names the compiler, which has to be 12.0: a driver refuses PTX newer than itself.
set -euo pipefail
cd "$(dirname "$0")/.."

nvcc=${NVCC:-nvcc}
if [[ $("$nvcc" --version) != *"release 12.0,"* ]]; then
    echo "$nvcc is not nvcc 12.0; see docs/contributing.md" >&2
    exit 1
fi

fresh=$(mktemp -d)
trap 'rm -rf "$fresh"' EXIT
for source in kernels/*/*.cu; do
    {
        echo "// Generated from $source by scripts/build-ptx.sh. Do not edit."
        "$nvcc" -ptx -std=c++17 -arch=compute_75 --Werror all-warnings "$source" -o /dev/stdout |
            grep -Ev '^\s*(//|$)'
    } >"$fresh/$(basename "$source" .cu).ptx"
done

if [[ ${1:-} == --check ]]; then
    diff -rq "$fresh" kernels/ptx || {
        echo "kernels/ptx is stale: run scripts/build-ptx.sh" >&2
        exit 1
    }
else
    rm -f kernels/ptx/*.ptx
    cp "$fresh"/*.ptx kernels/ptx/
fi
