# The example. docs/workflows.md describes every setting.
input: ../../examples/radseq.csv
genome: ../../../examples/radseq/genome.fa.gz
batch_individuals: 24
min_depth: 3
