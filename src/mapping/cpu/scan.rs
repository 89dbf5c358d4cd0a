//! Counts a read's matches at every start of a window, a vector of starts at a time.

use crate::mapping::codes::{self, PER_WORD};
use crate::mapping::strand::Strand;
use crate::mapping::window::Window;

const LANES: usize = 64;
/// Vectors that share the load of a read's base.
const STARTS_AT_ONCE: usize = 2 * LANES;

/// Reused buffers, with a byte for each code.
#[derive(Default)]
pub struct Scanner {
    read: Vec<u8>,
    text: Vec<u8>,
    matches: Vec<u8>,
}

impl Scanner {
    /// The matching bases at each start of `window`.
    #[inline(always)]
    pub fn scan(&mut self, window: &Window, strand: Strand, genome: &[u64]) -> &[u8] {
        let (bases, starts) = (window.scanned(strand.len), window.starts as usize);
        unpack(strand.words, bases.start, bases.len(), &mut self.read);
        unpack(genome, window.first as usize + bases.start, starts + bases.len(), &mut self.text);
        self.matches.resize(starts.next_multiple_of(STARTS_AT_ONCE), 0);
        self.text.resize(self.matches.len() + bases.len(), 0);
        for (index, matches) in self.matches.as_chunks_mut().0.iter_mut().enumerate() {
            let mut counts = [0u8; STARTS_AT_ONCE];
            let texts = self.text[index * STARTS_AT_ONCE..].windows(STARTS_AT_ONCE);
            for (&code, text) in self.read.iter().zip(texts) {
                for start in 0..STARTS_AT_ONCE {
                    counts[start] = counts[start].wrapping_add((text[start] == code).into());
                }
            }
            *matches = counts;
        }
        &self.matches[..starts]
    }
}

/// Replaces `bytes` with `len` codes from `first` on.
#[inline(always)]
fn unpack(words: &[u64], first: usize, len: usize, bytes: &mut Vec<u8>) {
    bytes.resize(len.next_multiple_of(PER_WORD), 0);
    for (index, codes) in bytes.as_chunks_mut::<PER_WORD>().0.iter_mut().enumerate() {
        let pairs = codes::from(words, first + index * PER_WORD).to_le_bytes().map(u16::from);
        *codes = bytemuck::cast(pairs.map(|pair| (pair | pair << 4) & 0x0f0f));
    }
    bytes.truncate(len);
}
