//! Writing a `.kbl` file within a given memory.
//!
//! The sequence is held packed, and scanned once for each run of slices whose keys fit. Scanning
//! costs less than a temporary file of keys would, and needs no disk.

use std::io::Write;
use std::iter::once;
use std::ops::Range;

use anyhow::{Result, ensure};
use indicatif::HumanBytes;
use rayon::prelude::*;

use super::presence::Shape;
use super::slice::{self, PADDING, SLICES, key_of, kmer_of, slice_of};
use super::sort::{Grouped, Sorter};
use super::{Facts, KBL};
use crate::UsageError;
use crate::engine::pages::Pages;
use crate::engine::simd::Simd;
use crate::io::container::ContainerWriter;
use crate::reads::blacklist::letters::Chunk;
use crate::reads::blacklist::{Allowance, Identity, Letters};
use crate::sequence::MAX_K;
use crate::sequence::windows::{STEP_WORDS, Step, kmer_at};

/// For each key of a pass: the key, its encoding and that of the pass before, and room to grow.
const BYTES_PER_KEY: u64 = 24;
/// Fresh memory costs more than scanning does, so even with room a large set takes this many passes.
const USUAL_PASSES: u64 = 8;
const MIN_KEYS_PER_PASS: u64 = 1 << 22;
/// The presence map takes what the slices leave of this many bits a k-mer, within these bounds.
const BITS_PER_KMER: u64 = 51;
const PRESENCE_BITS_PER_KMER: [u64; 2] = [9, 16];
/// A small list may be of scattered k-mers, each with eight anchors of its own. It gets two words a
/// k-mer, up to this many.
const GENEROUS_WORDS: u64 = 1 << 17;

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
    /// How often the sequence was scanned for keys.
    pub passes: u64,
}

#[derive(Default)]
struct Encoded {
    bytes: Vec<u8>,
    bucket_bits: u32,
    identity: Identity,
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
        check_k(k)?;
        let has_window = |chunk: &Chunk| chunk.unbroken(k).iter().any(|&windows| windows != 0);
        ensure!(letters.chunks.iter().any(has_window), "{label}: the list holds no {k}-mers");
        let room = self.memory.saturating_sub(letters.bytes()).max(self.memory / 4).max(8);
        let usual = (letters.places() / MIN_KEYS_PER_PASS).clamp(1, USUAL_PASSES);
        let passes = (letters.places() * BYTES_PER_KEY).div_ceil(room).clamp(usual, SLICES as u64);

        let mut writer = ContainerWriter::new(output, &KBL)?;
        let (places, identity) = self.write_slices(letters, k, passes as usize, &mut writer)?;
        release_free_memory();
        writer.section(&PADDING)?;
        writer.section(&places)?;
        let shape = Shape::new(k, presence_words(identity.kmers, places[SLICES] >> 8));
        for part in parts(shape.words as usize, (8 * shape.words).div_ceil(room) as usize) {
            writer.write_all(bytemuck::cast_slice(&self.presence(letters, k, shape, part)))?;
        }
        writer.end_section()?;
        let digest = bytemuck::cast(identity.digest);
        writer.section(&[Facts { k: k.into(), kmers: identity.kmers, digest }])?;
        writer.finish()?;
        Ok(Built { identity, passes })
    }

    /// Returns the table of the slices, and their identity.
    fn write_slices(
        self,
        letters: &Letters,
        k: u8,
        passes: usize,
        writer: &mut (impl Write + Send),
    ) -> Result<(Vec<u64>, Identity)> {
        let (mut places, mut written, mut identity) = (Vec::new(), 0, Identity::default());
        let mut write = |slices: &[Encoded]| {
            slices.iter().try_for_each(|slice| {
                places.push(written << 8 | u64::from(slice.bucket_bits));
                (written, identity) =
                    (written + slice.bytes.len() as u64, identity + slice.identity);
                writer.write_all(&slice.bytes)
            })
        };
        // A share holds a group's keys of one pass, by slice. They are then about as many as a chunk
        // has letters, which fit in the cache.
        let groups = letters.chunks.par_chunks(passes);
        let mut shares: Vec<_> = groups.clone().map(|_| Grouped::default()).collect();
        let (mut encoded, mut unwritten) = (Vec::new(), Vec::new());
        for slices in parts(SLICES, passes) {
            encoded.resize_with(slices.len(), Encoded::default);
            let encode = || {
                let tasks = shares.par_iter_mut().zip(groups.clone());
                tasks.for_each_init(Vec::new, |keys, (share, chunks)| {
                    self.simd.specialise(
                        #[inline(always)]
                        || collect_keys(chunks, k, slices.clone(), keys),
                    );
                    share.fill(once(&keys[..]), slices.len(), |key| slice_of(key) - slices.start);
                });
                let tasks = encoded.par_iter_mut().enumerate();
                tasks.for_each_init(Sorter::default, |sorter, (index, slice)| {
                    slice.fill(&shares, index, k, sorter)
                });
            };
            rayon::join(|| write(&unwritten), encode).0?;
            (encoded, unwritten) = (unwritten, encoded);
        }
        write(&unwritten)?;
        places.push(written << 8);
        Ok((places, identity))
    }

    fn presence(self, letters: &Letters, k: u8, shape: Shape, part: Range<usize>) -> Pages<u64> {
        let mut words = Pages::zeroed(part.len());
        let map = words.shared();
        letters.chunks.par_iter().for_each(|chunk| {
            self.simd.specialise(
                #[inline(always)]
                || shape.insert(&chunk.codes, &chunk.unbroken(k), part.clone(), map),
            )
        });
        words
    }
}

