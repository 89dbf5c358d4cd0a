//! The size of an assembly, and of its stored form.

/// Places in an assembly, and a little past its end, fit in 32 bits.
pub const MAX_BASES: u64 = 4_290_000_000;
/// The words that are read or written at a time.
pub const BLOCK_WORDS: usize = 1 << 17;

/// An assembly is stored as a u64 for each 32 bases, and then a u32 for the length of
/// each stretch.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Shape {
    pub bases: u64,
    pub stretches: u64,
}

impl Shape {
    pub fn words(self) -> usize {
        self.bases.div_ceil(32) as usize
    }

    pub fn stored_bytes(self) -> u64 {
        8 * self.words() as u64 + 4 * self.stretches
    }

    pub fn is_possible(self) -> bool {
        self.bases <= MAX_BASES && self.stretches <= self.bases
    }
}
