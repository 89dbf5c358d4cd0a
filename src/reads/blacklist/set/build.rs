//! Writing a `.kbl` file within a given memory.
//!
//! The sequence is held packed, and scanned once for each run of slices whose pieces fit. Scanning
//! costs less than a temporary file of pieces would, and needs no disk.

use std::io::Write;
use std::iter::once;
use std::ops::Range;

use anyhow::{Result, ensure};
use indicatif::{HumanBytes, ProgressBar};
use rayon::prelude::*;

use super::encode::{Encoded, Encoder, SetWriter};
use super::lookup::Tables;
use super::minimizers::{Finder, STEP_WORDS};
use super::piece::Piece;
use super::scheme::Scheme;
use super::slice::{SLICES, slice_of};
use super::sort::Grouped;
use crate::UsageError;
use crate::engine::simd::Simd;
use crate::reads::blacklist::letters::Chunk;
use crate::reads::blacklist::{Allowance, Identity, Letters};
use crate::sequence::MAX_K;

/// For each piece of a pass: the piece, its record and that of the pass before, and room to grow.
const BYTES_PER_PIECE: u64 = 34;
/// For each piece of all passes, since the directories are written last.
const DIRECTORY_BYTES_PER_PIECE: u64 = 2;
/// A pass is written while the next is made, so even with room a large set takes this many.
const USUAL_PASSES: u64 = 3;
const MIN_PIECES_PER_PASS: u64 = 1 << 20;

/// How a set is built. None of this changes the file.
#[derive(Clone, Copy, Debug)]
pub struct Builder {
    /// The bytes that may be used, with those of the [`Letters`].
    pub memory: u64,
    /// The instruction set.
    pub simd: Simd,
}

/// What [`Builder::write`] has written.
#[derive(Clone, Copy, Debug)]
pub struct Built {
    /// The set's size and digest.
    pub identity: Identity,
    /// How often the sequence was scanned.
    pub passes: u64,
}

struct Passes<'a> {
    count: usize,
    letters: &'a Letters,
    others: &'a [Tables<'a>],
    scheme: Scheme,
    simd: Simd,
    progress: &'a ProgressBar,
    /// Each has the pieces of `count` chunks in one pass, by slice. They fit in the cache.
    shares: Vec<Grouped>,
}

/// Fails unless a k-mer of this length can be listed.
pub(crate) fn check_k(k: u8) -> Result<()> {
    ensure!(
        (1..=MAX_K).contains(&k),
        UsageError(format!("k has to be from 1 to {MAX_K}, not {k}"))
    );
    Ok(())
}

impl Default for Builder {
    fn default() -> Self {
        Self { memory: 4 << 30, simd: Simd::best() }
    }
}

impl Builder {
    /// The letters that leave a quarter of the memory to work in. `advice` is for those who have more.
    pub fn allowance(self, advice: &str) -> Allowance {
        let memory = HumanBytes(self.memory);
        Allowance::new(
            self.memory.saturating_mul(2),
            format!("the sequence does not fit in {memory}; {advice}"),
        )
    }

    /// Writes the set of all unbroken windows of `letters`, which messages call `label`.
    pub fn write(
        self,
        letters: &Letters,
        label: &str,
        k: u8,
        output: impl Write + Send,
    ) -> Result<Built> {
        self.write_without(&[], letters, label, k, &ProgressBar::hidden(), output)
    }

