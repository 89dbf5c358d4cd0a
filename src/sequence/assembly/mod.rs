//! The bases of an assembly, at two bits each, as a sketch carries them.
//!
//! A contig's end or any letter but a base ends a *stretch*, and the stretches are stored without gaps.
//! An assembly only knows where its bytes are: in a `.ddl` file, or in the [stash](crate::engine::stash).
//! There they are in the pieces in which they were read, and are joined only when they are needed.

mod codes;
mod piece;
mod shape;
#[cfg(test)]
mod tests;

use std::fmt;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use bytemuck::{cast_slice, cast_slice_mut};
use crc32fast::Hasher;

use codes::Codes;
use piece::{Bytes, Piece};
use shape::BLOCK_WORDS;

pub(crate) use piece::PieceBuilder;
pub(crate) use shape::Shape;

/// The sequence of a genome, without names and gaps. Clones share it.
#[derive(Clone, Default)]
pub struct Assembly(Arc<Shared>);

#[derive(Clone, Default)]
struct Shared {
    pieces: Vec<Piece>,
    shape: Shape,
    /// The CRC-32 of the stored form.
    checksum: OnceLock<u32>,
}

impl Assembly {
    /// The longest that a sketch carries.
    pub const MAX_BASES: u64 = shape::MAX_BASES;

    /// The number of its bases, without N and other ambiguous letters.
    pub fn bases(&self) -> u64 {
        self.0.shape.bases
    }

    /// The letters of each stretch: a contig, or a part of one between ambiguous letters.
    pub fn stretches(&self) -> Result<Vec<Vec<u8>>> {
        let (mut codes, mut ends) = (vec![0; self.shape().words()], vec![0]);
        self.load(&mut codes, &mut ends)?;
        let letter =
            |base: u32| b"ACTG"[(codes[base as usize / 32] >> (base % 32 * 2)) as usize & 3];
        Ok(ends.windows(2).map(|ends| (ends[0]..ends[1]).map(letter).collect()).collect())
    }

    /// One of a single piece. If that began `inside_record`, it continues the one that it is joined to.
    pub(crate) fn build(builder: PieceBuilder, inside_record: bool) -> Result<Self> {
        Ok(builder
            .finish(inside_record)?
            .map_or_else(Self::default, |(piece, checksum)| Self::whole(piece, checksum)))
    }

    /// One whose stored form is in a file from `start` on. It is checked when it is read.
    pub(crate) fn in_file(path: Arc<Path>, start: u64, shape: Shape, checksum: u32) -> Self {
        Self::whole(Piece::new(Bytes::file(path, start, checksum), shape), checksum)
    }

    /// Reads the stored form, and returns its checksum too. It is kept only if it `is_wanted`.
    pub(crate) fn read(
        source: &mut impl Read,
        shape: Shape,
        is_wanted: bool,
    ) -> Result<(Option<Self>, u32)> {
        let (bytes, checksum) = Bytes::read(source, shape.stored_bytes(), is_wanted)?;
        Ok((is_wanted.then(|| Self::whole(Piece::new(bytes, shape), checksum)), checksum))
    }

    fn whole(piece: Piece, checksum: u32) -> Self {
        Self(Shared { shape: piece.shape, pieces: vec![piece], checksum: checksum.into() }.into())
    }

    pub(crate) fn shape(&self) -> Shape {
        self.0.shape
    }

    /// The same for all its clones, and for nothing else while one of those lives.
    pub(crate) fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// This one followed by `other`, unless that is too long.
    pub(crate) fn join(mut self, other: &Self) -> Option<Self> {
        let own = Arc::make_mut(&mut self.0);
        for piece in &other.0.pieces {
            let is_joint = own.pieces.last().is_some_and(|last| piece.continues(last));
            own.shape.bases += piece.shape.bases;
            own.shape.stretches += piece.shape.stretches - u64::from(is_joint);
            own.pieces.push(piece.clone());
            own.checksum.take();
        }
        own.shape.is_possible().then_some(self)
    }

    /// Depends only on the stretches, and not on the pieces.
    pub(crate) fn checksum(&self) -> Result<u32> {
        self.0.checksum.get().map_or_else(|| self.write(&mut std::io::sink()), |&known| Ok(known))
    }

    /// Writes the stored form, and returns its checksum.
    pub(crate) fn write(&self, output: &mut impl Write) -> Result<u32> {
        if let ([piece], Some(&checksum)) = (&self.0.pieces[..], self.0.checksum.get())
            && let Some(blocks) = piece.in_memory()
        {
            blocks.into_iter().try_for_each(|block| output.write_all(block))?;
            return Ok(checksum);
        }
        let mut checksum = Hasher::new();
        let mut write = |bytes: &[u8]| {
            checksum.update(bytes);
            Ok(output.write_all(bytes)?)
        };
        let lengths = self.for_each_block(|words| write(cast_slice(words)))?;
        write(cast_slice(&lengths))?;
        Ok(*self.0.checksum.get_or_init(|| checksum.finalize()))
    }

    /// Fills `codes`, which has to have just its words, and appends the end of each stretch to `ends`.
    pub(crate) fn load(&self, mut codes: &mut [u64], ends: &mut Vec<u32>) -> Result<()> {
        let lengths = match &self.0.pieces[..] {
            [piece] => {
                let mut reader = piece.reader()?;
                reader.read(cast_slice_mut(codes))?;
                reader.lengths()?
            }
            _ => self.for_each_block(|words| {
                codes.split_off_mut(..words.len()).expect("there is room").copy_from_slice(words);
                Ok(())
            })?,
        };
        let mut end = 0;
        ends.extend(lengths.iter().map(|&length| {
            end += length;
            end
        }));
        Ok(())
    }

    /// Passes on the words of the joined pieces, and returns the lengths of the stretches.
    fn for_each_block(&self, mut sink: impl FnMut(&[u64]) -> Result<()>) -> Result<Vec<u32>> {
        let (mut joined, mut lengths, mut block) = (Codes::default(), Vec::new(), Vec::new());
        for (index, piece) in self.0.pieces.iter().enumerate() {
            let (mut reader, bases) = (piece.reader()?, piece.shape.bases as usize);
            for first in (0..bases).step_by(32 * BLOCK_WORDS) {
                let count = (bases - first).min(32 * BLOCK_WORDS);
                block.resize(count.div_ceil(32), 0);
                reader.read(cast_slice_mut(&mut block))?;
                joined.extend(&block, 0..count);
                sink(&joined.words[..joined.len / 32])?;
                joined.drain_full_words();
            }
            let mut own = reader.lengths()?;
            if index > 0 && piece.continues(&self.0.pieces[index - 1]) {
                own[0] += lengths.pop().unwrap_or(0);
            }
            lengths.extend(own);
        }
        sink(&joined.words).map(|()| lengths)
    }
}

impl fmt::Debug for Assembly {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shape().fmt(formatter)
    }
}

/// Compares sizes and checksums. One that cannot be read equals nothing.
impl PartialEq for Assembly {
    fn eq(&self, other: &Self) -> bool {
        self.shape() == other.shape()
            && matches!((self.checksum(), other.checksum()), (Ok(own), Ok(theirs)) if own == theirs)
    }
}
