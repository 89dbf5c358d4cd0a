# The example. ../workflow/schemas/config.schema.yaml describes every setting.
samples: ../../examples/genomes.csv
host: ../../examples/host.fa.gz
batch_size: 2
shards: 3
