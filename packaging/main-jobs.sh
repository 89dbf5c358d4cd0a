#!/usr/bin/env bash
# Runs every program on the PATH over the examples, and checks what was simulated there.
# What they write is kept if a FOLDER is named.
#
#   packaging/main-jobs.sh EXAMPLES [FOLDER]
set -euo pipefail

examples=$(realpath "${1:?usage: $0 EXAMPLES [FOLDER]}")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "${2:-$scratch}"
cd "${2:-$scratch}"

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
    sketch --name rest | ddl-search references.ddl | tee rest.tsv | cut -f 2 | expect 'reference beta_strain beta'
ddl-search --all-pairs references.ddl | tee pairs.tsv | count_rows | expect 4

kmer-blacklist build "$examples/host.fa.gz" -o host.kbl
kmer-blacklist filter -b host.kbl "$examples/reads/gut_1.fq.gz" -2 "$examples/reads/gut_2.fq.gz" \
    -o gut_1.fq.gz -O gut_2.fq.gz
ddl-search references.ddl gut_?.fq.gz | tee profile.tsv | cut -f 2 | expect 'reference alpha beta_strain'
sketch "$examples"/reads/isolate_?.fq.gz -o isolate.ddl
ddl-search references.ddl isolate.ddl --top 1 | tee isolate.tsv | cut -f 2 | expect 'reference alpha_strain'
marker-map index "$examples/genomes/alpha.fa.gz" -o alpha.fmi
marker-map align alpha.fmi gut_1.fq.gz -2 gut_2.fq.gz -o gut.bam

study=(-p "$examples/radseq/popmap.tsv" -d 3)
marker-table build "$examples/radseq/reads" -o markers.tsv.gz
marker-map index "$examples/radseq/genome.fa.gz" -o genome.fmi
assoc-signif markers.tsv.gz "${study[@]}" | tee significant.tsv |
    marker-map align genome.fmi "${study[@]}" | tee placed.tsv | count_rows | expect 6
assoc-triage markers.tsv.gz "${study[@]}" | tee triage.tsv | count_rows | expect 6
gram-pca markers.tsv.gz "${study[@]}" --eigenvalues variance.tsv --plot pca.svg | tee pca.tsv | count_rows | expect 32
