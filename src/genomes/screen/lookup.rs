//! Looking a reference's k-mers up in a sample: first those of its registers, and then, if it carries
//! its sequence, all that the sample's table could have.

use anyhow::Result;

use super::chance::WIDTHS;
use super::presence::Tally;
use super::sample::Sample;
use super::sighting::{Run, Sighting};
use super::table::KEY_BITS;
use crate::genomes::search::Database;
use crate::genomes::sketch::{Assembly, Filter, Scoring, Settings};
use crate::sequence::{Scanner, unhash};

/// More of a genome's k-mers would add nothing but time.
const MAX_KMERS: u64 = 1 << 20;
/// A block of this length with none of its k-mers in the sample is taken to be missing from that genome, if it
/// has this many.
const BLOCK_BASES: u64 = 3000;
const MIN_BLOCK_CELLS: u64 = 16;
/// A part with this share of the cells has about the core of the whole.
const MIN_WHOLE_SHARE: f64 = 0.9;
/// How many hashes ahead a slot is asked for.
const LOOKAHEAD: usize = 16;

/// The cells of a reference, and what those that are occupied hold.
#[derive(Clone, Debug, PartialEq)]
pub struct Lookup {
    /// How many there are of each width.
    pub cells: [u32; WIDTHS],
    /// In the order of the buckets, or of the sequence.
    pub found: Vec<Found>,
    /// The slots of the k-mers that the reference has more than once. Those count for nothing else.
    pub repeats: Vec<u32>,
    /// The share of the reference's k-mers that have a cell.
    pub density: f64,
    /// The regions of the sequence, each longer than a read. Registers have none.
    pub regions: u32,
    /// The share of the cells that lie in blocks of which anything was found, if the blocks have enough.
    pub core: Option<f64>,
}

/// An occupied cell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Found {
    pub slot: u32,
    pub count: u16,
    pub region: u16,
    pub fragments: [u8; 2],
    pub width: u8,
    /// [`matches`](Self::matches), in one byte since there are millions.
    matches: u8,
}

/// The registers of a reference that can inform on a sample.
pub struct Registers<'a> {
    sample: &'a Sample,
    scores: &'a [u16],
    extra_bits: Option<&'a [u16]>,
    scoring: Scoring,
    /// Lower scores are over the table's limit, or their cells are full.
    floor: u16,
}

impl Found {
    fn new(sample: &Sample, number: u32, width: u8) -> Self {
        let slot = sample.kmers.slot(number);
        let (count, fragments) = (slot.count(), slot.fragments());
        Self { slot: number, count, region: 0, fragments, width, matches: 0 }
    }

    /// How far the reads match the reference's flank.
    pub fn matches(self) -> Run {
        Run { length: self.matches >> 1, is_cut: self.matches & 1 == 1 }
    }
}

impl<'a> Registers<'a> {
    pub fn new(sample: &'a Sample, database: &'a Database, reference: usize) -> Self {
        let (scores, extra_bits) = (database.row(reference), database.extra_bits(reference));
        let scoring = database.settings().scoring();
        let mut registers = Self { sample, scores, extra_bits, scoring, floor: 0 };
        let is_usable = |&zeros: &u32| !sample.chance.is_full(registers.width(zeros));
        let zeros = (sample.kmers.halvings()..KEY_BITS).find(is_usable).unwrap_or(KEY_BITS);
        registers.floor = (zeros << scoring.mantissa_bits()).clamp(1, u16::MAX.into()) as u16;
        registers
    }

    /// How many are found, by the width of their cells. This is all that most references need.
    pub fn tallies(&self) -> Vec<Tally> {
        let (mut found, mut buckets) = ([0; WIDTHS], Vec::with_capacity(self.scores.len()));
        let cells = self.sample.simd.specialise(
            #[inline(always)]
            || {
                self.sample.occupied_buckets(self.scores, self.floor, &mut buckets);
                let mut count = |bucket| found[usize::from(self.width_in(bucket))] += 1;
                match self.extra_bits {
                    None => buckets.iter().for_each(|&bucket| count(bucket as usize)),
                    Some(_) => self.find(&buckets, |bucket, _| count(bucket)),
                }
                self.cells(self.scores)
            },
        );
        let widths = (0..).zip(cells.into_iter().zip(found)).filter(|(_, (cells, _))| *cells > 0);
        let chance = &self.sample.chance;
        widths
            .map(|(width, (cells, found))| Tally {
                by_chance: chance.occupied(width),
                cells,
                found,
            })
            .collect()
    }

