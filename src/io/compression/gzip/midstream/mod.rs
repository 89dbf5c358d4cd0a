//! Inflating from the middle of a gzip file, without the text before (RFC 1951; Knespel and Brunst
//! 2023).
//!
//! The text comes as 16-bit *symbols*. One under 256 is a byte. One from [`WINDOW`] up stands for a
//! byte of the window before the start, and is resolved once that is known. Whatever is wrong or
//! unusual gives `None`, for the ordinary reader to explain.

mod bits;
mod codes;
mod search;
mod steps;

use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use super::deflate::{END_OF_BLOCK, WINDOW};
use super::{Header, Trailer};
use crate::engine::pages::Pages;
use crate::engine::simd::Simd;
use bits::{Bits, LOOK_AHEAD_BYTES, lowest};
use codes::{Codes, Span};
use steps::{Steps, copy_match};

const MAX_STORED_BYTES: usize = 64 << 10;
/// Members that are empty would never fill the symbols.
const MAX_MEMBERS: usize = 1 << 16;

const STORED: u64 = 0;
const FIXED: u64 = 1;
const DYNAMIC: u64 = 2;

/// Why decoding has stopped.
#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    Full,
    /// Before the first dynamic block that starts at or after the goal.
    Goal,
    EndOfFile,
}

pub struct Decoder {
    bits: Bits,
    codes: Codes,
    steps: Box<Steps>,
    is_in_block: bool,
    block_ends_member: bool,
    /// Those of the window, and then up to `end` those that have been decoded.
    symbols: Pages<u16>,
    end: usize,
    member_ends: Vec<(usize, Trailer)>,
    simd: Simd,
}

impl Decoder {
    /// It is full at about `capacity` symbols.
    pub fn new(file: &Arc<File>, file_bytes: u64, capacity: usize, simd: Simd) -> Self {
        let mut symbols = Pages::zeroed(WINDOW + capacity + MAX_STORED_BYTES);
        symbols.iter_mut().zip(WINDOW as u16..=u16::MAX).for_each(|(symbol, own)| *symbol = own);
        Self {
            bits: Bits::new(file, file_bytes),
            codes: Codes::default(),
            steps: Steps::new().into(),
            is_in_block: false,
            block_ends_member: false,
            symbols,
            end: WINDOW,
            member_ends: Vec::new(),
            simd,
        }
    }

    /// The next bit of the file.
    pub fn place(&self) -> u64 {
        self.bits.place()
    }

    /// What was decoded last.
    pub fn symbols(&self) -> &[u16] {
        &self.symbols[WINDOW..self.end]
    }

    /// The window of whatever follows.
    pub fn last_window(&self) -> &[u16] {
        &self.symbols[self.end - WINDOW..self.end]
    }

    /// The number of [`symbols`](Self::symbols) before each trailer that was passed.
    pub fn member_ends(&self) -> &[(usize, Trailer)] {
        &self.member_ends
    }

    /// Decodes from the first of `places` where that succeeds, towards their end. Returns that
    /// place, which may only look like the start of a block.
    pub fn guess(&mut self, mut places: Range<u64>) -> Option<(u64, Stop)> {
        loop {
            let start = self.simd.specialise(
                #[inline(always)]
                || search::next_candidate(&mut self.bits, places.clone()),
            )?;
            match self.decode_from(start, places.end) {
                Some(stop) => return Some((start, stop)),
                // Past the longest header, the fault lies ahead of every start that was passed.
                None if self.place() > start + 8 * LOOK_AHEAD_BYTES as u64 => {
                    places.start = self.place();
                }
                None => places.start = start + 1,
            }
        }
    }

    /// Decodes from the block at bit `start`.
    pub fn decode_from(&mut self, start: u64, goal: u64) -> Option<Stop> {
        self.bits.seek(start)?;
        (self.is_in_block, self.block_ends_member) = (false, false);
        self.decode_more(goal)
    }

    /// Replaces the symbols with the next, which have a window of their own.
    pub fn decode_more(&mut self, goal: u64) -> Option<Stop> {
        self.end = WINDOW;
        self.member_ends.clear();
        while self.end <= self.symbols.len() - MAX_STORED_BYTES
            && self.member_ends.len() < MAX_MEMBERS
        {
            self.bits.look_ahead()?;
            if self.is_in_block {
                self.decode_in_block()?;
            } else if self.block_ends_member {
                self.end_member()?;
                if self.bits.bytes_left() == 0 {
                    return Some(Stop::EndOfFile);
                }
                self.start_member()?;
            } else if self.place() >= goal && lowest(self.bits.peek() >> 1, 2) == DYNAMIC {
                return Some(Stop::Goal);
            } else {
                self.start_block()?;
            }
        }
        // Past the end of the file are zeros, which may well have decoded.
        (self.bits.bytes_left() > 0).then_some(Stop::Full)
    }

    fn start_block(&mut self) -> Option<()> {
        self.block_ends_member = self.bits.take(1) == 1;
        match self.bits.take(2) as u64 {
            STORED => return self.copy_stored(),
            FIXED => self.codes.set_fixed()?,
            DYNAMIC => self.codes.read(&mut self.bits)?,
            _ => return None,
        }
        self.steps.set(&self.codes);
        self.is_in_block = true;
        Some(())
    }

    fn copy_stored(&mut self) -> Option<()> {
        let [length, inverse]: [u16; 2] = bytemuck::cast(self.bits.take_bytes::<4>()?);
        let end = (length == !inverse).then_some(self.end + usize::from(length))?;
        while self.end < end {
            let bytes = self.bits.bytes().filter(|bytes| !bytes.is_empty())?;
            let pairs = self.symbols[self.end..end].iter_mut().zip(bytes);
            let count = pairs.len();
            pairs.for_each(|(symbol, &byte)| *symbol = byte.into());
            self.bits.at += 8 * count;
            self.end += count;
        }
        Some(())
    }

    /// Takes steps for as long as it can, and then one symbol by the plain rules.
    fn decode_in_block(&mut self) -> Option<()> {
        let Self { bits, codes, steps, symbols, end, .. } = self;
        *end = self.simd.specialise(
            #[inline(always)]
            || steps.run(bits, symbols, *end),
        );
        match codes.literals.read(bits)? {
            byte @ ..END_OF_BLOCK => (symbols[*end], *end) = (byte, *end + 1),
            END_OF_BLOCK => self.is_in_block = false,
            symbol => {
                let length = Span::of_length(symbol)?.read(bits);
                let distance = Span::of_distance(codes.distances.read(bits)?)?.read(bits);
                copy_match(symbols, *end, length, distance);
                *end += length;
            }
        }
        Some(())
    }

    /// Passes the trailer, and any padding of zeros.
    fn end_member(&mut self) -> Option<()> {
        self.member_ends.push((self.end - WINDOW, Trailer::new(self.bits.take_bytes()?)));
        while let zeros @ 1.. = self.bits.bytes()?.iter().take_while(|&&byte| byte == 0).count() {
            self.bits.at += 8 * zeros;
        }
        Some(())
    }

    fn start_member(&mut self) -> Option<()> {
        // Only the ordinary reader knows what BGZF after other gzip has to end with.
        let header =
            Header::of(self.bits.bytes()?).filter(|header| header.block_bytes.is_none())?;
        self.bits.at += 8 * header.bytes;
        self.block_ends_member = false;
        Some(())
    }
}
