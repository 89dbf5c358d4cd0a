//! What each step of a round works on.

use crate::mapping::deque::Hit;
use crate::mapping::search::{Locus, Search};
use crate::mapping::strand::{Read, Strand};

/// The reads being aligned, and their state.
pub struct Reads<'a> {
    pub reads: &'a [Read],
    pub words: &'a [u64],
    pub searches: &'a mut [Search],
    pub hits: &'a mut [Hit],
}

impl Reads<'_> {
    #[inline(always)]
    pub fn strand(&self, index: u32, locus: &Locus) -> Strand<'_> {
        self.reads[index as usize].strand(self.words, locus.strand)
    }

    #[inline(always)]
    pub fn search_and_hits(&mut self, index: u32) -> (&mut Search, &mut [Hit]) {
        let first = self.reads[index as usize].first_slot() - self.reads[0].first_slot();
        (&mut self.searches[index as usize], &mut self.hits[first..])
    }
}
