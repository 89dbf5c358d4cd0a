executor: slurm
jobs: 100
# A further attempt asks for more memory and time.
retries: 2
