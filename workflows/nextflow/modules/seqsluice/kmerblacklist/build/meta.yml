name: kmerblacklist_build
description: Store the exact set of some sequences' k-mers
keywords:
  - k-mer
  - host
  - index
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
    - sequences:
        type: file
        description: FASTA, FASTQ or BAM files, or folders of them
        ontologies: []
output:
  kbl:
    - - meta:
          type: map
          description: The first input's map
      - '*.kbl':
          type: file
          description: The list
          pattern: '*.kbl'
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
