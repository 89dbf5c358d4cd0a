# This folder, as the root of a branch, is a remote for `nf-core modules`.
repository_type: modules
org_path: seqsluice
