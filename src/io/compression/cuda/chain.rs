//! Follows the true runs of blocks among those that the device has measured, from member to member.

use std::ops::Range;

use super::inflater::{Check, Run};
use crate::io::compression::gzip::deflate::WINDOW;
use crate::io::compression::gzip::{Checksum, Header, Trailer};

/// Where the host could go on: at a member's header, or at a block of any member but one of BGZF.
#[derive(Clone, Copy, Default)]
pub struct Place {
    pub bit: u32,
    /// At a block, how much of its member's text a match may reach.
    pub history: Option<u32>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    EndOfFile,
    /// The text has no room for the next run.
    Full,
    /// What follows is cut short, wrong or unusual.
    Stuck,
}

/// Runs, with their texts end to end.
pub struct Chain {
    pub runs: Vec<Run>,
    /// For each run, the trailer that follows it.
    trailers: Vec<Option<Trailer>>,
    max_text_bytes: usize,
}

impl Chain {
    pub fn new(max_text_bytes: usize) -> Self {
        Self { runs: Vec::new(), trailers: Vec::new(), max_text_bytes }
    }

    pub fn text_len(&self) -> usize {
        self.runs.last().map_or(0, |run| (run.text_start + run.text_len) as usize)
    }

    /// Adds the runs from `place` on, and moves that past them. The file ends with `stored` if
    /// that `is_all`.
    pub fn follow(
        &mut self,
        measured: &[Run],
        stored: &[u8],
        is_all: bool,
        place: &mut Place,
    ) -> Stop {
        while !(is_all && place.history.is_none() && place.bit as usize == 8 * stored.len()) {
            let count = self.runs.len();
            match self.step(measured, stored, is_all, *place) {
                Ok(next) => *place = next,
                Err(stop) => {
                    self.runs.truncate(count);
                    self.trailers.truncate(count);
                    return stop;
                }
            }
        }
        Stop::EndOfFile
    }

    /// Adds the runs up to the next place.
    fn step(
        &mut self,
        measured: &[Run],
        stored: &[u8],
        is_all: bool,
        Place { mut bit, history }: Place,
    ) -> Result<Place, Stop> {
        let mut is_bgzf = false;
        if history.is_none() {
            let header = Header::of(&stored[bit as usize / 8..]).ok_or(Stop::Stuck)?;
            (bit, is_bgzf) = (bit + 8 * header.bytes as u32, header.block_bytes.is_some());
        }
        let mut history = history.unwrap_or(0);
        loop {
            let index = measured.binary_search_by_key(&bit, |run| run.first_bit);
            let run = index.map(|index| measured[index]).or(Err(Stop::Stuck))?;
            if run.end_bit == bit || run.end_bit as usize > 8 * stored.len() {
                return Err(Stop::Stuck);
            }
            if self.text_len() + run.text_len as usize > self.max_text_bytes {
                return Err(Stop::Full);
            }
            self.runs.push(Run { text_start: self.text_len() as u32, history, ..run });
            (bit, history) = (run.end_bit, (history + run.text_len).min(WINDOW as u32));
            if run.ends_member != 0 {
                break;
            }
            self.trailers.push(None);
            if !is_bgzf {
                return Ok(Place { bit, history: Some(history) });
            }
        }
        let (trailer, rest) =
            stored[bit.div_ceil(8) as usize..].split_first_chunk().ok_or(Stop::Stuck)?;
        self.trailers.push(Some(Trailer::new(*trailer)));
        // Only the host knows what may follow a member, and whether BGZF may lack its end marker.
        let ends_file = is_all && rest.is_empty() && !(is_bgzf && history > 0);
        let next = Place { bit: 8 * (stored.len() - rest.len()) as u32, history: None };
        (ends_file || Header::of(rest).is_some()).then_some(next).ok_or(Stop::Stuck)
    }

    /// Checks some runs, which follow text with the `earlier` sum. Returns that since the last trailer.
    pub fn check(
        &self,
        mut runs: Range<usize>,
        checks: &[Check],
        earlier: Checksum,
    ) -> Option<Checksum> {
        runs.try_fold(earlier, |sum, run| {
            let [crc, 0] = checks[run] else { return None };
            sum.followed_by(&Checksum::new(crc, self.runs[run].text_len, self.trailers[run]))
        })
    }
}
