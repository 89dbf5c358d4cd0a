//! What was done to make samples of files, for a run's summary.

use super::sample::{Role, Sample};
use crate::summary::count;

/// Samples that a list names count only for their barcodes, since the user has joined their files.
#[derive(Clone, Copy, Debug, Default)]
pub struct Joins {
    /// The samples that have two mate files.
    pub paired: u64,
    /// The samples that have orphans or several lanes.
    pooled: u64,
    barcode_files: u64,
}

impl Joins {
    pub fn of(samples: &[Sample]) -> Self {
        let mut joins = Self::default();
        for sample in samples {
            let files = |role| sample.members.iter().filter(|member| member.role == role).count();
            let (seconds, barcodes) = (files(Role::Second), files(Role::Barcodes));
            joins.barcode_files += barcodes as u64;
            if sample.listed_name().is_none() {
                joins.paired += u64::from(seconds > 0);
                joins.pooled += u64::from(sample.members.len() - seconds - barcodes > 1);
            }
        }
        joins
    }

    /// Clauses about lanes, orphans and barcodes. A sample is called `one`, and more are `several`.
    pub fn clauses(self, one: &str, several: &str) -> Vec<String> {
        let mut clauses = Vec::new();
        if self.pooled > 0 {
            clauses.push(format!(
                "lanes or orphans were joined in {}",
                count(self.pooled, one, several)
            ));
        }
        if self.barcode_files > 0 {
            let files =
                count(self.barcode_files, "file of index reads was", "files of index reads were");
            clauses.push(format!("{files} left out"));
        }
        clauses
    }
}
