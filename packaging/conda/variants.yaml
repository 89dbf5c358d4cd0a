# conda-forge and Bioconda supply these themselves.
c_stdlib: [sysroot]
c_stdlib_version: ["2.17"]
