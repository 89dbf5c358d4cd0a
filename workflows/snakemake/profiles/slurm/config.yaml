executor: slurm
jobs: 100
# A further attempt asks for more memory.
retries: 2
default-resources:
  runtime: 480
