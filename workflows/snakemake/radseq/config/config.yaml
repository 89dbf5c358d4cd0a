# The example. ../workflow/schemas/config.schema.yaml describes every setting.
samples: ../../examples/radseq.csv
genome: ../../../examples/radseq/genome.fa.gz
min_depth: 3
