//! What a run says of itself when it ends.

use indicatif::HumanCount;

/// What a run has done. A program prints its line and its warnings, and `--metrics` has the rest.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// The result, for people.
    pub line: String,
    /// The units of input read, such as reads or rows.
    pub records: u64,
    /// The run's own counts, under the names that the manual lists for `--metrics`.
    pub counts: Vec<(&'static str, u64)>,
    /// Its answers in words, such as `system`, likewise.
    pub answers: Vec<(&'static str, &'static str)>,
    /// What the user should look into.
    pub warnings: Vec<String>,
}

impl Summary {
    /// The one of its [`counts`](Self::counts) that has this name.
    pub fn count(&self, name: &str) -> Option<u64> {
        self.counts.iter().find(|count| count.0 == name).map(|count| count.1)
    }

    /// Adds the clauses, counts and warnings of a step of the run.
    pub(crate) fn add(&mut self, remarks: Self) {
        self.line += &remarks.line;
        self.counts.extend(remarks.counts);
        self.answers.extend(remarks.answers);
        let is_new = |warning: &String| !self.warnings.contains(warning);
        let new = Vec::from_iter(remarks.warnings.into_iter().filter(is_new));
        self.warnings.extend(new);
    }
}

/// Such as `1 query` or `1,200 queries`.
pub fn count(number: u64, one: &str, several: &str) -> String {
    format!("{} {}", HumanCount(number), if number == 1 { one } else { several })
}

/// How many names of a list a message shows.
pub const SHOWN: usize = 8;

/// The first few of `names`, for a message.
pub fn some_of(names: &[impl AsRef<str>]) -> String {
    some_of_many(names, names.len() as u64)
}

/// The same, where only the first of `total` names have been kept.
pub fn some_of_many(names: &[impl AsRef<str>], total: u64) -> String {
    let shown = Vec::from_iter(names.iter().take(SHOWN).map(AsRef::as_ref)).join(", ");
    match total.saturating_sub(SHOWN as u64) {
        0 => shown,
        others => format!("{shown} and {others} more"),
    }
}
