# The example. docs/workflows.md describes every setting.
input: ../../examples/genomes.csv
host: ../../examples/host.fa.gz
batch_size: 3
shards: 2
