name: kmerblacklist_common
description: List the k-mers that win a bucket in many genomes, for sketches to ignore
keywords:
  - k-mer
  - blacklist
  - genome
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
    - genomes:
        type: file
        description: Sequence files, or folders of them
        ontologies: []
  - min_groups:
      type: integer
      description: In how many genomes, or groups, a k-mer has to win
  - groups:
      type: file
      description: A genome and its group on each line, or `[]`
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
