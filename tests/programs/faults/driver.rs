//! A driver that fails, or that a toolkit's stub stands in front of. Both are small fakes, so these
//! tests need `cc` and no GPU.

use super::bench;
use crate::shell::{Shell, fasta};

/// A libcuda whose `cuInit` returns `STATUS`.
const FAKE: &str = r#"
    int cuInit(unsigned flags) { return STATUS; }
    int cuDeviceGetCount(int *count) { *count = 0; return 0; }
    int cuGetErrorString(int error, const char **text) { *text = "the fake says so"; return 0; }
"#;
const NO_DEVICE: u32 = 100;
const MISMATCH: u32 = 803;
const STUB: u32 = 34;

fn compile(shell: &Shell, path: &str, status: u32) {
    shell.write("fake.c", FAKE);
    shell.run(&format!(
        "mkdir -p $(dirname {path})
         cc -shared -fPIC -DSTATUS={status} -Wl,-soname,libcuda.so.1 fake.c -o {path}"
    ));
}

#[test]
fn auto_warns_of_a_driver_that_fails_but_not_of_one_without_devices() {
    let shell = bench();
    // The size of the file alone sends one thread for the GPU.
    shell.write("large.fa", fasta("r", &"N".repeat(2000)).repeat(20_000));
    let line = "LD_LIBRARY_PATH=driver marker-map align a.fmi large.fa -T 1";
    let expected = shell.run(&format!("{line} --backend cpu | cksum")).0;
    let warning = "warning: the CPU did the work: cannot use CUDA: \
                   the NVIDIA driver failed with error 803: the fake says so\n";
    for status in [MISMATCH, NO_DEVICE, 0] {
        compile(&shell, "driver/libcuda.so.1", status);
        let (output, stderr) = shell.run(&format!("{line} --metrics m.json | cksum"));
        assert_eq!(output, expected);
        assert!(shell.json("m.json")["setup_seconds"].as_f64().unwrap() > 0.0);
        assert_eq!(stderr.contains(warning), status == MISMATCH, "{stderr}");
        assert_eq!(stderr.contains("CUDA"), status == MISMATCH, "{stderr}");
    }
}

#[test]
fn a_stub_does_not_hide_the_driver() {
    let shell = Shell::with_genomes();
    compile(&shell, "driver/libcuda.so.1", MISMATCH);
    compile(&shell, "stubs/libcuda.so", STUB);
    for path in ["driver", "stubs:driver", "driver:stubs"] {
        let line = format!("LD_LIBRARY_PATH={path} sketch a.fa --backend cuda -o a.ddl");
        shell.assert_fails(&line, 1, "the NVIDIA driver failed with error 803");
    }
}
