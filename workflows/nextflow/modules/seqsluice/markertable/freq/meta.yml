name: markertable_freq
description: Count the markers by their number of carriers
keywords:
  - rad-seq
  - markers
  - frequency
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
output:
  frequencies:
    - - meta:
          type: map
          description: The first input's map
      - '*.tsv':
          type: file
          description: A row for each number of carriers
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
