name: markermap_index
description: Index a genome for alignment
keywords:
  - index
  - genome
  - fm-index
tools:
  - marker-map:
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
    - genome:
        type: file
        description: The genome, as FASTA
        ontologies: []
output:
  index:
    - - meta:
          type: map
          description: The first input's map
      - '*.fmi':
          type: file
          description: The index
          pattern: '*.fmi'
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
  versions_markermap:
    - - ${task.process}:
          type: string
          description: The name of the process
      - marker-map:
          type: string
          description: The name of the tool
      - marker-map --version | cut -d ' ' -f 2:
          type: eval
          description: Its version
topics:
  versions:
    - - ${task.process}:
          type: string
          description: The name of the process
      - marker-map:
          type: string
          description: The name of the tool
      - marker-map --version | cut -d ' ' -f 2:
          type: eval
          description: Its version
