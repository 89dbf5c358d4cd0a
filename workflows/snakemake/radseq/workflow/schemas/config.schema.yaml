$schema: https://json-schema.org/draft/2020-12/schema
description: Settings of the RAD-seq workflow
type: object
required: [samples]
additionalProperties: false
properties:
  samples:
    description: The sample sheet
    type: string
  genome:
    description: A genome or a .fmi index, to place the markers on
    type: [string, "null"]
    default: null
  min_depth:
    description: A marker is present from this depth
    type: integer
    minimum: 1
    default: 1
  groups:
    description: The two groups to compare, as A,B, if the sheet has more
    type: [string, "null"]
    default: null
  mates:
    description: Which reads of a pair are counted
    enum: [first, both]
    default: first
  correction:
    description: The correction for testing many markers
    enum: [tarone, bonferroni, fdr, permutation, none]
    default: tarone
  table_args:
    description: Further flags for marker-table build
    type: string
    default: ""
  test_args:
    description: Further flags of the test, for assoc-signif, marker-table distrib and marker-map align
    type: string
    default: ""
  triage_args:
    description: Further flags for assoc-triage
    type: string
    default: ""
  pca_args:
    description: Further flags for gram-pca
    type: string
    default: ""
  map_args:
    description: Further flags for marker-map align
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
