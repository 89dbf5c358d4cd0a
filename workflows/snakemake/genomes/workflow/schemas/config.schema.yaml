$schema: https://json-schema.org/draft/2020-12/schema
description: Settings of the genomes workflow
type: object
required: [samples]
additionalProperties: false
properties:
  samples:
    description: The sample sheet
    type: string
  host:
    description: A genome or a .kbl list; reads that match it are dropped
    type: [string, "null"]
    default: null
  references:
    description: Sketches to search. Without them, the samples are compared with each other
    type: [string, "null"]
    default: null
  blacklist:
    description: K-mers for sketches to ignore
    type: [string, "null"]
    default: null
  labels:
    description: A reference and its label on each line
    type: [string, "null"]
    default: null
  screen:
    description: Whether the reads are metagenomes, to be screened and not sketched
    type: boolean
    default: false
  batch_size:
    description: The genomes that one job sketches
    type: integer
    minimum: 1
    default: 1000
  shards:
    description: The jobs that share the search
    type: integer
    minimum: 1
    default: 1
  filter_args:
    description: Further flags for kmer-blacklist filter
    type: string
    default: ""
  sketch_args:
    description: Further flags for sketch
    type: string
    default: ""
  search_args:
    description: Further flags for ddl-search
    type: string
    default: ""
  screen_args:
    description: Further flags for ddl-search --screen
    type: string
    default: ""
  gpu:
    description: Whether the rules that gain from a GPU ask for one
    type: boolean
    default: false
  container:
    description: The tools' image, for --sdm apptainer
    type: string
    default: seqsluice.sif
  multiqc_container:
    description: MultiQC's image, or null to run it outside containers
    type: [string, "null"]
    default: docker://multiqc/multiqc:v1.35
  pathvars:
    description: Snakemake's own setting, which moves `results` and `logs`
    type: object
