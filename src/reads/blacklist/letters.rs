//! The sequences that a list is made from, packed, before any k is chosen.
//!
//! They are FASTA, FASTQ, SAM or BAM, with a k-mer or something longer in each record; one k-mer a line;
//! or a `.kbl` file, which stays where it is and is spelled out as it is needed.

use std::borrow::Cow;
use std::io::Read;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;

use super::lines;
use super::set::{SLICES, Stored};
use crate::engine::gpu::Memory;
use crate::io::Input;

use crate::engine::simd::Simd;
use crate::io::records::format::ReadFormat;
use crate::io::records::sequence::SequenceReader;
use crate::io::samples::paths::{self, InputFile};
use crate::sequence::windows::{COMPLEMENT, find_unbroken, kmer_at};
use crate::sequence::{MAX_K, PackedSequence, spell};
use crate::summary::count;

const CHUNK_LETTERS: usize = 128 << 10;
/// A chunk of a list has about this many k-mers, or one slice.
const CHUNK_KMERS: u64 = 1 << 16;
/// What a chunk repeats of the one before, so that no window is lost. A set does not mind repeats.
const OVERLAP: usize = MAX_K as usize - 1;

/// Sequences at three bits a letter, with a break between them.
#[derive(Default)]
pub struct Letters {
    chunks: Vec<Chunk>,
    lists: Vec<Stored>,
    /// The further chunks: each a list, and some of its slices.
    list_chunks: Vec<(usize, Range<usize>)>,
    /// Records or lines.
    pub entries: u64,
    /// Their letters.
    pub letters: u64,
    /// Of the shortest and the longest that is not empty.
    lengths: Option<[u64; 2]>,
    /// How many entries have each length that is too short for some k.
    short: [u64; MAX_K as usize],
    /// The longest entry of each joined file that has several, and what messages call the file.
    longest_by_file: Vec<(u64, String)>,
    files: usize,
}

/// The words of a [`PackedSequence`], and one more.
#[derive(Clone, Default)]
pub(super) struct Chunk {
    pub codes: Vec<u64>,
    pub breaks: Vec<u32>,
}

/// How many letters may be read, and what to say of more.
pub struct Allowance {
    left: AtomicU64,
    refusal: String,
}

struct Packer<'a> {
    sequence: PackedSequence,
    letters: Letters,
    allowance: &'a Allowance,
    label: String,
}

impl Allowance {
    /// Room for this many letters.
    pub fn new(letters: u64, refusal: String) -> Self {
        Self { left: letters.into(), refusal }
    }
}

impl Letters {
    /// Reads files side by side, each with `read`.
    pub(super) fn of_files(
        files: &[InputFile],
        read: impl Fn(Input) -> Result<Self> + Sync,
    ) -> Result<Self> {
        let read = |file: &InputFile| read(file.open()?);
        let each: Vec<_> = files.par_iter().with_max_len(1).map(read).collect();
        let join = |all: Self, (own, file): (Result<_>, &InputFile)| {
            Ok(all.join(own?, paths::label(&file.path)))
        };
        each.into_iter().zip(files).try_fold(Self::default(), join)
    }

    /// Tells the format from the content.
    pub fn read(input: Input, allowance: &Allowance) -> Result<Self> {
        let mut packer = Packer::new(input.label(), allowance)?;
        match input.head() {
            _ if Stored::recognises(&input) => return Ok(Self::of_list(Stored::open(input)?)),
            head if ReadFormat::recognises(head) => packer.add_records(input)?,
            _ => packer.add_lines(input)?,
        }
        packer.finish()
    }

    /// Those of some groups of sequences.
    pub(crate) fn of_sequences(
        groups: impl Iterator<Item = Result<Vec<Vec<u8>>>>,
        label: &str,
        allowance: &Allowance,
    ) -> Result<Self> {
        let mut packer = Packer::new(label, allowance)?;
        for group in groups {
            for mut unread in group?.iter().map(Vec::as_slice) {
                packer.add_entry(|letters| Ok(unread.read(letters)?))?;
            }
        }
        packer.finish()
    }

    pub(super) fn of_list(list: Stored) -> Self {
        let (k, entries) = (list.facts.k, list.facts.kmers);
        let step = (SLICES as u64 * CHUNK_KMERS / entries.max(1)).clamp(1, SLICES as u64) as usize;
        let list_chunks =
            (0..SLICES).step_by(step).map(|first| (0, first..SLICES.min(first + step))).collect();
        let mut short = [0; _];
        short.get_mut(k as usize).into_iter().for_each(|short| *short = entries);
        Self {
            lists: vec![list],
            list_chunks,
            entries,
            letters: k * entries,
            lengths: Some([k; 2]),
            short,
            ..Self::default()
        }
    }

