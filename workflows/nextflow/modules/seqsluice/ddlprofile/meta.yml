name: ddlprofile
description: Find the members of a metagenome and their abundances, with ddl-search
keywords:
  - metagenome
  - profile
  - abundance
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
    - reads:
        type: file
        description: All the sample's FASTQ, FASTA or BAM files
        ontologies: []
    - name:
        type: string
        description: The sample's name in the profile
  - - meta2:
        type: map
        description: 'Groovy map that describes the files beside it, such as `[id: ''study'']`'
    - references:
        type: file
        description: Sketches or genomes
        ontologies: []
  - blacklist:
      type: file
      description: The references' blacklist if they do not carry it, or `[]`
      ontologies: []
  - labels:
      type: file
      description: A label for each reference, or `[]`
      ontologies: []
  - taxonomy:
      type: file
      description: A lineage for each reference, or `[]`
      ontologies: []
output:
  profile:
    - - meta:
          type: map
          description: The first input's map
      - '*.{tsv,txt}':
          type: file
          description: A row for each member, or the report that `--format` names
          pattern: '*.{tsv,txt}'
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
