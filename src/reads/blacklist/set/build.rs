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

use super::join::Joiner;
use super::lookup::{Place, Tables};
use super::minimizers::{Finder, STEP_WORDS};
use super::piece::Piece;
use super::scheme::Scheme;
use super::slice::{self, Record, SLICES, slice_of};
use super::sort::{Grouped, Sorter};
use super::stored::{Facts, KBL};
use crate::UsageError;
use crate::engine::simd::Simd;
use crate::io::container::ContainerWriter;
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
/// The pieces of a minimizer that has more are scattered, so that no lookup has many to search.
const MAX_PIECES_PER_KEY: usize = 32;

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

#[derive(Default)]
struct Encoded {
    directory: Vec<u64>,
    records: Vec<u64>,
    identity: Identity,
}

/// What a thread turns pieces into a slice with.
#[derive(Default)]
struct Encoder {
    sorter: Sorter,
    joiner: Joiner,
    joined: Vec<Piece>,
    records: Vec<Record>,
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
        let pieces = letters.pieces(2.0 / f64::from(scheme.w + 1));
        let held = letters.bytes() + pieces * DIRECTORY_BYTES_PER_PIECE;
        let room = self.memory.saturating_sub(held).max(self.memory / 4).max(8);
        let usual = (pieces / MIN_PIECES_PER_PASS).clamp(1, USUAL_PASSES);
        let passes = (pieces * BYTES_PER_PIECE).div_ceil(room).clamp(usual, SLICES as u64) as usize;

        let mut writer = ContainerWriter::new(output, &KBL)?;
        let (mut places, mut directories, mut identity) =
            (vec![Place::default()], Vec::new(), Identity::default());
        let mut write = |slices: &[Encoded]| {
            slices.iter().try_for_each(|slice| {
                directories.extend_from_slice(&slice.directory);
                let records = places[places.len() - 1].records + slice.records.len() as u64;
                places.push(Place { records, directory: directories.len() as u64 });
                identity = identity + slice.identity;
                writer.write_all(bytemuck::cast_slice(&slice.records))
            })
        };
        // A share holds the pieces that some chunks have in one pass, by slice. They fit in the cache.
        let mut shares =
            Vec::from_iter((0..letters.chunks().div_ceil(passes)).map(|_| Grouped::default()));
        let (mut encoded, mut unwritten) = (Vec::new(), Vec::new());
        for slices in (0..passes).map(|pass| SLICES * pass / passes..SLICES * (pass + 1) / passes) {
            encoded.resize_with(slices.len(), Encoded::default);
            let encode = || {
                let new = || (Finder::new(scheme), Vec::new());
                shares.par_iter_mut().enumerate().for_each_init(
                    new,
                    |(finder, pieces), (index, share)| {
                        pieces.clear();
                        for chunk in passes * index..letters.chunks().min(passes * (index + 1)) {
                            let chunk = letters.chunk(chunk);
                            self.simd.specialise(
                                #[inline(always)]
                                || collect(&chunk, scheme, finder, slices.clone(), pieces),
                            );
                        }
                        share.fill(once(&pieces[..]), slices.len(), |key| {
                            slice_of(key) - slices.start
                        });
                    },
                );
                encoded.par_iter_mut().enumerate().for_each_init(
                    Encoder::default,
                    |encoder, (index, slice)| {
                        let parts = shares.iter().map(|share| share.group(index));
                        self.simd.specialise(
                            #[inline(always)]
                            || encoder.encode(parts, scheme, others, slice),
                        );
                        progress.inc(letters.letters / SLICES as u64);
                    },
                );
            };
            rayon::join(|| write(&unwritten), encode).0?;
            (encoded, unwritten) = (unwritten, encoded);
        }
        write(&unwritten)?;
        ensure!(identity.kmers > 0, "{label}: --minus leaves no k-mer");
        writer.end_section()?;
        writer.section::<u64>(&directories)?;
        writer.section(&places)?;
        let digest = bytemuck::cast(identity.digest);
        writer.section(&[Facts { k: k.into(), kmers: identity.kmers, digest }])?;
        writer.finish()?;
        Ok(Built { identity, passes: passes as u64 })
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

impl Encoder {
    /// Makes `slice` of the k-mers that these `parts` have and `others` lack.
    #[inline(always)]
    fn encode<'a>(
        &mut self,
        parts: impl Iterator<Item = &'a [Piece]> + Clone,
        scheme: Scheme,
        others: &[Tables],
        slice: &mut Encoded,
    ) {
        let pieces = self.sorter.distinct(parts);
        others.iter().for_each(|other| subtract(pieces, *other));
        self.records.clear();
        slice.identity = Identity::default();
        for alike in pieces.chunk_by(|a, b| a.key == b.key) {
            self.joined.clear();
            self.joiner.join(scheme, alike, &mut self.joined);
            for piece in &self.joined {
                slice.identity = slice.identity + Identity::of(scheme.k as u8, piece.kmers(scheme));
            }
            if self.joined.len() <= MAX_PIECES_PER_KEY {
                self.records
                    .extend(self.joined.iter().map(|&piece| Record { piece, is_scattered: false }));
            } else {
                let groups = self.joined.iter().flat_map(|piece| piece.groups(scheme));
                self.records.push(Record::signpost(alike[0].key));
                self.records.extend(groups.map(|piece| Record { piece, is_scattered: true }));
            }
        }
        slice::encode(&self.records, &mut slice.directory, &mut slice.records);
    }
}

/// Cuts the k-mers of `other` out of `pieces`, which stay in the order of their keys.
fn subtract(pieces: &mut Vec<Piece>, other: Tables) {
    let mut kept = Vec::from_iter(pieces.iter().map(|piece| piece.windows(other.scheme)));
    let mut queries =
        Vec::from_iter(pieces.iter().map(|&piece| Record { piece, is_scattered: false }).zip(0..));
    other.find(&mut queries, |index: usize, listed| kept[index] &= !listed);
    *pieces =
        pieces.iter().zip(kept).flat_map(|(piece, kept)| piece.parts(other.scheme, kept)).collect();
}
