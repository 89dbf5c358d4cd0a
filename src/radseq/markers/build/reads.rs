//! From files of reads to runs.

use std::hint::black_box;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, ensure};
use hashbrown::HashTable;
use indicatif::HumanCount;
use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use super::individuals::Tally;
use super::lengths::Length;
use super::runs::{MAX_LETTERS, Run, Store};
use super::sources::{Counting, Source};
use super::{Report, TableOptions};
use crate::engine::gpu::Memory;
use crate::engine::pipeline::{BoxedStage, Engine, Filled, Job, Stage, Workload};
use crate::engine::simd::Simd;
use crate::io::records::head::Head;
use crate::io::records::mates::{Naming, ReadNames};
use crate::io::records::sequence::SequenceReader;
use crate::io::samples::Role;
use crate::io::samples::paths::InputFile;

/// A batch ends at this many letters in distinct reads, or this many reads in all.
const BATCH_LETTERS: usize = 16 << 20;
const BATCH_READS: usize = 1 << 20;
/// The reads that are looked up together.
const GROUP_READS: usize = 64;

/// What a file, or a batch of it, held.
#[derive(Clone, Default)]
struct Counted {
    tally: Tally,
    /// The reads that were passed over as second mates.
    second_mates: u64,
    names: ReadNames,
}

impl Counted {
    fn merge(&mut self, other: &Self) {
        self.tally.merge(&other.tally);
        self.second_mates += other.second_mates;
        self.names.merge(other.names);
    }
}

/// Adds the reads of each file to `store`, with the file's index as their source.
pub fn count(
    engine: &Engine,
    sources: &[Source],
    options: &TableOptions,
    store: &Arc<Mutex<Store>>,
    report: &mut Report,
) -> Result<Vec<Tally>> {
    let job = Arc::new(ReadsJob {
        length: options.asked_length(),
        options: options.clone(),
        simd: engine.simd(),
        store: Arc::clone(store),
    });
    let reader = |(index, Source { member, counting, .. }): (usize, &Source)| FileReader {
        index,
        file: member.file.clone(),
        counting: *counting,
        digests_names: member.check.is_some(),
        open: None,
    };
    let total = sources.iter().map(|source| source.member.file.size).sum();
    let workload = Workload {
        activity: "counting",
        sources: sources.iter().enumerate().map(reader).collect(),
        total,
    };
    let mut counted = vec![Counted::default(); sources.len()];
    engine.run(&job, workload, |counts| {
        counted[counts.file].merge(&counts.counted);
        Ok(())
    })?;
    let checked = || {
        sources.iter().zip(&counted).filter_map(|(Source { member, .. }, counted)| {
            Some((member.check.as_ref()?, member.role == Role::Second, counted.names))
        })
    };
    checked().for_each(|(check, is_second, names)| check.add(is_second, names));
    checked().try_for_each(|(check, ..)| check.finish())?;

    let reads = |Counted { tally, second_mates, .. }: &Counted| {
        tally.lengths.reaching(0) + tally.short + second_mates
    };
    report.records = counted.iter().map(reads).sum();
    let used = sources.iter().zip(&counted).filter(|(source, _)| source.is_used());
    if let second_mates @ 1.. = used.map(|(_, file)| file.second_mates).sum() {
        report.notes.push(format!(
            "only the first mates were counted, and not the {} second ones beside them",
            HumanCount(second_mates)
        ));
    }
    Ok(counted.into_iter().map(|file| file.tally).collect())
}

struct ReadsJob {
    length: Option<usize>,
    options: TableOptions,
    simd: Simd,
    store: Arc<Mutex<Store>>,
}

struct FileReader {
    index: usize,
    file: InputFile,
    counting: Counting,
    digests_names: bool,
    open: Option<Box<OpenFile>>,
}

struct OpenFile {
    reader: SequenceReader,
    /// If its second mates are to be passed over, and follow their first.
    interleaving: Option<Naming>,
    /// The header of the read before, unless that was a second mate.
    previous: Vec<u8>,
}

impl OpenFile {
    fn new(file: &InputFile, counting: Counting, simd: Simd) -> Result<Self> {
        let mut input = file.open()?;
        let interleaving = match counting {
            Counting::FirstMates => Head::of(&mut input)?.interleaving(),
            Counting::All | Counting::Nothing => None,
        };
        Ok(Self { reader: SequenceReader::new(input, simd)?, interleaving, previous: Vec::new() })
    }

    /// Call this once for each record.
    fn is_at_second_mate(&mut self) -> bool {
        let Some(naming) = self.interleaving else { return self.reader.is_flagged_second() };
        let header = self.reader.header();
        let is_second = naming.links(&self.previous, header);
        (if is_second { &[] } else { header }).clone_into(&mut self.previous);
        is_second
    }
}

/// Reads of one file. They are counted as they come, since most are repeats that need no room.
struct ReadBatch {
    /// The distinct reads, end to end.
    letters: Vec<u8>,
    filled: usize,
    distinct: HashTable<Distinct>,
    counts: BatchCounts,
}

struct Distinct {
    start: u32,
    end: u32,
    depth: u32,
}

impl Distinct {
    fn of<'a>(&self, letters: &'a [u8]) -> &'a [u8] {
        &letters[self.start as usize..self.end as usize]
    }
}

