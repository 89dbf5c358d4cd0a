//! What building a table has to tell.

use crate::summary::{Summary, count};

/// What went into a table.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Reads, or rows of tables.
    pub records: u64,
    pub individuals: u64,
    pub markers: u64,
    /// Bytes that went through a temporary file.
    pub spilled_bytes: u64,
    /// Further counts for `--metrics`.
    pub counts: Vec<(&'static str, u64)>,
    /// Clauses for the summary line.
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

impl Report {
    /// Calls a record `one`, and more of them `several`.
    pub fn summary(self, one: &str, several: &str) -> Summary {
        let Self { records, individuals, markers, spilled_bytes, mut counts, notes, warnings } =
            self;
        let line = format!(
            "{} of {} from {}",
            count(markers, "marker", "markers"),
            count(individuals, "individual", "individuals"),
            count(records, one, several)
        );
        counts.extend([
            ("markers", markers),
            ("individuals", individuals),
            ("spilled_bytes", spilled_bytes),
        ]);
        Summary {
            line: [vec![line], notes].concat().join("; "),
            records,
            counts,
            warnings,
            ..Summary::default()
        }
    }
}
