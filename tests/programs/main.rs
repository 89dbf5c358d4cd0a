//! The real binaries, run through a shell.

mod backends;
mod conformance;
mod faults;
mod search;
mod shell;
mod sketch;
