//! The steps of inflating, with `kernels/io/inflate.cu`.
//!
//! 1. Every bit is tried as the start of a dynamic block, and every byte as that of a member.
//! 2. From each such start a warp decodes up to the next, only to measure that *run* of blocks. The
//!    host follows the true runs, which gives each its place in the text.
//! 3. A warp decodes each true run again, and writes its literals and matches at their places.
//! 4. The text is cut into equal stretches, whatever its blocks. A warp copies the matches of each,
//!    and notes where they reach into the window before it, which is not known yet.
//! 5. The windows are filled in from first to last, then all other bytes, and each run is summed.

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use cudarc::driver::{CudaFunction, DeviceRepr, ValidAsZeroBits};

use crate::engine::gpu::{
    DeviceBuffer, DeviceText, Gpu, Mirror, Stream, assert_size, kernels, launch, lend,
};
use crate::io::compression::gzip::Header;
use crate::io::compression::gzip::deflate::WINDOW;

/// One warp takes a tenth of a second over a run of this many stored bytes. None is made longer.
pub const MAX_RUN_BYTES: usize = 8 << 20;
/// The most stored bytes at a time, since their bits are counted in 31.
pub const MAX_STORED_BYTES: usize = 128 << 20;

// As in the kernels.
const STRETCH: usize = 64 << 10;
const GROUP: usize = 32;
const IS_MEMBER: u32 = 1 << 31;
/// How far past the stored bytes they may read.
const OVERREACH: usize = 8 << 10;

/// Blocks that follow each other in one member. `Run` in the kernels.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Run {
    pub first_bit: u32,
    /// The same, if the first block is cut short or not sound.
    pub end_bit: u32,
    pub text_start: u32,
    pub text_len: u32,
    /// How far before its text a match may reach.
    pub history: u32,
    pub ends_member: u32,
}

// SAFETY: plain integers, in the kernels' order.
unsafe impl DeviceRepr for Run {}
// SAFETY: as above.
unsafe impl ValidAsZeroBits for Run {}
assert_size!(Run, 24);

/// `Check` in the kernels: the CRC of a run's text, and whether a match reaches too far back.
pub type Check = [u32; 2];
assert_size!(Check, 8);

pub struct Inflater {
    kernels: [CudaFunction; 8],
    stored: DeviceBuffer<u32>,
    candidates: DeviceBuffer<u32>,
    starts: Mirror<u32>,
    runs: Mirror<Run>,
    symbols: DeviceBuffer<u16>,
    checks: Mirror<Check>,
}

impl Inflater {
    pub fn new(gpu: &Gpu, stream: &Stream) -> Result<Self> {
        let names = [
            "find_candidates",
            "check_candidates",
            "measure_runs",
            "place_tokens",
            "copy_matches",
            "link_windows",
            "resolve_symbols",
            "sum_runs",
        ];
        Ok(Self {
            kernels: gpu.load_functions(kernels!("inflate"), names)?,
            stored: stream.allocate(0)?,
            candidates: stream.allocate(0)?,
            starts: stream.mirror()?,
            runs: stream.mirror()?,
            symbols: stream.allocate(0)?,
            checks: stream.mirror()?,
        })
    }

    /// What a buffer needs for a text of this length.
    pub fn room_for(text_len: usize) -> usize {
        text_len.next_multiple_of(STRETCH) + DeviceText::PADDING
    }

    /// Uploads `stored`, and returns its likely runs in order, with one from the `known` bit.
    pub fn measure(
        &mut self,
        stream: &mut Stream,
        stored: &[u8],
        known: Option<u32>,
    ) -> Result<&[Run]> {
        assert!(stored.len() <= MAX_STORED_BYTES);
        let first_bit = |&start: &u32| {
            let byte = (start & !IS_MEMBER) as usize;
            match start & IS_MEMBER {
                0 => Some(start),
                _ => Some(8 * (byte + Header::of(stored.get(byte..)?)?.bytes) as u32),
            }
        };
        let (found, bits) = (self.find_starts(stream, stored)?, 8 * stored.len() as u32);
        let starts = found.iter().filter_map(first_bit).chain(known);
        let mut starts = Vec::from_iter(starts.filter(|&start| start < bits));
        starts.sort_unstable();
        starts.dedup();
        if starts.is_empty() {
            return Ok(&[]);
        }

        stream.upload(&starts, &mut self.starts.device)?;
        stream.reserve(&mut self.runs.device, starts.len())?;
        let ([_, _, kernel, ..], max_bits) = (&self.kernels, 8 * MAX_RUN_BYTES as u32);
        let (shape, runs) = (Stream::shape_for_warps(starts.len()), &mut self.runs.device);
        // SAFETY: the arguments are the kernel's. Each start is a stored bit, and has room for a run.
        unsafe {
            launch!(
                stream,
                kernel,
                shape,
                &self.stored,
                &bits,
                &max_bits,
                &self.starts.device,
                runs
            )
        }?;
        stream.fetch(&mut self.runs, starts.len())?;
        stream.wait()?;
        Ok(self.runs.host())
    }

