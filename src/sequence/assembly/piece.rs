//! A part of an assembly that was read at one time, in the stored form.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use bytemuck::{cast_slice, cast_slice_mut};
use crc32fast::Hasher;

use super::codes::{Codes, runs};
use super::shape::{BLOCK_WORDS, Shape};
use crate::engine::stash::Stashed;
use crate::sequence::PackedWords;

/// A piece from a pipe is stashed in blocks of this size, so that it is never in memory whole.
const STASHED_BYTES: u64 = 8 * BLOCK_WORDS as u64;
const DAMAGED: &str = "a sketch's sequence is corrupt, or the file was changed while it was in use";

#[derive(Clone)]
pub(super) struct Piece {
    bytes: Bytes,
    pub shape: Shape,
    /// Whether its first letter is a base, and follows another piece's last in one record.
    starts_open: bool,
    /// Whether its last letter is a base.
    ends_open: bool,
}

#[derive(Clone)]
pub(super) enum Bytes {
    /// All but the last have [`STASHED_BYTES`].
    Stashed(Arc<[Stashed]>),
    /// By its path, since a search may have more files than it can keep open.
    File { path: Arc<Path>, start: u64, checksum: u32 },
}

impl Bytes {
    pub fn file(path: Arc<Path>, start: u64, checksum: u32) -> Self {
        Self::File { path, start, checksum }
    }

    /// The next `len` bytes of `source`, or none unless they `are_wanted`, and their checksum.
    pub fn read(source: &mut impl Read, len: u64, are_wanted: bool) -> Result<(Self, u32)> {
        let (mut blocks, mut checksum) = (Vec::new(), Hasher::new());
        for start in (0..len).step_by(STASHED_BYTES as usize) {
            let mut block = vec![0; (len - start).min(STASHED_BYTES) as usize];
            source.read_exact(&mut block)?;
            checksum.update(&block);
            blocks.extend(are_wanted.then(|| Stashed::new(block)).transpose()?);
        }
        Ok((Self::Stashed(blocks.into()), checksum.finalize()))
    }
}

impl Piece {
    pub fn new(bytes: Bytes, shape: Shape) -> Self {
        Self { bytes, shape, starts_open: false, ends_open: false }
    }

    /// Whether its first stretch is the rest of the last one of `previous`.
    pub fn continues(&self, previous: &Self) -> bool {
        self.starts_open && previous.ends_open
    }

    /// Its blocks, if all are in memory.
    pub fn in_memory(&self) -> Option<Vec<&[u8]>> {
        match &self.bytes {
            Bytes::Stashed(blocks) => blocks.iter().map(Stashed::as_slice).collect(),
            Bytes::File { .. } => None,
        }
    }

    pub fn reader(&self) -> Result<Reader<'_>> {
        let file = match &self.bytes {
            Bytes::File { path, .. } => {
                Some(File::open(path).with_context(|| format!("cannot open {}", path.display()))?)
            }
            Bytes::Stashed(_) => None,
        };
        Ok(Reader { piece: self, file, place: 0, checksum: Hasher::new() })
    }
}

/// Reads the codes of a piece, and then its [`lengths`](Self::lengths).
pub(super) struct Reader<'a> {
    piece: &'a Piece,
    file: Option<File>,
    place: u64,
    checksum: Hasher,
}

impl Reader<'_> {
    pub fn read(&mut self, mut target: &mut [u8]) -> Result<()> {
        match &self.piece.bytes {
            Bytes::File { path, start, .. } => {
                let file = self.file.as_ref().expect("it was opened");
                let outcome = file.read_exact_at(target, start + self.place);
                outcome.with_context(|| format!("{}: {DAMAGED}", path.display()))?;
                self.checksum.update(target);
                self.place += target.len() as u64;
            }
            Bytes::Stashed(blocks) => {
                while !target.is_empty() {
                    let (block, within) = (self.place / STASHED_BYTES, self.place % STASHED_BYTES);
                    let count = target.len().min((STASHED_BYTES - within) as usize);
                    let part = target.split_off_mut(..count).expect("it is no longer");
                    blocks[block as usize].read_at(within, part)?;
                    self.place += count as u64;
                }
            }
        }
        Ok(())
    }

    /// The lengths of the stretches. Only now is damage to the codes found.
    pub fn lengths(mut self) -> Result<Vec<u32>> {
        let Shape { bases, stretches } = self.piece.shape;
        let mut lengths = vec![0u32; stretches as usize];
        self.read(cast_slice_mut(&mut lengths))?;
        if let Bytes::File { path, checksum, .. } = &self.piece.bytes {
            ensure!(self.checksum.finalize() == *checksum, "{}: {DAMAGED}", path.display());
        }
        ensure!(
            !lengths.contains(&0) && lengths.iter().copied().map(u64::from).sum::<u64>() == bases,
            "a sketch's sequence is corrupt: its stretches do not add up"
        );
        Ok(lengths)
    }
}

/// Makes a piece from packed letters.
#[derive(Default)]
pub struct PieceBuilder {
    codes: Codes,
    lengths: Vec<u32>,
    /// Known from the first letter on.
    starts_open: Option<bool>,
    ends_open: bool,
}

impl PieceBuilder {
    /// Appends these `letters` of `words`, which directly follow those before.
    pub fn extend(&mut self, words: PackedWords, letters: Range<usize>) {
        if letters.is_empty() {
            return;
        }
        self.codes.words.reserve(letters.len() / 32 + 1);
        let mut last_end = None;
        for run in runs(words, letters.clone()) {
            let is_at_start = run.start == letters.start;
            self.starts_open.get_or_insert(is_at_start);
            match self.lengths.last_mut() {
                Some(length) if is_at_start && self.ends_open => *length += run.len() as u32,
                _ => self.lengths.push(run.len() as u32),
            }
            last_end = Some(run.end);
            self.codes.extend(words.0, run);
        }
        self.starts_open.get_or_insert(false);
        self.ends_open = last_end == Some(letters.end);
    }

    /// The piece and its checksum, unless there were no letters.
    pub(super) fn finish(self, inside_record: bool) -> Result<Option<(Piece, u32)>> {
        let Some(starts_open) = self.starts_open else { return Ok(None) };
        let shape = Shape { bases: self.codes.len as u64, stretches: self.lengths.len() as u64 };
        let mut stored = Read::chain(cast_slice(&self.codes.words), cast_slice(&self.lengths));
        let (bytes, checksum) = Bytes::read(&mut stored, shape.stored_bytes(), true)?;
        let (starts_open, ends_open) = (starts_open && inside_record, self.ends_open);
        Ok(Some((Piece { bytes, shape, starts_open, ends_open }, checksum)))
    }
}