impl ReadBatch {
    /// Counts the reads of `group`, which follow the distinct ones, and keeps those that are new.
    fn count(&mut self, group: &[Range<usize>]) {
        let hash = |bytes: &Range<usize>| {
            self.letters[bytes.clone()].make_ascii_uppercase();
            xxh3_64(&self.letters[bytes.clone()])
        };
        let hashes: Vec<u64> = group.iter().map(hash).collect();
        // A short loop that only touches each likely match waits for all their cache misses at once.
        let likely = hashes.iter().filter_map(|&hash| self.distinct.find(hash, |_| true));
        black_box(likely.fold(0, |sum, known| {
            sum ^ self.letters[known.start as usize] ^ self.letters[known.end as usize - 1]
        }));

        for (bytes, hash) in group.iter().zip(hashes) {
            let (letters, read) = (&self.letters, &self.letters[bytes.clone()]);
            let entry = self.distinct.entry(
                hash,
                |known| known.of(letters) == read,
                |known| xxh3_64(known.of(letters)),
            );
            let new = Distinct {
                start: self.filled as u32,
                end: (self.filled + bytes.len()) as u32,
                depth: 0,
            };
            let counted = entry.or_insert(new).into_mut();
            counted.depth += 1;
            if counted.depth == 1 {
                self.letters.copy_within(bytes.clone(), self.filled);
                self.filled += bytes.len();
            }
        }
    }
}

#[derive(Default)]
struct BatchCounts {
    file: usize,
    counted: Counted,
}

impl ReadsJob {
    /// Puts some reads after the batch's distinct ones, and their places in `group`. Returns
    /// whether the file has more.
    fn read_group(
        &self,
        file: &FileReader,
        open: &mut OpenFile,
        batch: &mut ReadBatch,
        group: &mut Vec<Range<usize>>,
    ) -> Result<bool> {
        group.clear();
        for _ in 0..GROUP_READS {
            if !open.reader.next_record()? {
                return Ok(false);
            }
            if file.digests_names {
                batch.counts.counted.names.add(open.reader.header());
            }
            let is_passed_over = match file.counting {
                Counting::All => false,
                Counting::FirstMates => open.is_at_second_mate(),
                Counting::Nothing => true,
            };
            let start = group.last().map_or(batch.filled, |last| last.end);
            match read_whole(&mut open.reader, &mut batch.letters[start..=start + MAX_LETTERS])? {
                _ if is_passed_over => batch.counts.counted.second_mates += 1,
                length if length < self.length.unwrap_or(1) => {
                    batch.counts.counted.tally.short += 1
                }
                length => group.push(start..start + self.length.unwrap_or(length)),
            }
        }
        Ok(true)
    }
}

impl Job for ReadsJob {
    type Source = FileReader;
    type Batch = ReadBatch;
    type Output = BatchCounts;

    fn new_batch(&self, _: Memory) -> Result<ReadBatch> {
        Ok(ReadBatch {
            letters: vec![0; BATCH_LETTERS + GROUP_READS * MAX_LETTERS],
            filled: 0,
            distinct: HashTable::new(),
            counts: BatchCounts::default(),
        })
    }

    fn read(&self, file: &mut FileReader, batch: &mut ReadBatch) -> Result<Filled> {
        let mut open = match file.open.take() {
            Some(open) => open,
            None => OpenFile::new(&file.file, file.counting, self.simd)?.into(),
        };
        batch.counts = BatchCounts { file: file.index, ..BatchCounts::default() };
        batch.filled = 0;
        let (mut group, mut more) = (Vec::with_capacity(GROUP_READS), true);
        for _ in 0..BATCH_READS / GROUP_READS {
            more = self.read_group(file, &mut open, batch, &mut group)?;
            batch.count(&group);
            if !more || batch.filled >= BATCH_LETTERS {
                break;
            }
        }
        let work = file.open.insert(open).reader.input().take_progress();
        Ok(Filled { work, more })
    }

    fn cpu_stage(&self) -> BoxedStage<'_, ReadBatch> {
        Box::new(Counter(self))
    }

    fn finish(&self, batch: &mut ReadBatch, counts: &mut BatchCounts) -> Result<usize> {
        *counts = std::mem::take(&mut batch.counts);
        Ok(0)
    }
}

/// Reads all of a record into `letters`, which has room for one more than is allowed.
fn read_whole(reader: &mut SequenceReader, letters: &mut [u8]) -> Result<usize> {
    let mut length = 0;
    while let count @ 1.. = reader.read_letters(&mut letters[length..])? {
        length += count;
        let (label, name) = (reader.input().label(), || reader.name().escape_ascii());
        ensure!(
            length <= MAX_LETTERS,
            "{label}: record {}: a read is limited to {MAX_LETTERS} bases",
            name()
        );
    }
    Ok(length)
}

struct Counter<'a>(&'a ReadsJob);

impl Stage<ReadBatch> for Counter<'_> {
    fn process(
        &mut self,
        ReadBatch { letters, distinct, counts, .. }: &mut ReadBatch,
    ) -> Result<()> {
        let ReadsJob { options, store, .. } = self.0;
        let file = counts.file as u32;
        let usable = |read: Distinct| {
            let length = Length::of(read.of(letters), options.classic);
            counts.counted.tally.lengths.add(length, read.depth.into());
            (&read.of(letters)[..length.letters], read.depth)
        };
        let (reads, mut run) = (distinct.drain().map(usable), Run::default());
        for (sequence, depth) in options.order().sorted(reads, |(sequence, _)| sequence) {
            run.push(sequence, &[[file, depth]]);
        }
        store.lock().add(run)
    }
}
