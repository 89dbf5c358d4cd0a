//! Reads that stay on the GPU, where they were inflated, with `kernels/io/records.cu`.
//!
//! The device takes FASTQ of four lines, from one file or from two of mates. From the first record
//! that is anything else the host reads on, and words any error.

mod gather;
mod lines;

use std::ops::Range;

use anyhow::{Context, Result};
use cudarc::driver::{CudaFunction, DeviceRepr};

use super::chunk::Mates;
use super::pairing::Pairing;
use super::source::{Begun, ReadSource};
use crate::engine::gpu::{
    DeviceBuffer, Gpu, Mirror, Stream, address, assert_size, kernels, launch,
};
use crate::io::compression::cuda::DeviceReader;
use crate::io::input::{Input, InputFile};
use crate::io::records::format::ReadFormat;
use crate::io::records::head::Head;
use crate::io::records::mates::mate_number;
use lines::RecordFinder;

pub use gather::Gatherer;

/// `Records` in the kernels: the address of some text, and that of the starts of its lines.
type Records = [u64; 2];

/// Single reads or pairs, which are valid until their [`DeviceReads`] moves on. `Fragments` in the
/// kernels.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Fragments {
    records: [Records; 2],
    count: u32,
    mates: u32,
}

// SAFETY: addresses and integers, in the kernels' order.
unsafe impl DeviceRepr for Fragments {}
assert_size!(Fragments, 40);

impl Fragments {
    pub fn count(&self) -> usize {
        self.count as usize
    }

    /// The reads in each: 1 or 2.
    pub fn mates(&self) -> usize {
        self.mates as usize
    }

    /// The first or the second reads alone.
    pub fn of_mate(self, mate: usize) -> Self {
        Self { records: [self.records[mate]; 2], mates: 1, ..self }
    }
}

/// The reads of one library.
pub struct DeviceReads {
    stream: Stream,
    finder: RecordFinder,
    check_mates: CudaFunction,
    first_odd: Mirror<u32>,
    files: Vec<FileReads>,
    mates: Mates,
}

struct FileReads {
    input: Input,
    line_starts: DeviceBuffer<u32>,
    /// Those of the input's unread text that have been found and not yet taken.
    records: Range<usize>,
    /// The bytes of all that were found.
    text_bytes: usize,
    /// Whether an odd record comes after them.
    is_stuck: bool,
    records_before: usize,
}

/// Where a library is read.
pub enum Opened {
    Device(Box<DeviceReads>),
    Host(ReadSource),
}

impl DeviceReads {
    /// Opens a file, and any of its mates. They stay on the host unless all can move to `gpu`.
    pub fn open(gpu: &Gpu, file: &InputFile, pairing: Pairing) -> Result<Opened> {
        let stream = Stream::new(gpu)?;
        let open = |file: &InputFile| {
            Ok(FileReads {
                input: file.open()?,
                line_starts: stream.allocate(0)?,
                records: 0..0,
                text_bytes: 0,
                is_stuck: false,
                records_before: 0,
            })
        };
        let mut reads = Box::new(Self {
            files: pairing.files_with(file).map(open).collect::<Result<_>>()?,
            finder: RecordFinder::new(gpu, &stream)?,
            check_mates: gpu.load_function(kernels!("records"), "check_mates")?,
            first_odd: stream.mirror()?,
            stream,
            mates: pairing.mates(),
        });
        let mut is_on_device = reads.starts_as_usual()?;
        for FileReads { input, .. } in &mut reads.files {
            is_on_device = is_on_device && input.move_to_device()?;
        }
        Ok(match is_on_device {
            true => Opened::Device(reads),
            false => Opened::Host(reads.into_source()?),
        })
    }

    /// Whether the heads show FASTQ with no mates inside a file, and no file that is a copy.
    fn starts_as_usual(&mut self) -> Result<bool> {
        let heads = self.files.iter_mut().map(|file| Head::of(&mut file.input));
        let heads = heads.collect::<Result<Vec<_>>>()?;
        let is_usual = match &heads[..] {
            [first, second] => {
                let header = first.headers.first();
                header != second.headers.first()
                    || header.is_some_and(|own| mate_number(own).is_none())
            }
            _ if self.mates == Mates::Found => heads[0].interleaving().is_none(),
            _ => self.mates == Mates::None,
        };
        let is_fastq = |head: &[u8]| head.starts_with(b"@") && !ReadFormat::is_alignment(head);
        Ok(is_usual && self.files.iter().all(|file| is_fastq(file.input.head())))
    }

