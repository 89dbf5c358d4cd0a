//! Finds repeats in lines of text, looking only at every eighth byte, and in records of BAM.
//!
//! A general deflater spends most of its time on reads in matches of four to seven bases, which save
//! next to nothing. What does repeat is the ends of names, runs of qualities, and whole reads. Those
//! stand at the same place in their lines, so the probes start afresh with each line.
//! In BAM, a record's first fields are compared with those of the record before, and a quality with the last.

use std::mem;
use std::ops::Range;

use crate::io::compression::gzip::deflate;
use crate::io::records::alignment::likely_records;

/// A block of text, and room for the loads that pass its end. A `u16` cannot index out of it.
pub type Window = [u8; (1 << 16) + 16];

const PROBE: usize = size_of::<u64>();
const TABLE_BITS: u32 = 12;
/// One less than deflate allows, since its longest has a symbol out of line.
const MAX_LENGTH: usize = 257;
/// So many bytes are compared at once with those at one distance.
const ECHO_BYTES: usize = u128::BITS as usize;
/// A shorter match saves nothing.
const MIN_ECHO: usize = 3;

/// What the text is made of. `Layout` in `kernels/io/deflate_matches.cuh`, which finds the same matches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    Lines,
    Bam,
}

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
pub fn parse(window: &Window, len: usize, layout: Layout, tokens: &mut impl Tokens) {
    let mut parser = Parser { window, len, latest: [PROBE as u16; _], done: 0, tokens };
    // Probes keep clear of both ends, since each looks a word back and two words further.
    let (mut start, last) = (PROBE + 1, len.saturating_sub(3 * PROBE));
    match layout {
        Layout::Lines => {
            for end in memchr::memchr_iter(b'\n', &window[..last]).map(|at| at + 1) {
                parser.probe(start..end);
                start = start.max(end);
            }
        }
        Layout::Bam => {
            let mut previous = None;
            for record in likely_records(&window[..last.saturating_sub(ECHO_BYTES)]) {
                // The tags of the record before.
                parser.probe(start..record.start);
                if let Some(previous) = previous.replace(record.start) {
                    parser.echo(record.start..record.sequence, record.start - previous);
                }
                for at in (record.qualities..record.tags).step_by(ECHO_BYTES) {
                    parser.echo(at..record.tags, 1);
                }
                start = record.tags;
            }
        }
    }
    parser.probe(start..last);
    parser.tokens.literals(window, parser.done..len);
}

struct Parser<'a, T> {
    window: &'a Window,
    len: usize,
    /// Where each hash was last probed.
    latest: [u16; 1 << TABLE_BITS],
    /// The bytes that have their tokens.
    done: usize,
    tokens: &'a mut T,
}

impl<T: Tokens> Parser<'_, T> {
    #[inline(always)]
    fn probe(&mut self, Range { start, end }: Range<usize>) {
        let window = self.window;
        let wide =
            |at: usize| u128::from_le_bytes(*window[at as u16 as usize..].first_chunk().unwrap());
        let word = |at: usize| wide(at) as u64;
        let mut next = start.max(self.done);
        while next < end {
            // A line's last probe ends with it.
            let at = next.min(end.saturating_sub(PROBE).max(start));
            next += PROBE;
            let slot = word(at).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - TABLE_BITS);
            let earlier = usize::from(mem::replace(&mut self.latest[slot as usize], at as u16));
            let distance = at.wrapping_sub(earlier);
            if (word(earlier) != word(at))
                | (distance.wrapping_sub(1) >= deflate::WINDOW)
                | (at < self.done)
            {
                continue;
            }
            let before = (word(at - PROBE) ^ word(earlier - PROBE)).leading_zeros() as usize / 8;
            let first = at - before.min(at - self.done);
            next = at + PROBE;
            let furthest = (self.len - 16).min(first + MAX_LENGTH - 16);
            loop {
                let alike = (wide(next) ^ wide(next - distance)).trailing_zeros() as usize / 8;
                next += alike;
                if alike < 16 || next > furthest {
                    break;
                }
            }
            self.repeat(first..next, distance);
        }
    }

    /// Finds every run, among the first bytes of a range, that is also `distance` earlier.
    #[inline(always)]
    fn echo(&mut self, Range { start, end }: Range<usize>, distance: usize) {
        let [own, earlier] = [start, start - distance].map(|at| &self.window[at..at + ECHO_BYTES]);
        let half = |first: usize| {
            (0..64)
                .fold(0, |bits, at| bits | u64::from(own[first + at] == earlier[first + at]) << at)
        };
        let undone = u128::MAX.unbounded_shl(self.done.saturating_sub(start) as u32);
        let alike = (u128::from(half(64)) << 64 | u128::from(half(0)))
            & undone
            & !u128::MAX.unbounded_shl((end - start) as u32);
        let mut long = (1..MIN_ECHO).fold(alike, |long, shift| long & alike >> shift);
        while long != 0 {
            let first = long.trailing_zeros() as usize;
            let end = first + (long >> first).trailing_ones() as usize + MIN_ECHO - 1;
            self.repeat(start + first..start + end, distance);
            long &= long.wrapping_add(1 << first);
        }
    }

    #[inline(always)]
    fn repeat(&mut self, bytes: Range<usize>, distance: usize) {
        self.tokens.literals(self.window, self.done..bytes.start);
        self.tokens.repeat(Match { length: bytes.len(), distance });
        self.done = bytes.end;
    }
}