    /// The same, less the k-mers of `others`. `progress` counts up to the number of letters.
    pub(crate) fn write_without(
        self,
        others: &[Tables],
        letters: &Letters,
        label: &str,
        k: u8,
        progress: &ProgressBar,
        output: impl Write + Send,
    ) -> Result<Built> {
        check_k(k)?;
        let has_window =
            |index| letters.chunk(index).unbroken(k).iter().any(|&windows| windows != 0);
        ensure!((0..letters.chunks()).any(has_window), "{label}: the list holds no {k}-mers");
        let scheme = Scheme::new(k);
        let count = self.passes(letters, scheme);
        let shares = (0..letters.chunks().div_ceil(count)).map(|_| Grouped::default()).collect();
        let mut passes =
            Passes { count, letters, others, scheme, simd: self.simd, progress, shares };

        let mut writer = SetWriter::new(output)?;
        let (mut encoded, mut unwritten) = (Vec::new(), Vec::new());
        for slices in (0..count).map(|pass| SLICES * pass / count..SLICES * (pass + 1) / count) {
            let encode = || {
                passes.gather(slices.clone());
                passes.encode(slices.len(), &mut encoded);
            };
            rayon::join(|| writer.write(&unwritten), encode).0?;
            (encoded, unwritten) = (unwritten, encoded);
        }
        writer.write(&unwritten)?;
        ensure!(writer.identity.kmers > 0, "{label}: --minus leaves no k-mer");
        Ok(Built { identity: writer.finish(k)?, passes: count as u64 })
    }

    fn passes(self, letters: &Letters, scheme: Scheme) -> usize {
        let pieces = letters.pieces(2.0 / f64::from(scheme.w + 1));
        let held = letters.bytes() + pieces * DIRECTORY_BYTES_PER_PIECE;
        let room = self.memory.saturating_sub(held).max(self.memory / 4).max(8);
        let usual = (pieces / MIN_PIECES_PER_PASS).clamp(1, USUAL_PASSES);
        (pieces * BYTES_PER_PIECE).div_ceil(room).clamp(usual, SLICES as u64) as usize
    }
}

impl Passes<'_> {
    /// Fills the shares with the pieces of these `slices`.
    fn gather(&mut self, slices: Range<usize>) {
        let Self { count, letters, scheme, simd, .. } = *self;
        let gather = |(finder, pieces): &mut (Box<Finder>, Vec<Piece>),
                      (index, share): (usize, &mut Grouped)| {
            pieces.clear();
            for chunk in
                (count * index..letters.chunks()).take(count).map(|index| letters.chunk(index))
            {
                simd.specialise(
                    #[inline(always)]
                    || collect(&chunk, scheme, finder, slices.clone(), pieces),
                );
            }
            share.fill(once(&pieces[..]), slices.len(), |key| slice_of(key) - slices.start);
        };
        self.shares
            .par_iter_mut()
            .enumerate()
            .for_each_init(|| (Finder::new(scheme), Vec::new()), gather);
    }

    /// Encodes the first `slices` of those that were gathered, in place of what `encoded` holds.
    fn encode(&self, slices: usize, encoded: &mut Vec<Encoded>) {
        let encode = |encoder: &mut Encoder, (index, slice)| {
            let parts = self.shares.iter().map(|share| share.group(index));
            self.simd.specialise(
                #[inline(always)]
                || encoder.encode(parts, self.scheme, self.others, slice),
            );
            self.progress.inc(self.letters.letters / SLICES as u64);
        };
        encoded.resize_with(slices, Encoded::default);
        encoded.par_iter_mut().enumerate().for_each_init(Encoder::default, encode);
    }
}

/// Appends to `pieces` those that `chunk` has in `slices`.
#[inline(always)]
fn collect(
    chunk: &Chunk,
    scheme: Scheme,
    finder: &mut Finder,
    slices: Range<usize>,
    pieces: &mut Vec<Piece>,
) {
    let (earlier, unbroken, mut chosen) =
        (pieces.len(), chunk.unbroken(scheme.k as u8), Vec::new());
    for start in (0..unbroken.len()).step_by(STEP_WORDS) {
        finder.step(&chunk.codes, &unbroken, start);
        finder
            .choose(|_, key| slice_of(key).wrapping_sub(slices.start) < slices.len(), &mut chosen);
    }
    for minimizer in chosen {
        Piece::around(
            scheme,
            &chunk.codes,
            minimizer,
            #[inline(always)]
            |piece, _| pieces.push(piece),
        );
    }
    // Far more than their due are a few pieces over and over, which could fill the memory.
    if (pieces.len() - earlier) * SLICES * (scheme.w as usize + 1)
        > 3 * 32 * unbroken.len() * slices.len()
    {
        let mut own = pieces.split_off(earlier);
        own.sort_unstable();
        own.dedup();
        pieces.extend(own);
    }
}
