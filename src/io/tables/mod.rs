//! Tables that people type or export: lists, sample sheets, popmaps, labels, groups and qualities.
//!
//! [`Text`] gives a file's records, and [`cells`] their cells. [`NamedRows`] matches those to the
//! samples of a run, by the one rule of [`Names`].

pub mod cells;
mod names;
mod rows;
#[cfg(test)]
mod tests;
mod text;
pub mod titles;

pub use names::{Names, composed, folded};
pub use rows::{NamedRows, Row};
pub use text::{Record, Text};
