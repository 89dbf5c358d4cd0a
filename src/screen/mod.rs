//! Screening: which references lie inside a sample.
