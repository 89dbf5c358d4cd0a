name: markertable_subset
description: Keep the markers whose numbers of carriers lie within bounds
keywords:
  - rad-seq
  - markers
  - filter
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
    - table:
        type: file
        description: A marker table
        ontologies: []
  - - meta2:
        type: map
        description: 'Groovy map that describes the files beside it, such as `[id: ''study'']`'
    - popmap:
        type: file
        description: An individual and its group on each line
        ontologies: []
  - groups:
      type: string
      description: The two groups to compare, as `A,B`, or `[]` for the popmap's only two
  - strata:
      type: file
      description: A popmap of the populations to compare within, or `[]`
      ontologies: []
output:
  markers:
    - - meta:
          type: map
          description: The first input's map
      - '*.{tsv,fa}':
          type: file
          description: The markers, as a table or, with `-a`, as FASTA
          pattern: '*.{tsv,fa}'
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
