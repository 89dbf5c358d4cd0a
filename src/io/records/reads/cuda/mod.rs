//! Reads that stay on the GPU, where they were inflated, with `kernels/io/records.cu`.
//!
//! The device takes FASTQ of four lines, from one file or from two of mates. From the first record
//! that is anything else the host reads on, and words any error.

mod gather;
mod lines;

use std::mem;
use std::ops::Range;

use anyhow::{Context, Result};
use cudarc::driver::{CudaFunction, DeviceRepr};

use crate::engine::gpu::{
    DeviceBuffer, Gpu, Mirror, Stream, address, assert_size, kernels, launch, unless_out_of_memory,
};
use crate::engine::threads::side_by_side;
use crate::io::compression::cuda::DeviceReader;
use crate::io::input::Input;
use crate::io::records::begun::Begun;
use crate::io::records::format::ReadFormat;
use crate::io::records::head::Head;
use crate::io::records::mates::mate_number;
use lines::{Found, RecordFinder};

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
    gpu: Gpu,
}

struct FileReads {
    input: Input,
    line_starts: Option<DeviceBuffer<u32>>,
    /// Those of the input's unread text that have been found and not yet taken.
    records: Range<usize>,
    /// The bytes of all that were found.
    text_bytes: usize,
    /// Whether the device can find none after them.
    is_stuck: bool,
    records_before: usize,
}

/// Where some inputs are read.
pub enum Opened {
    Device(Box<DeviceReads>),
    Host(Vec<Begun>),
}

impl DeviceReads {
    /// Takes one input or two of mates, of which nothing has been read. They stay on the host unless
    /// all can move to the GPU. This waits for that, if it is being opened.
    pub fn of(mut inputs: Vec<Input>, finds_mates: bool) -> Result<Opened> {
        let mut is_on_device = inputs.iter().all(Input::may_move_to_device)
            && start_as_usual(&mut inputs, finds_mates)?;
        if is_on_device {
            // One program may be writing both pipes, which then have to be probed together.
            let moves = side_by_side(inputs.iter_mut(), Input::move_to_device)?;
            is_on_device = !moves.contains(&false);
        }
        let gpu = inputs[0].on_device().filter(|_| is_on_device).map(|own| own.gpu().clone());
        let reads = unless_out_of_memory(gpu.map(Self::without_files).transpose())?.flatten();
        let Some(mut reads) = reads else {
            return Ok(Opened::Host(inputs.into_iter().map(Begun::from).collect()));
        };
        reads.files.extend(inputs.into_iter().map(|input| FileReads {
            input,
            line_starts: None,
            records: 0..0,
            text_bytes: 0,
            is_stuck: false,
            records_before: 0,
        }));
        Ok(Opened::Device(reads.into()))
    }

    fn without_files(gpu: Gpu) -> Result<Self> {
        let stream = Stream::new(&gpu)?;
        Ok(Self {
            files: Vec::new(),
            finder: RecordFinder::new(&gpu, &stream)?,
            check_mates: gpu.load_function(kernels!("records"), "check_mates")?,
            first_odd: stream.mirror()?,
            stream,
            gpu,
        })
    }

    pub fn gpu(&self) -> &Gpu {
        &self.gpu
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
        let count = self.files.iter().map(|file| file.records_in(bytes)).min().unwrap_or(0) as u32;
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

    /// What has not been taken, for the host. There is nothing if the device has come to the end.
    pub fn into_rest(mut self) -> Result<Option<Vec<Begun>>> {
        self.files.iter_mut().try_for_each(|file| file.pass_taken(&mut self.stream))?;
        let has_ended = self.files.iter_mut().all(|file| file.reader().has_ended());
        let begun = |FileReads { input, records_before, .. }| Begun { input, records_before };
        Ok((!has_ended).then(|| self.files.into_iter().map(begun).collect()))
    }
}

/// Whether the heads show FASTQ, no file that is a copy of the other, and no mates to be found.
fn start_as_usual(inputs: &mut [Input], finds_mates: bool) -> Result<bool> {
    let is_fastq = |head: &[u8]| head.starts_with(b"@") && !ReadFormat::is_alignment(head);
    if !inputs.iter().all(|input| is_fastq(input.head())) {
        return Ok(false);
    }
    let heads = inputs.iter_mut().map(Head::of).collect::<Result<Vec<_>>>()?;
    let header = heads[0].headers.first();
    Ok(match heads.get(1) {
        Some(second) => {
            header != second.headers.first() || header.is_some_and(|own| mate_number(own).is_none())
        }
        None => !finds_mates || heads[0].interleaving().is_none(),
    })
}

impl FileReads {
    fn reader(&mut self) -> &mut DeviceReader {
        self.input.on_device().expect("it has moved there")
    }

    fn unread_records(&mut self) -> Records {
        let lines = self.line_starts.as_ref().map_or(0, address);
        let skipped = 4 * self.records.start * size_of::<u32>();
        [address(&self.reader().unread().buffer), lines + skipped as u64]
    }

    /// About how many of the records that are left make up `bytes`: at least one, if there is any.
    fn records_in(&self, bytes: usize) -> usize {
        let share = bytes.min(self.text_bytes) * self.records.end / self.text_bytes.max(1);
        self.records.len().min(share.max(1))
    }

    /// Finds more records if the device has more text, and few or none are left.
    fn refill(&mut self, stream: &mut Stream, finder: &mut RecordFinder) -> Result<()> {
        // The rounds of two mates end a little apart, and so would leave a batch of next to nothing.
        while self.records.len() <= self.records.end / 32 && !self.is_stuck {
            self.pass_taken(stream)?;
            let has_grown = self.reader().extend()?;
            let text = self.reader().unread().clone();
            let Found { line_starts, all, usual } = finder.find(stream, &text)?;
            (self.line_starts, self.records, self.text_bytes) =
                (Some(line_starts), 0..usual, text.len());
            self.is_stuck = usual < all || !has_grown && usual == 0;
        }
        Ok(())
    }

    /// Moves the input past the records that have been taken, and forgets the others.
    fn pass_taken(&mut self, stream: &mut Stream) -> Result<()> {
        let (taken, mut end) = (mem::take(&mut self.records).start, [0]);
        if let Some(line_starts) = self.line_starts.take() {
            stream.download(&line_starts, 4 * taken, &mut end)?;
            let reader = self.reader();
            reader.consume(end[0] as usize - reader.unread().range.start);
        }
        Ok(())
    }
}
