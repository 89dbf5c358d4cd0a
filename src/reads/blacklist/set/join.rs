//! Joins the k-mers of one minimizer into pieces, in a way that depends on nothing but their set.
//!
//! Window by window, each distinct k-mer extends a piece that it overlaps, or starts one. Where several
//! could, they pair off in the order of the letters in which they differ.

use super::piece::Piece;
use super::scheme::Scheme;

#[derive(Default)]
pub struct Joiner {
    /// The k-mers of one window, each by its overlap with the window before and then its last letter.
    kmers: Vec<u64>,
    /// The pieces that end in the window before, likewise but by their first letter; and those that end in this.
    open: Vec<u64>,
    next: Vec<u64>,
}

impl Joiner {
    /// Appends to `joined` pieces that have each k-mer of `pieces` once.
    #[inline(always)]
    pub fn join(&mut self, scheme: Scheme, pieces: &[Piece], joined: &mut Vec<Piece>) {
        if let [only] = pieces {
            return joined.push(*only);
        }
        // An entry has what it is sorted by above the index of its piece.
        let (index_of, overlap_of) = (|entry: u64| entry as u32 as usize, |entry: u64| entry >> 34);
        self.open.clear();
        for window in 0..scheme.w {
            let (left_len, bit) = (scheme.w - 1 - window, 1 << window);
            self.kmers.clear();
            for (index, piece) in
                (0..).zip(pieces).filter(|(_, piece)| piece.windows(scheme) & bit != 0)
            {
                let (right, kept) = (piece.right.letters(window), window.saturating_sub(1));
                let overlap =
                    piece.left.letters(left_len) << (2 * kept) | piece.right.letters(kept);
                self.kmers.push((overlap << 2 | right >> (2 * kept)) << 32 | index);
            }
            self.kmers.sort_unstable();
            self.kmers.dedup_by_key(|entry| *entry >> 32);

            let mut open = self.open.iter().copied().peekable();
            self.next.clear();
            for &entry in &self.kmers {
                let kmer = pieces[index_of(entry)].part(scheme, bit);
                while open.next_if(|&own| overlap_of(own) < overlap_of(entry)).is_some() {}
                let index = open
                    .next_if(|&own| overlap_of(own) == overlap_of(entry))
                    .map_or(joined.len(), index_of);
                match joined.get_mut(index) {
                    Some(piece) => piece.right = kmer.right,
                    None => joined.push(kmer),
                }
                let kept = left_len.saturating_sub(1);
                let overlap = kmer.left.letters(kept) << (2 * window) | kmer.right.letters(window);
                self.next.push(
                    (overlap << 2 | kmer.left.letters(left_len) >> (2 * kept)) << 32 | index as u64,
                );
            }
            self.next.sort_unstable();
            std::mem::swap(&mut self.open, &mut self.next);
        }
    }
}
