# The programs call memfd_create, which glibc has had since 2.27.
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
