//! Finds the places where a dynamic block could start.

use std::ops::Range;

use super::bits::{Bits, lowest, peek};

/// The places that are tried at once.
const STRIDE: u8 = 40;

/// The share of all words, in 128ths, that four lengths of three bits each take.
const SHARES: [u16; 1 << 12] = {
    let (mut shares, mut index) = ([0; _], 1);
    while index < shares.len() {
        shares[index] = shares[index >> 3] + (128 >> (index & 7)) % 128;
        index += 1;
    }
    shares
};

/// The first of `places` where a header's counts are in range and its first code is complete.
#[inline(always)]
pub fn next_candidate(bits: &mut Bits, places: Range<u64>) -> Option<u64> {
    for first in places.clone().step_by(STRIDE.into()) {
        bits.seek(first)?;
        let word = bits.peek();
        let is_dynamic = !(word >> 1) & word >> 2;
        // A count of five bits is 30 or 31 if its upper four are set.
        let is_over = word >> 1 & word >> 2 & word >> 3 & word >> 4;
        let mut candidates = lowest(is_dynamic & !(is_over >> 3) & !(is_over >> 8), STRIDE);
        while candidates != 0 {
            let offset = candidates.trailing_zeros() as usize;
            let count = 4 + lowest(word >> (offset + 13), 4) as u8;
            let lengths = lowest(peek(&bits.buffer, bits.at + offset + 17), 3 * count);
            let shares = (0..5).map(|four| SHARES[lowest(lengths >> (12 * four), 12) as usize]);
            if shares.sum::<u16>() == 128 {
                return Some(first + offset as u64).filter(|place| places.contains(place));
            }
            candidates &= candidates - 1;
        }
    }
    None
}