/// Replaces `keys` with those that `chunks` have in `slices`.
#[inline(always)]
fn collect_keys(chunks: &[Chunk], k: u8, slices: Range<usize>, keys: &mut Vec<u64>) {
    keys.clear();
    let is_in_pass =
        |kmer| u64::from(slice_of(key_of(kmer, k)).wrapping_sub(slices.start) < slices.len());
    for chunk in chunks {
        let earlier = keys.len();
        for (first, unbroken) in (0..).step_by(STEP_WORDS).zip(chunk.unbroken(k).chunks(STEP_WORDS))
        {
            // Few windows are in a pass, so they are only noted, and their keys made again.
            let (step, mut noted) = (Step::at(&chunk.codes, first), [0; STEP_WORDS]);
            for place in 0..32 {
                for (noted, bit) in noted.iter_mut().zip(&step.column(place, k, is_in_pass)) {
                    *noted |= bit << place;
                }
            }
            for (word, (noted, &unbroken)) in (first..).zip(noted.iter().zip(unbroken)) {
                let mut windows = noted & u64::from(unbroken);
                while windows != 0 {
                    let window = 32 * word + windows.trailing_zeros() as usize;
                    keys.push(key_of(kmer_at(&chunk.codes, window, k), k));
                    windows &= windows - 1;
                }
            }
        }
        // Far more than their due are a few k-mers over and over, which could fill the memory.
        if (keys.len() - earlier) * SLICES > 2 * 32 * chunk.codes.len() * slices.len() {
            let mut own = keys.split_off(earlier);
            own.sort_unstable();
            own.dedup();
            keys.extend(own);
        }
    }
}

impl Encoded {
    /// Becomes the slice with this index in its pass.
    fn fill(&mut self, shares: &[Grouped], index: usize, k: u8, sorter: &mut Sorter) {
        let keys = sorter.distinct(shares.iter().map(|share| share.group(index)));
        self.bucket_bits = slice::encode(keys, k, &mut self.bytes).bucket_bits;
        self.identity = Identity::of(k, keys.iter().map(|&key| kmer_of(key, k)));
    }
}

/// glibc keeps what its threads have freed, where one large allocation cannot use it.
fn release_free_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: the call touches only memory that nothing owns.
    unsafe {
        libc::malloc_trim(0);
    }
}

fn presence_words(kmers: u64, slice_bytes: u64) -> u64 {
    let [least, most] = PRESENCE_BITS_PER_KMER.map(|bits| bits * kmers);
    let bits = (BITS_PER_KMER * kmers).saturating_sub(8 * slice_bytes).clamp(least, most);
    (bits / 64).clamp(GENEROUS_WORDS.min(2 * kmers), u32::MAX.into())
}

/// `0..len` in `count` even parts.
fn parts(len: usize, count: usize) -> impl Iterator<Item = Range<usize>> {
    (0..count).map(move |part| len * part / count..len * (part + 1) / count)
}
