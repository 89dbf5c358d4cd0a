//! What errors call an output.

use std::io;
use std::path::Path;

use crate::io::samples::paths;

pub fn is_stdout(path: &Path) -> bool {
    paths::is_standard(path) || path == "/dev/stdout" || path == "/dev/fd/1"
}

pub fn label(path: &Path) -> String {
    if paths::is_standard(path) { "stdout".into() } else { paths::label(path) }
}

/// A broken pipe ends a program quietly, which is right only for stdout.
pub fn name_in(error: &io::Error, path: &Path) -> io::Error {
    let kind = match error.kind() {
        io::ErrorKind::BrokenPipe if !is_stdout(path) => io::ErrorKind::Other,
        kind => kind,
    };
    io::Error::new(kind, format!("cannot write {}: {error}", label(path)))
}
