name: assocsignif
description: Keep the RAD-seq markers whose presence differs significantly between two groups
keywords:
  - rad-seq
  - association
  - sex determination
tools:
  - assoc-signif:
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
      - '*.markers.{tsv,fa}':
          type: file
          description: The significant markers, as a table or, with `-a`, as FASTA
          pattern: '*.markers.{tsv,fa}'
          ontologies: []
  individuals:
    - - meta:
          type: map
          description: The first input's map
      - '*.individuals.tsv':
          type: file
          description: Each individual's agreement with them
          pattern: '*.individuals.tsv'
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
  versions_assocsignif:
    - - ${task.process}:
          type: string
          description: The name of the process
      - assoc-signif:
          type: string
          description: The name of the tool
      - assoc-signif --version | cut -d ' ' -f 2:
          type: eval
          description: Its version
topics:
  versions:
    - - ${task.process}:
          type: string
          description: The name of the process
      - assoc-signif:
          type: string
          description: The name of the tool
      - assoc-signif --version | cut -d ' ' -f 2:
          type: eval
          description: Its version
