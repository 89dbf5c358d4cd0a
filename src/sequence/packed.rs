//! A batch of sequence at three bits a letter: what crosses the bus, and what both back ends hash.

use std::mem;
use std::ops::Range;

use anyhow::Result;

use super::pack::{Composition, pack};
use super::{MAX_K, wrapped};
use crate::engine::gpu::{Memory, Staging};
use crate::engine::simd::Simd;
use crate::io::records::sequence::SequenceReader;

/// Letters wait in a buffer of this size, which stays in the first-level cache, to be packed.
const PENDING_LETTERS: usize = 16 << 10;
/// Letters are packed, and pieces aligned, in groups of this many.
const GROUP: usize = 64;
/// Enough to get past whatever has stopped [`wrapped::pack`].
const MIN_BITE: usize = 2 * wrapped::GROUP;

/// Pieces of sequence, each starting on a word and ending in at least one break.
///
/// A word of `codes` holds 32 letters, the first lowest. The same word of `breaks` has a bit set
/// for each that is not a base.
pub struct PackedSequence {
    simd: Simd,
    capacity: usize,
    codes: Staging<u64>,
    breaks: Staging<u32>,
    words: usize,
    pending: Box<Pending>,
    pending_len: usize,
    /// The letters to read before [`wrapped::pack`] is tried again. It grows while that fails.
    bite: usize,
    piece_start: usize,
    piece_composition: Composition,
}

#[repr(align(64))]
struct Pending([u8; PENDING_LETTERS + GROUP]);

impl PackedSequence {
    /// Allocates room for `capacity` letters.
    pub fn new(capacity: usize, memory: Memory, simd: Simd) -> Result<Self> {
        // The last piece's padding, and the word after it.
        let words = (capacity + GROUP) / 32 + 1;
        Ok(Self {
            simd,
            capacity,
            codes: memory.allocate(words)?,
            breaks: memory.allocate(words)?,
            words: 0,
            pending: Box::new(Pending([0; _])),
            pending_len: 0,
            bite: MIN_BITE,
            piece_start: 0,
            piece_composition: Composition::default(),
        })
    }

    /// Forgets all pieces.
    pub fn clear(&mut self) {
        (self.words, self.pending_len, self.piece_start) = (0, 0, 0);
        self.piece_composition = Composition::default();
    }

    /// How many more letters fit.
    pub fn room(&self) -> usize {
        self.capacity.saturating_sub(self.len())
    }

    /// The letters so far, with those that pad the ended pieces.
    pub(crate) fn len(&self) -> usize {
        32 * self.words + self.pending_len
    }

    /// Lets `write` put letters into the slice that it is given, and adds as many as it says to
    /// the current piece. The slice is empty only if there is no [`room`](Self::room).
    pub fn append_with(&mut self, write: impl FnOnce(&mut [u8]) -> Result<usize>) -> Result<usize> {
        if self.pending_len > PENDING_LETTERS / 2 {
            // Leaves enough behind for `tail`.
            self.pack_pending((self.pending_len - usize::from(MAX_K)) / GROUP * GROUP);
        }
        let end = PENDING_LETTERS.min(self.pending_len + self.room());
        let count = write(&mut self.pending.0[self.pending_len..end])?;
        self.pending_len += count;
        Ok(count)
    }

    /// Adds some more of the record that `reader` is in to the current piece, and returns how many
    /// letters: none only if the record has ended. There has to be [`room`](Self::room).
    pub(crate) fn append_from(&mut self, reader: &mut SequenceReader) -> Result<usize> {
        let bite = self.bite - self.pending_len % GROUP;
        let count = self.append_with(|letters| {
            let wanted = bite.min(letters.len());
            reader.read_letters(&mut letters[..wanted])
        })?;
        // The last of the room is filled by way of `pending`, for `tail`.
        if count < bite || self.room() < MIN_BITE {
            return Ok(count);
        }
        self.pack_pending(self.pending_len);
        let words = self.words..self.words + (self.room() - GROUP) / 32;
        let mut composition = Composition::default();
        reader.take_lines(|text| {
            let consumed;
            (consumed, composition) = wrapped::pack(self.simd, text, &mut self.codes[words]);
            (consumed, composition.acgt as usize)
        })?;
        let packed = composition.acgt as usize;
        self.breaks[self.words..][..packed / 32].fill(0);
        self.words += packed / 32;
        self.piece_composition += composition;
        self.bite = if packed > 0 { MIN_BITE } else { (2 * self.bite).min(PENDING_LETTERS / 2) };
        Ok(count + packed)
    }

    /// Adds `letters` to the current piece. Panics if they do not fit.
    pub fn append(&mut self, mut letters: &[u8]) {
        assert!(letters.len() <= self.room());
        while !letters.is_empty() {
            let copied = self.append_with(|target| Ok(std::io::Read::read(&mut letters, target)?));
            copied.expect("reading a slice cannot fail");
        }
    }

