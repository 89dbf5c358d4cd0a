//! Temporary files. They come from `tempfile` without a name, so that none can be left behind.

use std::env;

/// What to say before the cause, when one cannot be read back.
pub const UNREADABLE: &str = "cannot read a temporary file";

/// The same, when one cannot be made or written.
pub fn failure() -> String {
    format!("cannot write a temporary file in {} (TMPDIR)", env::temp_dir().display())
}
