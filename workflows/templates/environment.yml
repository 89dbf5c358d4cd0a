channels:
  - conda-forge
  - bioconda
dependencies:
  - seqsluice=0.3.3
