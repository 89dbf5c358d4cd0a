//! Bases at four bits each, sixteen to a word, the first in the lowest bits.
//!
//! The codes of bases are those of [`crate::sequence`]. Every other code has bit 2 set, and none of the
//! genome's equals one of a read's, so that an N never matches.

pub const PER_WORD: usize = 16;
/// 1 in every code of a word.
pub const EACH: u64 = 0x1111_1111_1111_1111;
/// Exclusive or with this gives the complement.
pub const COMPLEMENT: u8 = 2;
/// Set in every code but a base's. Alone, it is a read's N.
pub const UNKNOWN: u8 = 4;
/// Any letter of the genome that is not a base.
pub const GENOME_N: u8 = 5;
/// What lies between contigs.
pub const VOID: u8 = 7;

/// The code of `letter`, or `other` if it is not a base.
#[inline(always)]
pub fn of(letter: u8, other: u8) -> u8 {
    // `kmer::code`, in a form that vectorises.
    let is = |base: u8| letter & !0x20 == base;
    if is(b'A') | is(b'C') | is(b'G') | is(b'T') | is(b'U') { letter >> 1 & 3 } else { other }
}

/// A word of codes.
#[inline(always)]
pub fn pack(codes: [u8; PER_WORD]) -> u64 {
    let pairs: [u16; 8] = bytemuck::cast(codes);
    u64::from_le_bytes(pairs.map(|pair| (pair | pair >> 4) as u8))
}

/// The code at `place`.
#[inline(always)]
pub fn at(words: &[u64], place: usize) -> u8 {
    (words[place / PER_WORD] >> (place % PER_WORD * 4)) as u8 & 15
}

/// The sixteen codes from `place` on. There has to be a word after that of `place`.
#[inline(always)]
pub fn from(words: &[u64], place: usize) -> u64 {
    bits_from(words, place * 4)
}

/// The 64 bits from `bit` on. There has to be a word after that of `bit`.
#[inline(always)]
pub fn bits_from(words: &[u64], bit: usize) -> u64 {
    let pair = &words[bit / 64..bit / 64 + 2];
    ((u128::from(pair[1]) << 64 | u128::from(pair[0])) >> (bit % 64)) as u64
}

/// The bits of the first `count` codes of a word, which is at least 1.
#[inline(always)]
pub fn first(count: usize) -> u64 {
    u64::MAX >> (4 * PER_WORD.saturating_sub(count))
}

/// A word of bases at two bits each.
#[inline(always)]
pub fn squeeze(word: u64) -> u64 {
    let pairs = word & 0x0303_0303_0303_0303 | (word >> 2) & 0x0c0c_0c0c_0c0c_0c0c;
    let x = (pairs | pairs >> 4) & 0x00ff_00ff_00ff_00ff;
    let x = (x | x >> 8) & 0x0000_ffff_0000_ffff;
    (x | x >> 16) & 0xffff_ffff
}

/// A word's codes complemented, and last to first.
#[inline(always)]
pub fn reverse_complement(word: u64) -> u64 {
    const LOW: u64 = 0x0f0f_0f0f_0f0f_0f0f;
    let bytes = word.swap_bytes();
    ((bytes & LOW) << 4 | (bytes >> 4) & LOW) ^ (EACH * u64::from(COMPLEMENT))
}