    /// What messages call the file; the first, if there are two.
    pub fn label(&self) -> &str {
        self.files[0].input.label()
    }

    /// The bytes that were taken from the files since this was last asked.
    pub fn take_progress(&self) -> u64 {
        self.files.iter().map(|file| file.input.take_progress()).sum()
    }

    /// The next fragments, with up to about `bytes` of each file, until they are
    /// [taken](Self::take). There are none once the device can go no further.
    pub fn next_fragments(&mut self, bytes: usize) -> Result<Option<Fragments>> {
        for file in &mut self.files {
            file.refill(&mut self.stream, &mut self.finder)
                .with_context(|| file.input.label().to_owned())?;
        }
        let in_bytes = |file: &FileReads| {
            let share = bytes.min(file.text_bytes) * file.records.end / file.text_bytes.max(1);
            file.records.len().min(share.max(1))
        };
        let count = self.files.iter().map(in_bytes).min().unwrap_or(0) as u32;
        let mates = self.files.len();
        let records = [0, mates - 1].map(|mate| self.files[mate].unread_records());
        let mut fragments = Fragments { records, count, mates: mates as u32 };
        if mates == 2 && count > 0 {
            fragments.count = self.pairs_in_step(fragments)?;
        }
        Ok(Some(fragments).filter(|fragments| fragments.count > 0))
    }

    fn pairs_in_step(&mut self, pairs: Fragments) -> Result<u32> {
        let (stream, shape) = (&mut self.stream, Stream::shape_for(pairs.count()));
        stream.upload(&[pairs.count], &mut self.first_odd.device)?;
        // SAFETY: the arguments are the kernel's, and all these records have been checked.
        unsafe { launch!(stream, &self.check_mates, shape, &pairs, &mut self.first_odd.device) }?;
        stream.fetch(&mut self.first_odd, 1)?;
        stream.wait()?;
        Ok(self.first_odd.host()[0])
    }

    /// Moves on past the fragments that were given last. No stream may still be reading them.
    pub fn take(&mut self, fragments: Fragments) {
        for file in &mut self.files {
            file.records.start += fragments.count();
            file.records_before += fragments.count();
        }
    }

    /// Whether there is nothing for the host to read, once the device has given no fragments.
    pub fn has_ended(&mut self) -> bool {
        self.files.iter_mut().all(|file| file.reader().has_ended())
    }

    /// The reads that have not been taken, for the host.
    pub fn into_source(mut self) -> Result<ReadSource> {
        let begun = |mut file: FileReads| {
            file.pass_taken(&mut self.stream)?;
            Ok(Begun { input: file.input, records_before: file.records_before })
        };
        let begun = self.files.into_iter().map(begun).collect::<Result<_>>()?;
        Ok(ReadSource::going_on(begun, self.mates))
    }
}

impl FileReads {
    fn reader(&mut self) -> &mut DeviceReader {
        self.input.on_device().expect("it has moved there")
    }

    fn unread_records(&mut self) -> Records {
        let text = address(&self.reader().unread().buffer);
        [text, address(&self.line_starts) + (4 * self.records.start * size_of::<u32>()) as u64]
    }

    /// Finds more records if all have been taken, and the device has more text.
    fn refill(&mut self, stream: &mut Stream, finder: &mut RecordFinder) -> Result<()> {
        while self.records.is_empty() && !self.is_stuck {
            self.pass_taken(stream)?;
            if !self.reader().extend()? {
                break;
            }
            let text = self.reader().unread().clone();
            let found = finder.find(stream, &text, &mut self.line_starts)?;
            (self.records, self.text_bytes) = (0..found.usual, text.len());
            self.is_stuck = found.usual < found.all;
        }
        Ok(())
    }

    /// Moves the input past the records that have been taken, and forgets the others.
    fn pass_taken(&mut self, stream: &mut Stream) -> Result<()> {
        let taken = std::mem::take(&mut self.records).start;
        if taken > 0 {
            let mut end = [0];
            stream.download(&self.line_starts, 4 * taken, &mut end)?;
            let reader = self.reader();
            reader.consume(end[0] as usize - reader.unread().range.start);
        }
        Ok(())
    }
}