    /// Looks up those of the buckets that `is_wanted`, for a reference with this many k-mers.
    pub fn look_up(&self, kmers: u64, is_wanted: impl Fn(usize) -> bool) -> Lookup {
        let wanted = |(bucket, &score)| if is_wanted(bucket) { score } else { 0 };
        let scores = Vec::from_iter(self.scores.iter().enumerate().map(wanted));
        let (mut found, mut buckets) = (Vec::new(), Vec::new());
        self.sample.occupied_buckets(&scores, self.floor, &mut buckets);
        self.find(&buckets, |bucket, (slot, fragments)| {
            found.push(Found { fragments, ..Found::new(self.sample, slot, self.width_in(bucket)) })
        });
        let cells = self.cells(&scores);
        let density = (f64::from(cells.iter().sum::<u32>()) / kmers.max(1) as f64).min(1.0);
        Lookup { cells, found, repeats: Vec::new(), density, regions: 0, core: None }
    }

    /// Calls `sink` with each of `buckets` whose cell is occupied, and what is found there.
    #[inline(always)]
    fn find(&self, buckets: &[u32], mut sink: impl FnMut(usize, (u32, [u8; 2]))) {
        let hashes = |bucket: usize| {
            self.scoring.hashes_of(self.scores[bucket], self.extra_bits.map(|bits| bits[bucket]))
        };
        for buckets in buckets.chunks(2 * LOOKAHEAD) {
            for &bucket in buckets {
                self.sample.kmers.ask_for(*hashes(bucket as usize).start(), bucket.into());
            }
            for bucket in buckets.iter().map(|&bucket| bucket as usize) {
                if let Some(found) = self.sample.kmers.find_among(bucket, hashes(bucket)) {
                    sink(bucket, found);
                }
            }
        }
    }

    /// A pass for each exponent suits SIMD, where a histogram would not.
    #[inline(always)]
    fn cells(&self, scores: &[u16]) -> [u32; WIDTHS] {
        let m = self.scoring.mantissa_bits();
        let reaching = |least: u32| match u16::try_from(least) {
            Ok(least) => {
                scores.iter().fold(0u16, |sum, &score| sum.wrapping_add(u16::from(score >= least)))
            }
            Err(_) => 0,
        };
        let (mut cells, mut left) = ([0; WIDTHS], reaching(self.floor.into()));
        for zeros in u32::from(self.floor) >> m.. {
            if left == 0 {
                break;
            }
            let higher = reaching((zeros + 1) << m);
            cells[usize::from(self.width(zeros))] += u32::from(left - higher);
            left = higher;
        }
        cells
    }

    #[inline(always)]
    fn width_in(&self, bucket: usize) -> u8 {
        self.width(u32::from(self.scores[bucket]) >> self.scoring.mantissa_bits())
    }

    /// That of the cell of a register whose hash has this many leading zeros.
    #[inline(always)]
    fn width(&self, zeros: u32) -> u8 {
        let extra_bits = if self.extra_bits.is_some() { u16::BITS } else { 0 };
        KEY_BITS.saturating_sub(zeros + 1 + self.scoring.mantissa_bits() + extra_bits) as u8
    }
}

impl Lookup {
    /// That of a reference's sequence, if it has any, and its blacklist is at hand.
    pub fn of_sequence(
        sample: &Sample,
        database: &Database,
        reference: usize,
    ) -> Result<Option<Self>> {
        let settings = database.settings();
        let can_filter = matches!(settings.filter, Filter::None | Filter::List(_));
        let Some(assembly) = database.assembly(reference).filter(|_| can_filter) else {
            return Ok(None);
        };
        let enough = assembly.bases().div_ceil(MAX_KMERS).next_power_of_two().ilog2();
        let halvings = sample.kmers.halvings().max(enough);
        let read_length = sample.size.bases / sample.size.records.max(1);
        let region_bases = (2 * read_length).max(assembly.bases() / u64::from(u16::MAX) + 1);
        let kmers = sampled_kmers(assembly, settings, halvings, region_bases, sample)?;

        let mut lookup = Self {
            cells: [0; _],
            found: Vec::with_capacity(kmers.len()),
            repeats: Vec::new(),
            density: ((1u64 << halvings) as f64).recip(),
            regions: assembly.bases().div_ceil(region_bases) as u32,
            core: None,
        };
        let regions_per_block = (BLOCK_BASES / region_bases).max(1) as u16;
        let mut blocks =
            vec![(0, false); (lookup.regions / u32::from(regions_per_block)) as usize + 1];
        for (index, kmer) in kmers.iter().enumerate() {
            let later = kmers.get(index + LOOKAHEAD).unwrap_or(kmer).hash;
            sample.kmers.ask_for(later, later);
            lookup.cells[0] += u32::from(!kmer.is_repeat);
            let (slot, block) = (
                sample.kmers.find(kmer.hash),
                &mut blocks[usize::from(kmer.region / regions_per_block)],
            );
            *block = (
                block.0 + u32::from(!kmer.is_repeat),
                block.1 | (slot.is_some() & !kmer.is_repeat),
            );
            match slot {
                None => {}
                Some(slot) if kmer.is_repeat => lookup.repeats.push(slot),
                Some(slot) => {
                    let Run { length, is_cut } =
                        Run::of_matches(kmer.flank, sample.kmers.slot(slot).flank);
                    let matches = length << 1 | u8::from(is_cut);
                    lookup.found.push(Found {
                        region: kmer.region,
                        matches,
                        ..Found::new(sample, slot, 0)
                    });
                }
            }
        }
        let core: u32 =
            blocks.iter().filter(|(_, is_found)| *is_found).map(|(cells, _)| cells).sum();
        let has_blocks = region_bases <= BLOCK_BASES && BLOCK_BASES >> halvings >= MIN_BLOCK_CELLS;
        lookup.core =
            (has_blocks && core > 0).then(|| f64::from(core) / f64::from(lookup.cells[0]));
        lookup.found.shrink_to_fit();
        Ok(Some(lookup))
    }

