//! The real binaries, run through a shell.

mod assoc;
mod backends;
mod conformance;
mod faults;
mod marker_table;
mod pca;
mod search;
mod shell;
mod sketch;
