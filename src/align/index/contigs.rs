//! The contigs of a genome, and where they lie in the index's text.
//!
//! The text is the contigs end to end, with void before, between and after them.

use crate::align::MOST_BASES;
use crate::align::scoring::BAND;

/// Room for a read that overhangs the first contig. The codes have as much after the text.
pub const MARGIN: usize = (MOST_BASES + 2 * BAND).next_multiple_of(64);
/// After each contig.
pub const VOID_BASES: usize = 64;

/// A sequence of the genome.
#[derive(Clone, Debug, PartialEq)]
pub struct Contig {
    /// The first word of its header.
    pub name: Box<[u8]>,
    /// Its letters, Ns included.
    pub len: u64,
    /// Where it starts in the text.
    pub(super) start: u64,
}

/// The contigs, in the genome's order.
#[derive(Clone, Debug, Default)]
pub struct Contigs(Vec<Contig>);

impl Contigs {
    /// All of them.
    pub fn all(&self) -> &[Contig] {
        &self.0
    }

    /// The letters of all.
    pub fn bases(&self) -> u64 {
        self.0.iter().map(|contig| contig.len).sum()
    }

    /// The number of the contig at a position of the text, and the offset in it.
    pub fn find(&self, position: u64) -> (usize, u64) {
        let number = self.0.partition_point(|contig| contig.start <= position) - 1;
        (number, position - self.0[number].start)
    }

    pub(super) fn push(&mut self, name: &[u8], len: u64) {
        self.0.push(Contig { name: name.into(), len, start: self.text_len() });
    }

    pub(super) fn text_len(&self) -> u64 {
        let end =
            |last: &Contig| last.start.saturating_add(last.len).saturating_add(VOID_BASES as u64);
        self.0.last().map_or(MARGIN as u64, end)
    }
}
