name: assoctriage
description: Class RAD-seq markers by a strict test, a posterior probability of linkage and a Bayes factor
keywords:
  - rad-seq
  - bayesian
  - sex determination
tools:
  - assoc-triage:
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
  candidates:
    - - meta:
          type: map
          description: The first input's map
      - '*.tsv':
          type: file
          description: The markers that were called, with their evidence
          pattern: '*.tsv'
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
  versions_assoctriage:
    - - ${task.process}:
          type: string
          description: The name of the process
      - assoc-triage:
          type: string
          description: The name of the tool
      - assoc-triage --version | cut -d ' ' -f 2:
          type: eval
          description: Its version
topics:
  versions:
    - - ${task.process}:
          type: string
          description: The name of the process
      - assoc-triage:
          type: string
          description: The name of the tool
      - assoc-triage --version | cut -d ' ' -f 2:
          type: eval
          description: Its version
