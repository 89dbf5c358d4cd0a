//! Turns on the conformance tests if their data is named and, with the `native-kernels` feature,
//! assembles the committed PTX into machine code for each GPU.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const ARCHITECTURES: [u32; 7] = [75, 80, 86, 89, 90, 100, 120];

fn main() {
    println!("cargo::rustc-check-cfg=cfg(has_conformance_data)");
    println!("cargo::rerun-if-env-changed=SEQSLUICE_DATA");
    if env::var_os("SEQSLUICE_DATA").is_some() {
        println!("cargo::rustc-cfg=has_conformance_data");
    }

    println!("cargo::rerun-if-changed=kernels/ptx");
    println!("cargo::rerun-if-env-changed=NVCC");
    if env::var_os("CARGO_FEATURE_NATIVE_KERNELS").is_some() {
        for entry in fs::read_dir("kernels/ptx").expect("the PTX is part of the source") {
            assemble(&entry.expect("the folder can be read").path());
        }
    }
}

fn assemble(ptx: &Path) {
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let fatbin = folder.join(ptx.file_name().expect("it is a file")).with_extension("fatbin");
    let status = Command::new(env::var_os("NVCC").unwrap_or("nvcc".into()))
        // The PTX goes in too, for GPUs newer than any listed.
        .args(["-fatbin", "-Xfatbin=-compress-all", "-gencode=arch=compute_75,code=compute_75"])
        .args(ARCHITECTURES.map(|target| format!("-gencode=arch=compute_75,code=sm_{target}")))
        .args([ptx, "-o".as_ref(), &fatbin])
        .status()
        .expect("native-kernels needs nvcc 12.8 or later, on the PATH or named by NVCC");
    assert!(status.success(), "nvcc could not assemble {}", ptx.display());
}
