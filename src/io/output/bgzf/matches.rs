//! Finds repeats in lines of text, looking only at every eighth byte.
//!
//! A general deflater spends most of its time on reads in matches of four to seven bases, which save
//! next to nothing. What does repeat is the ends of names, runs of qualities, and whole reads. Those
//! stand at the same place in their lines, so the probes start afresh with each line.

use std::mem;
use std::ops::Range;

use crate::io::compression::gzip::deflate;

/// A block of text, and room for the loads that pass its end. A `u16` cannot index out of it.
pub type Window = [u8; (1 << 16) + 16];

const PROBE: usize = size_of::<u64>();
const TABLE_BITS: u32 = 12;
/// One less than deflate allows, since its longest has a symbol out of line.
const MAX_LENGTH: usize = 257;

pub struct Match {
    pub length: usize,
    pub distance: usize,
}

/// What a block is made of, in order.
pub trait Tokens {
    fn literals(&mut self, window: &Window, bytes: Range<usize>);
    fn repeat(&mut self, found: Match);
}

/// Turns the first `len` bytes of `window` into tokens, which do not depend on the rest.
#[inline(always)]
pub fn parse(window: &Window, len: usize, tokens: &mut impl Tokens) {
    let wide =
        |at: usize| u128::from_le_bytes(*window[at as u16 as usize..].first_chunk().unwrap());
    let word = |at: usize| wide(at) as u64;
    // Probes keep clear of both ends, since each looks a word back and two words further.
    let (mut start, last) = (PROBE + 1, len.saturating_sub(3 * PROBE));
    let (mut latest, mut done) = ([PROBE as u16; 1 << TABLE_BITS], 0);
    for end in memchr::memchr_iter(b'\n', &window[..last]).map(|at| at + 1).chain([last]) {
        let mut next = start.max(done);
        while next < end {
            // A line's last probe ends with it.
            let at = next.min(end.saturating_sub(PROBE).max(start));
            next += PROBE;
            let slot = word(at).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - TABLE_BITS);
            let earlier = usize::from(mem::replace(&mut latest[slot as usize], at as u16));
            let distance = at.wrapping_sub(earlier);
            if (word(earlier) != word(at))
                | (distance.wrapping_sub(1) >= deflate::WINDOW)
                | (at < done)
            {
                continue;
            }
            let before = (word(at - PROBE) ^ word(earlier - PROBE)).leading_zeros() as usize / 8;
            let first = at - before.min(at - done);
            next = at + PROBE;
            let furthest = (len - 16).min(first + MAX_LENGTH - 16);
            loop {
                let alike = (wide(next) ^ wide(next - distance)).trailing_zeros() as usize / 8;
                next += alike;
                if alike < 16 || next > furthest {
                    break;
                }
            }
            tokens.literals(window, done..first);
            tokens.repeat(Match { length: next - first, distance });
            done = next;
        }
        start = start.max(end);
    }
    tokens.literals(window, done..len);
}
