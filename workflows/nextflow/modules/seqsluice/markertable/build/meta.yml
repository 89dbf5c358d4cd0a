name: markertable_build
description: Count each distinct read in each individual
keywords:
  - rad-seq
  - markers
  - depth
tools:
  - marker-table:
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
        description: FASTQ, FASTA or BAM files, or folders of them
        ontologies: []
    - names:
        type: list
        description: The individual of each file; files of one name are pooled. With `[]`, names come from the files
output:
  table:
    - - meta:
          type: map
          description: The first input's map
      - '*.tsv.gz':
          type: file
          description: The marker table
          pattern: '*.tsv.gz'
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
  versions_markertable:
    - - ${task.process}:
          type: string
          description: The name of the process
      - marker-table:
          type: string
          description: The name of the tool
      - marker-table --version | cut -d ' ' -f 2:
          type: eval
          description: Its version
topics:
  versions:
    - - ${task.process}:
          type: string
          description: The name of the process
      - marker-table:
          type: string
          description: The name of the tool
      - marker-table --version | cut -d ' ' -f 2:
          type: eval
          description: Its version
