//! Maps the markers of a table, and writes RADSex's map table, the linked regions and their markers.

mod details;
mod job;
mod manhattan;
mod partners;
mod regions;
mod run;

pub use run::{MarkerExtras, MarkerFilters, markers};
