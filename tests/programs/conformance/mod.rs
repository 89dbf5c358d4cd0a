//! Real data, against what the peers made of it. `SEQSLUICE_DATA` names its folder.

mod ddl;
mod markers;
mod profile;

use std::{env, fs};

use crate::shell::Shell;

/// A shell in which the files of one part of the data appear.
fn shell_in(part: &str) -> Shell {
    let data = fs::canonicalize(env::var("SEQSLUICE_DATA").expect("SEQSLUICE_DATA")).unwrap();
    let shell = Shell::new();
    for entry in fs::read_dir(data.join(part)).unwrap().map(Result::unwrap) {
        std::os::unix::fs::symlink(entry.path(), shell.path(entry.file_name().to_str().unwrap()))
            .unwrap();
    }
    shell
}
