name: ddlsearch
description: Estimate ANI and containment between genomes, or screen reads for references
keywords:
  - ani
  - search
  - screen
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
    - queries:
        type: file
        description: Sketches or sequences
        ontologies: []
    - shard:
        type: string
        description: '`I/N` for one of N parts of the work, or `[]` for all of it'
  - - meta2:
        type: map
        description: 'Groovy map that describes the files beside it, such as `[id: ''study'']`'
    - references:
        type: file
        description: Sketches or sequences, or `[]` to compare the queries with each other
        ontologies: []
  - blacklist:
      type: file
      description: K-mers to ignore, or `[]`
      ontologies: []
  - labels:
      type: file
      description: A reference and its label on each line, or `[]`
      ontologies: []
  - quality:
      type: file
      description: Scores for `--format clusters`, or `[]`
      ontologies: []
output:
  hits:
    - - meta:
          type: map
          description: The first input's map
      - '*.{tsv,phy,nwk}':
          type: file
          description: The table of hits or clusters, the distance matrix, or the tree
          pattern: '*.{tsv,phy,nwk}'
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
