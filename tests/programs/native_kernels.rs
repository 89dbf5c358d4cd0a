//! Which toolkits the build script takes.

#[allow(dead_code, reason = "only its check is called")]
#[path = "../../build.rs"]
mod build;

use crate::shell::Shell;

#[test]
fn only_an_nvcc_whose_code_driver_525_loads_is_taken() {
    let shell = Shell::new();
    let check = || build::check_release(shell.path("nvcc").as_os_str());
    assert!(check().unwrap_err().contains("cannot be run"));
    for (release, fault) in [
        ("12.8", None),
        ("12.9", None),
        ("12.6", Some("lacks sm_120")),
        ("11.8", Some("lacks sm_120")),
        ("13.0", Some("no driver before 580")),
        ("14.8", Some("no driver before 580")),
        ("unknown", Some("does not say")),
    ] {
        let version = format!("Cuda compilation tools, release {release}, V{release}.1");
        shell.run(&format!("printf '#!/bin/sh\necho {version}' >nvcc; chmod +x nvcc"));
        match fault {
            Some(fault) => assert!(check().unwrap_err().contains(fault), "{release}"),
            None => assert_eq!(check(), Ok(())),
        }
    }
}
