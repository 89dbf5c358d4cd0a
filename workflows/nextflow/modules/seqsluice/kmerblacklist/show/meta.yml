name: kmerblacklist_show
description: Write a list's k-mers as FASTA, or describe it
keywords:
  - k-mer
  - blacklist
  - fasta
tools:
  - kmer-blacklist:
      description: One of seqsluice's streaming genomics filters
      licence:
        - MIT
        - Apache-2.0
      doi: ''
      identifier: ''
input:
  - - meta:
        type: map
        description: 'Groovy map whose `id` names the outputs, such as `[id: ''study'']`'
    - list:
        type: file
        description: The k-mers, as `.kbl` or text
        ontologies: []
output:
  text:
    - - meta:
          type: map
          description: The first input's map
      - '*.{fa,tsv}':
          type: file
          description: The k-mers, or their description with `--format info`
          pattern: '*.{fa,tsv}'
          ontologies: []
  metrics:
    - - meta:
          type: map
          description: The first input's map
      - '*.metrics.json':
          type: file
          description: Counts and timings
          pattern: '*.metrics.json'
          ontologies: []
  versions_kmerblacklist:
    - - ${task.process}:
          type: string
          description: The name of the process
      - kmer-blacklist:
          type: string
          description: The name of the tool
      - kmer-blacklist --version | cut -d ' ' -f 2:
          type: eval
          description: Its version
topics:
  versions:
    - - ${task.process}:
          type: string
          description: The name of the process
      - kmer-blacklist:
          type: string
          description: The name of the tool
      - kmer-blacklist --version | cut -d ' ' -f 2:
          type: eval
          description: Its version
