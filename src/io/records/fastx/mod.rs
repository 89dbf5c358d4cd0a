//! FASTA and FASTQ: the general grammar, and the fast paths that stop at whatever only it can read.

mod four_lines;
mod grammar;
mod letters;
mod syntax;
mod whole;

pub use four_lines::likely_records;
pub use grammar::Parser;
pub use letters::{all, is_blank};
pub(crate) use syntax::TextFormat;
pub use syntax::{is_symbol, name_in, without_indent};
pub use whole::{Found, WholeRecords, mask};