    /// The letters of these k-mers.
    pub fn of_kmers(kmers: impl Iterator<Item = u64>, k: u8) -> Result<Self> {
        let allowance = Allowance::new(u64::MAX, String::new());
        let mut packer = Packer::new("", &allowance)?;
        packer.add_kmers(kmers, k)?;
        packer.finish()
    }

    /// Entries that all have one length, of at most [`MAX_K`], are k-mers already.
    pub fn own_k(&self) -> Option<u8> {
        let [shortest, longest] = self.lengths?;
        (shortest == longest && longest <= MAX_K.into()).then_some(longest as u8)
    }

    /// The k that was `asked` for, else their own, else the greatest. Fails if a file would add
    /// nothing to the others, as a list of shorter k-mers would.
    pub fn settle_k(&self, asked: Option<u8>) -> Result<u8> {
        let k = asked.or(self.own_k()).unwrap_or(MAX_K);
        match self.longest_by_file.iter().find(|(longest, _)| *longest < k.into()) {
            Some((longest, label)) if self.files > 1 => {
                bail!(
                    "{label} has no {k}-mers, since its longest entry has {longest} letters; give a smaller -k"
                )
            }
            _ => Ok(k),
        }
    }

    /// What to tell the user, if some entries of the input `label` are too short to add a k-mer.
    pub fn warning(&self, label: &str, k: u8) -> Option<String> {
        let short = self.short.iter().take(k.into()).skip(1).sum();
        let entries = count(short, "entry is", "entries are");
        (short > 0).then(|| format!("{label}: {entries} shorter than k={k}, and can match nothing; a smaller -k would list more"))
    }

    /// The canonical k-mer of each unbroken window, and of some windows twice.
    pub(super) fn kmers(&self, k: u8) -> impl Iterator<Item = u64> {
        (0..self.chunks()).map(|index| self.chunk(index)).flat_map(move |chunk| {
            let unbroken = chunk.unbroken(k);
            let windows = 0..32 * unbroken.len();
            let windows =
                windows.filter(move |window| unbroken[window / 32] >> (window % 32) & 1 == 1);
            windows.map(move |window| kmer_at(&chunk.codes, window, k))
        })
    }

    pub(super) fn chunks(&self) -> usize {
        self.chunks.len() + self.list_chunks.len()
    }

    pub(super) fn chunk(&self, index: usize) -> Cow<'_, Chunk> {
        let Some(index) = index.checked_sub(self.chunks.len()) else {
            return Cow::Borrowed(&self.chunks[index]);
        };
        let ((list, slices), mut chunk) = (&self.list_chunks[index], Chunk::default());
        // Complemented, letters with the first highest are their other strand with the first lowest.
        self.lists[*list].spell(slices.clone(), |letters, len| {
            for word in 0..=len / 32 {
                chunk.codes.push((letters >> (64 * word)) as u64 ^ COMPLEMENT);
                chunk.breaks.push((u64::MAX << len >> (32 * word)) as u32);
            }
        });
        chunk.codes.push(0);
        chunk.breaks.push(u32::MAX);
        Cow::Owned(chunk)
    }

    /// The memory that they take.
    pub(super) fn bytes(&self) -> u64 {
        self.places() * 3 / 8
    }

    /// About the most pieces that they give, if sequence has this many for each letter.
    pub(super) fn pieces(&self, density: f64) -> u64 {
        let of_list = |list: &Stored| {
            if list.is_current() { list.file.bytes() / 8 } else { list.facts.kmers }
        };
        (self.places() as f64 * density) as u64 + self.lists.iter().map(of_list).sum::<u64>()
    }

    fn places(&self) -> u64 {
        self.chunks.iter().map(|chunk| 32 * chunk.codes.len() as u64).sum()
    }

    fn join(mut self, other: Self, label: String) -> Self {
        // A lone short record is a scrap of sequence, as any file may hold, and no list.
        let lengths = other.lengths.filter(|_| other.entries > 1);
        self.longest_by_file.extend(lengths.map(|[_, longest]| (longest, label)));
        self.files += 1;
        self.chunks.extend(other.chunks);
        self.list_chunks.extend(
            other.list_chunks.into_iter().map(|(list, slices)| (self.lists.len() + list, slices)),
        );
        self.lists.extend(other.lists);
        self.entries += other.entries;
        self.letters += other.letters;
        self.short.iter_mut().zip(other.short).for_each(|(own, other)| *own += other);
        other.lengths.into_iter().flatten().for_each(|length| self.note_length(length));
        self
    }

    fn note_length(&mut self, length: u64) {
        let [shortest, longest] = self.lengths.unwrap_or([length; 2]);
        self.lengths = Some([shortest.min(length), longest.max(length)]);
    }
}