    /// Those that find no room are left out, which only makes runs longer or leaves them to the host.
    fn find_starts(&mut self, stream: &mut Stream, stored: &[u8]) -> Result<&[u32]> {
        let [max_candidates, max_starts] = [32, 1024].map(|bytes| stored.len() / bytes + 4096);
        stream.reserve(&mut self.stored, (stored.len() + OVERREACH) / 4)?;
        stream.zero(&mut self.candidates, max_candidates)?;
        stream.zero(&mut self.starts.device, max_starts)?;
        lend(|loan| {
            stream.upload_bytes(loan, stored, &mut self.stored)?;
            let Self { kernels: [find, check, ..], stored: words, candidates, starts, .. } = &*self;
            let (count, starts) = (stored.len().div_ceil(4), &starts.device);
            let shapes = [count / 8, max_candidates].map(Stream::shape_for);
            let [count, most, room] = [count, max_candidates, max_starts].map(|n| n as u32);
            // SAFETY: the arguments are the kernels', and the lists have the room that they are told.
            unsafe {
                launch!(stream, find, shapes[0], words, &count, candidates, &most, starts, &room)?;
                launch!(stream, check, shapes[1], words, candidates, &most, starts, &room)?;
            }
            stream.fetch(&mut self.starts, max_starts)?;
            stream.wait()
        })?;
        let (&count, starts) = self.starts.host().split_first().expect("a list has a length");
        Ok(&starts[..starts.len().min(count as usize)])
    }

    /// Writes the text of `runs` into `text` from `start` on, after its window. Returns a check of each.
    ///
    /// They have to be among those that were measured last, with their texts end to end from 0.
    pub fn inflate(
        &mut self,
        stream: &mut Stream,
        runs: &[Run],
        text: &mut DeviceBuffer<u8>,
        start: usize,
    ) -> Result<&[Check]> {
        let Some(last) = runs.last() else { return Ok(&[]) };
        let text_len = (last.text_start + last.text_len) as usize;
        assert!(start >= WINDOW && start.is_multiple_of(4));
        assert!(start + Self::room_for(text_len) <= text.len());
        let stretches = text_len.div_ceil(STRETCH);
        stream.upload(runs, &mut self.runs.device)?;
        stream.zero(&mut self.symbols, stretches * STRETCH)?;
        stream.reserve(&mut self.checks.device, runs.len())?;

        let Self { kernels: [.., place, copy, link, resolve, sum], stored, symbols, .. } = &*self;
        let (each_run, text) = (Stream::shape_for_warps(runs.len()), &*text);
        let (placed, checks) = (&self.runs.device, &self.checks.device);
        let (start, count) = (start as u32, stretches as u32);
        // SAFETY: the arguments are the kernels'. A run makes as many tokens as when it was measured,
        // symbols and text have room for whole stretches, and a window lies before the text.
        unsafe {
            launch!(stream, place, each_run, stored, placed, symbols, checks)?;
            if stretches > 0 {
                launch!(stream, copy, Stream::shape_for_warps(stretches), symbols)?;
                for (blocks, stride) in [(stretches.div_ceil(GROUP), 1), (1, GROUP as u32)] {
                    let shape = Stream::shape((blocks, 1), 1024, 0);
                    launch!(stream, link, shape, symbols, text, &start, &count, &stride)?;
                }
                let shape = Stream::shape_for(stretches * STRETCH / 4);
                launch!(stream, resolve, shape, symbols, text, &start)?;
            }
            launch!(stream, sum, each_run, text, &start, placed, checks)?;
        }
        stream.fetch(&mut self.checks, runs.len())?;
        stream.wait()?;
        Ok(self.checks.host())
    }
}
