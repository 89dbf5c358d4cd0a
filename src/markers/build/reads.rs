//! From files of reads to runs.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use foldhash::{HashMap, HashMapExt};
use parking_lot::Mutex;

use super::runs::{self, MOST_LETTERS, Run, Store};
use crate::gpu::Memory;
use crate::io::Input;
use crate::io::mates::{self, ReadNames};
use crate::io::paths::InputFile;
use crate::io::sequence::SequenceReader;
use crate::pipeline::{BoxedStage, Engine, Filled, Job, Stage, Workload};
use crate::simd::Simd;

/// The more reads are counted together, the fewer entries their run needs.
const BATCH_LETTERS: usize = 16 << 20;
const BATCH_READS: usize = 1 << 19;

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

/// Reads of one file, end to end.
struct Batch {
    letters: Vec<u8>,
    ends: Vec<u32>,
    part: Part,
}

#[derive(Default)]
struct Part {
    file: usize,
    counted: Counted,
}

impl Job for ReadsJob {
    type Source = Source;
    type Batch = Batch;
    type Output = Part;

    fn new_batch(&self, _: Memory) -> Result<Batch> {
        Ok(Batch {
            letters: vec![0; BATCH_LETTERS + MOST_LETTERS + 1],
            ends: Vec::new(),
            part: Part::default(),
        })
    }

    fn read(&self, Source { file, reader }: &mut Source, batch: &mut Batch) -> Result<Filled> {
        let stored_before = reader.as_ref().map_or(0, |reader| reader.input().stored_bytes_read());
        let reader = match reader {
            Some(reader) => reader,
            None => reader.insert(
                SequenceReader::new(Input::open(&self.files[*file].path)?, self.simd)?.into(),
            ),
        };
        batch.ends.clear();
        batch.part = Part { file: *file, ..Part::default() };
        let (mut filled, mut more) = (0, true);
        while filled < BATCH_LETTERS && batch.ends.len() < BATCH_READS {
            more = reader.next_record()?;
            if !more {
                break;
            }
            if self.may_be_mate[*file] && reader.is_fastq() {
                batch.part.counted.names.add(reader.name());
            }
            let length = read_whole(reader, &mut batch.letters[filled..=filled + MOST_LETTERS])?;
            if length < self.length.unwrap_or(1) {
                batch.part.counted.short += 1;
                continue;
            }
            filled += self.length.unwrap_or(length);
            batch.ends.push(filled as u32);
        }
        batch.letters[..filled].make_ascii_uppercase();
        Ok(Filled { work: reader.input().stored_bytes_read() - stored_before, more })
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
            length <= MOST_LETTERS,
            "{label}: record {}: a read is limited to {MOST_LETTERS} bases",
            name()
        );
    }
    Ok(length)
}

struct Counter<'a>(&'a Mutex<Store>);

impl Stage<Batch> for Counter<'_> {
    fn process(&mut self, Batch { letters, ends, part }: &mut Batch) -> Result<()> {
        let mut depths: HashMap<&[u8], u32> = HashMap::with_capacity(ends.len() / 2);
        for (&start, &end) in std::iter::once(&0).chain(&*ends).zip(&*ends) {
            *depths.entry(&letters[start as usize..end as usize]).or_default() += 1;
        }
        let mut depths = Vec::from_iter(depths);
        depths.sort_unstable_by(|a, b| runs::order(a.0, b.0));
        let mut run = Run::default();
        for (sequence, depth) in depths {
            run.push(sequence, &[[part.file as u32, depth]]);
            *part.counted.lengths.entry(sequence.len()).or_default() += u64::from(depth);
        }
        self.0.lock().add(run)
    }
}