    /// Starts a piece with so many `words`, which the caller fills, and which have this `composition`.
    pub(super) fn append_words(
        &mut self,
        words: usize,
        composition: Composition,
    ) -> (&mut [u64], &mut [u32]) {
        assert!(self.pending_len == 0 && 32 * words <= self.room());
        let own = self.words..self.words + words;
        self.words = own.end;
        self.piece_composition += composition;
        (&mut self.codes[own.clone()], &mut self.breaks[own])
    }

    /// The last `count` letters, at most [`MAX_K`], of a piece that has filled the room; all if it has
    /// fewer.
    pub fn tail(&self, count: usize) -> &[u8] {
        &self.pending.0[self.pending_len.saturating_sub(count)..self.pending_len]
    }

    /// Ends the current piece, and returns its words and its composition.
    pub fn end_piece(&mut self) -> (Range<usize>, Composition) {
        let padded = (self.pending_len + 1).next_multiple_of(GROUP);
        self.pending.0[self.pending_len..padded].fill(b'N');
        self.pending_len = padded;
        self.pack_pending(padded);
        let start = mem::replace(&mut self.piece_start, self.words);
        (start..self.words, mem::take(&mut self.piece_composition))
    }

    /// The codes and breaks of the ended pieces, and of one word more, whose contents mean nothing.
    pub fn words(&self) -> (&[u64], &[u32]) {
        (&self.codes[..=self.piece_start], &self.breaks[..=self.piece_start])
    }

    fn pack_pending(&mut self, count: usize) {
        let (codes, breaks) = (&mut self.codes[self.words..], &mut self.breaks[self.words..]);
        self.piece_composition += pack(self.simd, &self.pending.0[..count], codes, breaks);
        self.words += count / 32;
        self.pending.0.copy_within(count..self.pending_len, 0);
        self.pending_len -= count;
    }
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;
    use crate::io::Input;
    use crate::simulate;

    /// A reader that stands at the first letter of `text`.
    fn reader(text: &[u8], simd: Simd) -> SequenceReader {
        let input = Input::new("x", Cursor::new([b">a\n", text].concat())).unwrap();
        let mut reader = SequenceReader::new(input, simd).unwrap();
        assert!(reader.next_record().unwrap());
        reader
    }

    #[test]
    fn a_record_packs_as_its_letters_do_however_it_is_wrapped() {
        let mut rng = fastrand::Rng::with_seed(9);
        for (width, line_end) in (1..150).chain([20_000]).zip(["\n", "\n", "\r\n"].iter().cycle()) {
            let mut letters = simulate::bases(&mut rng, 20_000);
            (0..rng.usize(..5)).for_each(|_| letters[rng.usize(..20_000)] = b"aN-"[rng.usize(..3)]);
            let mut text = Vec::from_iter(letters.chunks(width)).join(line_end.as_bytes());
            text.insert(rng.usize(..text.len()), b'\n');
            let capacity = rng.usize(100..30_000);
            letters.truncate(capacity);
            for simd in Simd::available() {
                let new = || PackedSequence::new(capacity, Memory::Heap, simd).unwrap();
                let (mut plain, mut fast, mut reader) = (new(), new(), reader(&text, simd));
                plain.append(&letters);
                // A batch is reused, so that its breaks start out set.
                fast.append(&vec![b'N'; capacity]);
                fast.end_piece();
                fast.clear();
                while fast.room() > 0 && fast.append_from(&mut reader).unwrap() > 0 {}
                assert!(fast.room() > 0 || fast.tail(31) == plain.tail(31));
                let (words, composition) = plain.end_piece();
                assert_eq!(fast.end_piece(), (words.clone(), composition));
                assert_eq!(fast.words().0[words.clone()], plain.words().0[words.clone()]);
                assert_eq!(fast.words().1[words.clone()], plain.words().1[words]);
            }
        }
    }

    #[test]
    fn a_fault_after_regular_lines_is_found_on_its_line() {
        let lines = format!("{}\n", "ACGT".repeat(16)).repeat(200);
        for (length, simd) in (8000..8600).zip(Simd::available().into_iter().cycle()) {
            let mut reader = reader(format!("{}A>{lines}", &lines[..length]).as_bytes(), simd);
            let mut sequence = PackedSequence::new(30_000, Memory::Heap, simd).unwrap();
            let fault = (0..100).find_map(|_| sequence.append_from(&mut reader).err()).unwrap();
            let expected = format!("line {}: `>` inside a line", 2 + length / 65);
            assert!(fault.to_string().contains(&expected), "{fault}");
        }
    }
}
