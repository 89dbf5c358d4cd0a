name: ddlcluster
description: Cluster genomes by ANI with ddl-search, and keep the sketches of their representatives
keywords:
  - cluster
  - dereplication
  - ANI
tools:
  - ddl-search:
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
    - sketches:
        type: file
        description: Sketches that carry their sequence
        ontologies: []
  - labels:
      type: file
      description: A label for each genome, or `[]`
      ontologies: []
  - quality:
      type: file
      description: Scores that order the genomes, such as CheckM's, or `[]`
      ontologies: []
output:
  clusters:
    - - meta:
          type: map
          description: The first input's map
      - '*.tsv':
          type: file
          description: Each genome's representative
          pattern: '*.tsv'
          ontologies: []
  representatives:
    - - meta:
          type: map
          description: The first input's map
      - '*.representatives.ddl':
          type: file
          description: The representatives' sketches
          pattern: '*.representatives.ddl'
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
  versions_ddlsearch:
    - - ${task.process}:
          type: string
          description: The name of the process
      - ddl-search:
          type: string
          description: The name of the tool
      - ddl-search --version | cut -d ' ' -f 2:
          type: eval
          description: Its version
topics:
  versions:
    - - ${task.process}:
          type: string
          description: The name of the process
      - ddl-search:
          type: string
          description: The name of the tool
      - ddl-search --version | cut -d ' ' -f 2:
          type: eval
          description: Its version
