name: grampca
description: Principal components of the individuals of a RAD-seq marker table
keywords:
  - rad-seq
  - pca
  - population structure
tools:
  - gram-pca:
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
        description: An individual and its group on each line, or `[]`
        ontologies: []
output:
  components:
    - - meta:
          type: map
          description: The first input's map
      - '*.components.tsv':
          type: file
          description: Each individual's coordinates
          pattern: '*.components.tsv'
          ontologies: []
  eigenvalues:
    - - meta:
          type: map
          description: The first input's map
      - '*.eigenvalues.tsv':
          type: file
          description: Each component's share of the variance
          pattern: '*.eigenvalues.tsv'
          ontologies: []
  plot:
    - - meta:
          type: map
          description: The first input's map
      - '*.svg':
          type: file
          description: The first two components
          pattern: '*.svg'
          ontologies: []
  gram:
    - - meta:
          type: map
          description: The first input's map
      - '*.gram.tsv':
          type: file
          description: The Gram matrix, if `args` has `--gram NAME.gram.tsv`
          pattern: '*.gram.tsv'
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
  versions_grampca:
    - - ${task.process}:
          type: string
          description: The name of the process
      - gram-pca:
          type: string
          description: The name of the tool
      - gram-pca --version | cut -d ' ' -f 2:
          type: eval
          description: Its version
topics:
  versions:
    - - ${task.process}:
          type: string
          description: The name of the process
      - gram-pca:
          type: string
          description: The name of the tool
      - gram-pca --version | cut -d ' ' -f 2:
          type: eval
          description: Its version
