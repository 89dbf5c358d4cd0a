name: markertable_merge
description: Join marker tables on their sequences
keywords:
  - rad-seq
  - markers
  - merge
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
    - tables:
        type: file
        description: Marker tables
        ontologies: []
output:
  table:
    - - meta:
          type: map
          description: The first input's map
      - '*.tsv.gz':
          type: file
          description: The joined table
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
