//! Turns on the conformance tests if their data is named and, with the `native-kernels` feature,
//! assembles the committed PTX into machine code for each GPU.

use std::ffi::OsStr;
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
        let nvcc = env::var_os("NVCC").unwrap_or("nvcc".into());
        if let Err(fault) = check_release(&nvcc) {
            return println!("cargo::error={fault}");
        }
        for entry in fs::read_dir("kernels/ptx").expect("the PTX is part of the source") {
            assemble(&nvcc, &entry.expect("the folder can be read").path());
        }
    }
}

/// Fails unless `nvcc` knows all the architectures, and makes code that driver 525 can load.
pub(crate) fn check_release(nvcc: &OsStr) -> Result<(), String> {
    let output = Command::new(nvcc).arg("--version").output();
    let text = output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned());
    let release = text.as_ref().ok().and_then(|text| {
        let (major, minor) = text.split_once("release ")?.1.split_once(',')?.0.split_once('.')?;
        Some((major.parse::<u32>().ok()?, minor.parse::<u32>().ok()?))
    });
    let fault = match (release, text) {
        (Some((12, 8..)), _) => return Ok(()),
        (Some((major @ 13.., minor)), _) => format!(
            "is release {major}.{minor}, whose code no driver before 580 can load, and seqsluice runs from 525 on"
        ),
        (Some((major, minor)), _) => format!("is release {major}.{minor}, which lacks sm_120"),
        (None, Ok(_)) => "does not say which release it is".into(),
        (None, Err(error)) => format!("cannot be run: {error}"),
    };
    Err(format!(
        "{} {fault}; name nvcc 12.8 or 12.9 in NVCC, or build without native-kernels",
        nvcc.display()
    ))
}

fn assemble(nvcc: &OsStr, ptx: &Path) {
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let fatbin = folder.join(ptx.file_name().expect("it is a file")).with_extension("fatbin");
    let status = Command::new(nvcc)
        // The PTX goes in too, for GPUs newer than any listed.
        .args(["-fatbin", "-Xfatbin=-compress-all", "-gencode=arch=compute_75,code=compute_75"])
        .args(ARCHITECTURES.map(|target| format!("-gencode=arch=compute_75,code=sm_{target}")))
        .args([ptx, "-o".as_ref(), &fatbin])
        .status()
        .expect("nvcc has run before");
    assert!(status.success(), "nvcc could not assemble {}", ptx.display());
}
