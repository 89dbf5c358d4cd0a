//! From files of reads to runs.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::num::NonZero;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use hashbrown::HashTable;
use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use super::runs::{self, MAX_LETTERS, Run, Store};
use crate::engine::gpu::Memory;
use crate::engine::pipeline::{BoxedStage, Engine, Filled, Job, Stage, Workload};
use crate::engine::simd::Simd;
use crate::io::records::sequence::SequenceReader;
use crate::io::samples::mates::{self, ReadNames};
use crate::io::samples::paths::InputFile;

/// A batch ends at this many letters in distinct reads, or this many reads in all.
const BATCH_LETTERS: usize = 16 << 20;
const BATCH_READS: usize = 1 << 20;
/// The reads that are looked up together.
const GROUP_READS: usize = 64;

/// What a file, or a batch of it, held.
#[derive(Clone, Default)]
pub struct Counted {
    /// The reads that were counted, by length.
    pub lengths: BTreeMap<usize, u64>,
    /// The reads that were too short.
    pub short: u64,
    pub names: ReadNames,
}

impl Counted {
    pub fn reads(&self) -> u64 {
        self.lengths.values().sum()
    }

    pub fn merge(&mut self, other: &Self) {
        other
            .lengths
            .iter()
            .for_each(|(&length, reads)| *self.lengths.entry(length).or_default() += reads);
        self.short += other.short;
        self.names.merge(other.names);
    }
}

/// Adds the reads of each file to `store`, with the file's index as their source.
pub fn count(
    engine: &Engine,
    files: &[InputFile],
    length: Option<NonZero<u16>>,
    store: &Arc<Mutex<Store>>,
) -> Result<Vec<Counted>> {
    let mut may_be_mate = vec![false; files.len()];
    let paths: Vec<&Path> = files.iter().map(|file| &*file.path).collect();
    mates::candidates(&paths)
        .iter()
        .flat_map(|pair| pair.files)
        .for_each(|file| may_be_mate[file] = true);
    let length = length.map(|length| length.get().into());
    let job = Arc::new(ReadsJob {
        files: files.into(),
        may_be_mate,
        length,
        simd: engine.simd(),
        store: Arc::clone(store),
    });
    let sources = (0..files.len()).map(|file| Source { file, reader: None }).collect();
    let workload =
        Workload { activity: "counting", sources, total: files.iter().map(|file| file.size).sum() };
    let mut counted = vec![Counted::default(); files.len()];
    engine.run(&job, workload, |part| {
        counted[part.file].merge(&part.counted);
        Ok(())
    })?;
    Ok(counted)
}

struct ReadsJob {
    files: Vec<InputFile>,
    may_be_mate: Vec<bool>,
    length: Option<usize>,
    simd: Simd,
    store: Arc<Mutex<Store>>,
}

struct Source {
    file: usize,
    reader: Option<Box<SequenceReader>>,
}

/// Reads of one file. They are counted as they come, since most are repeats that need no room.
struct Batch {
    /// The distinct reads, end to end.
    letters: Vec<u8>,
    filled: usize,
    distinct: HashTable<Distinct>,
    part: Part,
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

impl Batch {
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
struct Part {
    file: usize,
    counted: Counted,
}

impl ReadsJob {
    /// Puts some reads after the batch's distinct ones, and their places in `group`. Returns
    /// whether the file has more.
    fn read_group(
        &self,
        reader: &mut SequenceReader,
        batch: &mut Batch,
        group: &mut Vec<Range<usize>>,
    ) -> Result<bool> {
        group.clear();
        for _ in 0..GROUP_READS {
            if !reader.next_record()? {
                return Ok(false);
            }
            if self.may_be_mate[batch.part.file] && reader.is_fastq() {
                batch.part.counted.names.add(reader.name());
            }
            let start = group.last().map_or(batch.filled, |last| last.end);
            match read_whole(reader, &mut batch.letters[start..=start + MAX_LETTERS])? {
                length if length < self.length.unwrap_or(1) => batch.part.counted.short += 1,
                length => group.push(start..start + self.length.unwrap_or(length)),
            }
        }
        Ok(true)
    }
}

impl Job for ReadsJob {
    type Source = Source;
    type Batch = Batch;
    type Output = Part;

    fn new_batch(&self, _: Memory) -> Result<Batch> {
        Ok(Batch {
            letters: vec![0; BATCH_LETTERS + GROUP_READS * MAX_LETTERS],
            filled: 0,
            distinct: HashTable::new(),
            part: Part::default(),
        })
    }

    fn read(&self, Source { file, reader }: &mut Source, batch: &mut Batch) -> Result<Filled> {
        let reader = match reader {
            Some(reader) => reader,
            None => {
                reader.insert(SequenceReader::new(self.files[*file].open()?, self.simd)?.into())
            }
        };

        batch.part = Part { file: *file, ..Part::default() };
        batch.filled = 0;
        let (mut group, mut more) = (Vec::with_capacity(GROUP_READS), true);
        for _ in 0..BATCH_READS / GROUP_READS {
            more = self.read_group(reader, batch, &mut group)?;
            batch.count(&group);
            if !more || batch.filled >= BATCH_LETTERS {
                break;
            }
        }
        Ok(Filled { work: reader.input().take_progress(), more })
    }

    fn cpu_stage(&self) -> BoxedStage<'_, Batch> {
        Box::new(Counter(&self.store))
    }

    fn finish(&self, batch: &mut Batch, part: &mut Part) -> Result<usize> {
        *part = std::mem::take(&mut batch.part);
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

struct Counter<'a>(&'a Mutex<Store>);

impl Stage<Batch> for Counter<'_> {
    fn process(&mut self, Batch { letters, distinct, part, .. }: &mut Batch) -> Result<()> {
        let reads = distinct.drain().map(|read| (read.of(letters), read.depth));
        let mut run = Run::default();
        for (sequence, depth) in runs::sorted(reads, |(sequence, _)| sequence) {
            run.push(sequence, &[[part.file as u32, depth]]);
            *part.counted.lengths.entry(sequence.len()).or_default() += u64::from(depth);
        }
        self.0.lock().add(run)
    }
}
