name: markermap_align
description: Align reads to a genome, or place the markers of a table on it
keywords:
  - alignment
  - rad-seq
  - manhattan plot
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
    - queries:
        type: file
        description: Reads in one file or two of mates or, with a popmap, a marker table
        ontologies: []
  - - meta2:
        type: map
        description: 'Groovy map that describes the files beside it, such as `[id: ''study'']`'
    - index:
        type: file
        description: From `marker-map index`
        ontologies: []
  - - meta3:
        type: map
        description: 'Groovy map that describes the files beside it, such as `[id: ''study'']`'
    - popmap:
        type: file
        description: An individual and its group on each line, or `[]`
        ontologies: []
  - groups:
      type: string
      description: The two groups to compare, as `A,B`, or `[]` for the popmap's only two
  - strata:
      type: file
      description: A popmap of the populations to compare within, or `[]`
      ontologies: []
  - draw:
      type: boolean
      description: Whether to draw the Manhattan plot, which needs a table that was not filtered
output:
  alignments:
    - - meta:
          type: map
          description: The first input's map
      - '*.{sam,bam,tsv}':
          type: file
          description: SAM or BAM for reads, and the map table for markers
          pattern: '*.{sam,bam,tsv}'
          ontologies: []
  plot:
    - - meta:
          type: map
          description: The first input's map
      - '*.svg':
          type: file
          description: The Manhattan plot
          pattern: '*.svg'
          ontologies: []
  regions:
    - - meta:
          type: map
          description: The first input's map
      - '*.regions.bed':
          type: file
          description: With a popmap, the sex-linked regions
          pattern: '*.regions.bed'
          ontologies: []
  details:
    - - meta:
          type: map
          description: The first input's map
      - '*.details.txt':
          type: file
          description: With a popmap, a row for each significant marker
          pattern: '*.details.txt'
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
