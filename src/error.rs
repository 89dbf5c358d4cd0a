//! The one kind of error that callers treat differently from the rest.

use std::fmt;

/// Options that do not fit each other or the input. A program exits with status 2 on these.
#[derive(Debug)]
pub struct UsageError(pub String);

impl fmt::Display for UsageError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for UsageError {}