impl Chunk {
    /// A bit for each window that has no break.
    #[inline(always)]
    pub fn unbroken(&self, k: u8) -> Vec<u32> {
        let mut unbroken = Vec::new();
        find_unbroken(&self.breaks, k, &mut unbroken);
        unbroken
    }
}

impl<'a> Packer<'a> {
    fn new(label: &str, allowance: &'a Allowance) -> Result<Self> {
        let sequence = PackedSequence::new(CHUNK_LETTERS, Memory::Heap, Simd::best())?;
        Ok(Self { sequence, letters: Letters::default(), allowance, label: label.into() })
    }

    fn finish(mut self) -> Result<Letters> {
        self.end_chunk().map(|()| self.letters)
    }

    fn add_records(&mut self, input: Input) -> Result<()> {
        let mut reader = SequenceReader::new(input, Simd::best())?;
        while reader.next_record()? {
            self.add_entry(|letters| reader.read_letters(letters))?;
        }
        Ok(())
    }

    fn add_lines(&mut self, input: Input) -> Result<()> {
        lines::read(input, |mut entry| self.add_entry(|letters| Ok(entry.read(letters)?)))
    }

    fn add_kmers(&mut self, mut kmers: impl Iterator<Item = u64>, k: u8) -> Result<()> {
        kmers.try_for_each(|kmer| {
            let mut unread = spell(kmer, k);
            self.add_entry(|room| {
                Ok(room.iter_mut().zip(&mut unread).map(|(to, letter)| *to = letter).count())
            })
        })
    }

    /// Adds what `read` gives, until that is nothing.
    fn add_entry(&mut self, mut read: impl FnMut(&mut [u8]) -> Result<usize>) -> Result<()> {
        let mut length = 0;
        loop {
            if self.sequence.room() == 0 {
                self.end_chunk()?;
            }
            match self.sequence.append_with(&mut read)? {
                0 => break,
                count => length += count as u64,
            }
        }
        self.sequence.append(b"N");
        self.letters.entries += 1;
        self.letters.letters += length;
        self.letters.short.get_mut(length as usize).into_iter().for_each(|short| *short += 1);
        if length > 0 {
            self.letters.note_length(length);
        }
        Ok(())
    }

    fn end_chunk(&mut self) -> Result<()> {
        let tail = self.sequence.tail(OVERLAP).to_vec();
        let taken = 32 * self.sequence.end_piece().0.len() as u64;
        let Allowance { left, refusal } = self.allowance;
        let has_room = left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(taken)).is_ok();
        ensure!(has_room, "{}: {refusal}", self.label);
        let (codes, breaks) = self.sequence.words();
        self.letters.chunks.push(Chunk { codes: codes.into(), breaks: breaks.into() });
        self.sequence.clear();
        self.sequence.append(&tail);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reads::blacklist::Blacklist;

    fn read(text: &'static str, k: u8) -> Result<Blacklist> {
        Blacklist::read(Input::new("list", text.as_bytes())?, k)
    }

    #[test]
    fn identity_ignores_format_order_strand_and_repeats() {
        let identity = read("AACGT\nACGTC\nGGGGG\n", 5).unwrap().identity();
        assert_eq!(identity.kmers, 3);
        assert_eq!(identity.to_string().parse::<super::super::Identity>().unwrap(), identity);
        for text in [
            "\u{feff}\r\nccccc \r\n\r\nACGTC\r\nACGTT\r\nGGGGG",
            "AACGT\rACGTC\rGGGGG\r",
            ">1\nAACGT\n>2\nGACGT\n>3\nGGGGG\n",
            ">fused\nAACG\nTCNGGGGGGG\n>short\nAC\n",
        ] {
            assert_eq!(read(text, 5).unwrap().identity(), identity, "{text:?}");
        }
        assert_ne!(read("AACGT\nACGTC\nGGGGA\n", 5).unwrap().identity(), identity);
    }

    #[test]
    fn useless_lists_are_refused() {
        for (text, expected) in [
            (">1\nAACGTA\n>2\nGACGTA\n", "list lists 6-mers, but the sketches have k=5"),
            ("ACG\n", "list lists 3-mers, but the sketches have k=5"),
            ("", "list: the blacklist holds no 5-mers"),
            ("ACNGT\n", "list: the blacklist holds no 5-mers"),
            ("AACGT\nkmer\n", "list: line 2: expected FASTA or one k-mer a line, found \"kmer\""),
        ] {
            assert_eq!(read(text, 5).unwrap_err().to_string(), expected);
        }
    }
}
