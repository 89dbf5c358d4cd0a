name: sketch
description: Make DynamicDemiLog sketches of genomes or reads; join, merge, fold or convert stored ones
keywords:
  - sketch
  - k-mer
  - genome
tools:
  - sketch:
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
        description: FASTA, FASTQ or BAM files, folders of them, or sketches
        ontologies: []
    - names:
        type: list
        description: The sample of each file; files of one name are pooled. With `[]`, names come from the files
  - blacklist:
      type: file
      description: K-mers to ignore, or `[]`
      ontologies: []
output:
  sketches:
    - - meta:
          type: map
          description: The first input's map
      - '*.{ddl,a48,tsv}':
          type: file
          description: The sketches, or their description with `--format info`
          pattern: '*.{ddl,a48,tsv}'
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
  versions_sketch:
    - - ${task.process}:
          type: string
          description: The name of the process
      - sketch:
          type: string
          description: The name of the tool
      - sketch --version | cut -d ' ' -f 2:
          type: eval
          description: Its version
topics:
  versions:
    - - ${task.process}:
          type: string
          description: The name of the process
      - sketch:
          type: string
          description: The name of the tool
      - sketch --version | cut -d ' ' -f 2:
          type: eval
          description: Its version