    pub fn is_of_sequence(&self) -> bool {
        self.regions > 0
    }

    /// Of a sequence's look-up: the part that has this `share` of the cells, and the k-mers that `is_own`.
    pub fn part(&self, share: f64, is_own: impl Fn(&Found) -> bool) -> Self {
        let found = Vec::from_iter(self.found.iter().copied().filter(is_own));
        let mut cells = self.cells;
        cells[0] = ((share * f64::from(cells[0])).round() as u32).max(found.len() as u32);
        Self {
            cells,
            found,
            repeats: Vec::new(),
            core: self.core.filter(|_| share >= MIN_WHOLE_SHARE),
            ..*self
        }
    }
}

/// An occurrence of a k-mer in a reference.
struct Kmer {
    hash: u64,
    flank: u32,
    region: u16,
    is_repeat: bool,
}

fn sampled_kmers(
    assembly: &Assembly,
    settings: &Settings,
    halvings: u32,
    region_bases: u64,
    sample: &Sample,
) -> Result<Vec<Kmer>> {
    // A word of breaks comes first, and a stretch gives up its last base to be one.
    let (words, mut ends) = (assembly.shape().words(), Vec::new());
    let (mut codes, mut breaks) = (vec![0; words + 2], vec![0; words + 2]);
    assembly.load(&mut codes[1..=words], &mut ends)?;
    ends.iter().for_each(|end| breaks[1 + (end - 1) as usize / 32] |= 1 << ((end - 1) % 32));
    breaks[words] |= u32::MAX << (assembly.bases().wrapping_sub(1) % 32);
    (breaks[0], breaks[words + 1]) = (u32::MAX, u32::MAX);

    let (&Settings { k, seed, .. }, mut marks) = (settings, Vec::new());
    Scanner::new(k, seed, sample.simd).mark_up_to(
        (&codes, &breaks),
        u64::MAX >> halvings,
        &mut marks,
    );
    let mut kmers = Vec::with_capacity((assembly.bases() >> halvings) as usize * 9 / 8);
    let (mut region, mut region_end) = (0, 32 + region_bases as usize);
    sample.simd.specialise(
        #[inline(always)]
        || {
            Sighting::for_each(
                (&codes, &breaks),
                &marks,
                (k, seed),
                |letter, Sighting { hash, flank, .. }| {
                    while letter >= region_end {
                        (region, region_end) = (region + 1, region_end + region_bases as usize);
                    }
                    kmers.push(Kmer { hash, flank, region, is_repeat: false });
                },
            )
        },
    );
    if let Some(list) = settings.filter.list() {
        kmers.retain(|kmer| list.kmers().binary_search(&unhash(kmer.hash, seed)).is_err());
    }
    mark_repeats(&mut kmers);
    Ok(kmers)
}

/// Two bits for each of many classes of hashes leave only a few that have to be compared.
fn mark_repeats(kmers: &mut [Kmer]) {
    let classes = (16 * kmers.len()).next_power_of_two().max(32);
    let place = |kmer: &Kmer| ((kmer.hash as usize & (classes - 1)) / 32, kmer.hash % 32);
    let mut met = vec![[0u32; 2]; classes / 32];
    for (word, bit) in kmers.iter().map(place) {
        let [once, twice] = &mut met[word];
        (*once, *twice) = (*once | 1 << bit, *twice | *once & 1 << bit);
    }
    let is_suspect = |kmer: &&mut Kmer| met[place(kmer).0][1] >> place(kmer).1 & 1 == 1;
    let mut suspects = Vec::from_iter(kmers.iter_mut().filter(is_suspect));
    suspects.sort_unstable_by_key(|kmer| kmer.hash);
    for equal in suspects.chunk_by_mut(|a, b| a.hash == b.hash).filter(|equal| equal.len() > 1) {
        equal.iter_mut().for_each(|kmer| kmer.is_repeat = true);
    }
}
