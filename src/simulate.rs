//! Seeded random input for the unit tests.

use fastrand::Rng;
use tempfile::NamedTempFile;

use crate::markers::{Header, Table};

/// Uniformly random bases.
pub fn bases(rng: &mut Rng, length: usize) -> Vec<u8> {
    (0..length).map(|_| b"ACGT"[rng.usize(..4)]).collect()
}

/// Bases with some in lower case, some U, and a few letters that break windows.
pub fn messy_letters(rng: &mut Rng, length: usize) -> Vec<u8> {
    let mut letters = bases(rng, length);
    for _ in 0..length / 40 {
        letters[rng.usize(..length)] = b"acgtuUNR-"[rng.usize(..9)];
    }
    letters
}

/// A marker table with these rows, and the file that holds it.
pub fn table(columns: usize, rows: &[u8]) -> (NamedTempFile, Table) {
    let individuals: Vec<_> = (0..columns).map(|column| format!("i{column}")).collect();
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, [Header::column_line(&individuals).as_bytes(), b"\n", rows].concat())
        .unwrap();
    let table = Table::open(file.path()).unwrap();
    (file, table)
}

/// A marker table with these depths, and the file that holds it.
pub fn table_of(depths: &[Vec<u32>]) -> (NamedTempFile, Table) {
    let line = |row: &Vec<u32>| {
        format!("0\tACGT\t{}\n", Vec::from_iter(row.iter().map(u32::to_string)).join("\t"))
    };
    table(depths[0].len(), String::from_iter(depths.iter().map(line)).as_bytes())
}
