name: kmerblacklist_filter
description: Drop the reads, or pairs, that hold listed k-mers
keywords:
  - host
  - depletion
  - fastq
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
    - reads:
        type: file
        description: One file of reads, or two mate files
        ontologies: []
  - - meta2:
        type: map
        description: 'Groovy map that describes the files beside it, such as `[id: ''study'']`'
    - list:
        type: file
        description: The k-mers, as `.kbl` or text
        ontologies: []
output:
  reads:
    - - meta:
          type: map
          description: The first input's map
      - '*.{fastq,fasta}.gz':
          type: file
          description: The reads that pass, in as many files as were given
          pattern: '*.{fastq,fasta}.gz'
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
