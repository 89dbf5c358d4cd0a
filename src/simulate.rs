//! Seeded random input for the unit tests.

use fastrand::Rng;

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
