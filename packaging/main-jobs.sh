#!/usr/bin/env bash
# Runs every program on the PATH over the examples, and checks what was simulated there.
#
#   packaging/main-jobs.sh EXAMPLES
set -euo pipefail

examples=$(realpath "${1:?usage: $0 EXAMPLES}")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

expect() {
    local found
    found=$(xargs)
    [[ $found == "$1" ]] || { echo "expected '$1', found '$found'" >&2 && exit 1; }
}
count_rows() {
    grep -v '^#' | tail -n +2 | wc -l
}

sketch "$examples/genomes" -o references.ddl
kmer-blacklist build "$examples/genomes/alpha.fa.gz" -o alpha.kbl
cat "$examples"/genomes/{alpha,beta}_strain.fa.gz | kmer-blacklist filter -b alpha.kbl |
    sketch --name rest | ddl-search references.ddl | cut -f 2 | expect 'reference beta_strain beta'

study=(-p "$examples/radseq/popmap.tsv" -d 3)
marker-table build "$examples/radseq/reads" -o markers.tsv.gz
marker-map index "$examples/radseq/genome.fa.gz" -o genome.fmi
assoc-signif markers.tsv.gz "${study[@]}" | marker-map align genome.fmi "${study[@]}" | count_rows | expect 6
assoc-triage markers.tsv.gz "${study[@]}" | count_rows | expect 6
gram-pca markers.tsv.gz "${study[@]}" | count_rows | expect 32
