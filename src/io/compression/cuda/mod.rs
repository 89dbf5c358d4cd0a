//! Inflating many small gzip files at once on the GPU, with `kernels/io/inflate.cu`.
//!
//! A warp inflates far more slowly than a core, but thousands run together. The device takes files
//! of one member, and BGZF. It reports no errors: any file that it does not take, or finds wrong, is
//! read again by the host.

mod members;
#[cfg(test)]
mod tests;

use std::ops::Range;

use anyhow::Result;
use cudarc::driver::{CudaFunction, PushKernelArg};

use crate::engine::gpu::{
    DeviceBuffer, Gpu, Memory, Mirror, Staging, Stream, assert_size, kernels, lend,
};
use members::{Member, members};

/// The largest file. It has to be under a second's work for one warp.
pub const MAX_FILE_BYTES: usize = 8 << 20;
const MAX_FILE_TEXT_BYTES: usize = 32 << 20;
/// The text of one batch is limited to this many times the maximum size of a batch.
const EXPANSION: usize = 4;

assert_size!(Member, 20);

/// Inflates batches of files on one stream: [`start`](Self::start), [`add`](Self::add) each, then
/// [`inflate`](Self::inflate).
pub struct Inflater {
    kernel: CudaFunction,
    max_text_bytes: usize,
    /// Files that have not been uploaded yet, which go after those that have.
    staged: Staging<u8>,
    staged_bytes: usize,
    stored: DeviceBuffer<u8>,
    stored_bytes: usize,
    members: Vec<Member>,
    device_members: DeviceBuffer<Member>,
    is_whole: Mirror<u32>,
    /// The members and the text of each file, if it was taken.
    files: Vec<Option<[Range<usize>; 2]>>,
    /// The text of all files.
    pub texts: DeviceBuffer<u8>,
    text_bytes: usize,
}

impl Inflater {
    /// An inflater for batches of up to `batch_bytes`, which has to be under 1 GiB.
    pub fn new(gpu: &Gpu, stream: &Stream, batch_bytes: usize) -> Result<Self> {
        assert!(batch_bytes < 1 << 30);
        Ok(Self {
            kernel: gpu.load_function(kernels!("inflate"), "inflate_members")?,
            max_text_bytes: EXPANSION * batch_bytes,
            staged: Memory::Pinned(gpu).allocate(MAX_FILE_BYTES)?,
            staged_bytes: 0,
            stored: stream.allocate(0)?,
            stored_bytes: 0,
            members: Vec::new(),
            device_members: stream.allocate(0)?,
            is_whole: stream.mirror()?,
            files: Vec::new(),
            texts: stream.allocate(0)?,
            text_bytes: 0,
        })
    }

    /// Starts a batch whose files have this many bytes in all.
    pub fn start(&mut self, stream: &Stream, bytes: usize) -> Result<()> {
        (self.staged_bytes, self.stored_bytes, self.text_bytes) = (0, 0, 0);
        self.members.clear();
        self.files.clear();
        stream.reserve(&mut self.stored, bytes)
    }

    /// Adds a file of `bytes`, at most [`MAX_FILE_BYTES`], which `read` puts in place if it can.
    pub fn add(
        &mut self,
        stream: &mut Stream,
        bytes: usize,
        read: impl FnOnce(&mut [u8]) -> bool,
    ) -> Result<()> {
        if self.staged_bytes + bytes > MAX_FILE_BYTES {
            self.upload(stream)?;
        }
        let file = &mut self.staged[self.staged_bytes..][..bytes];
        let room = MAX_FILE_TEXT_BYTES.min(self.max_text_bytes - self.text_bytes);
        let fits = |members: &Vec<Member>| {
            members.iter().map(|member| member.text_len as usize).sum::<usize>() <= room
        };
        let Some(own) = read(file).then(|| members(file)).flatten().filter(fits) else {
            self.files.push(None);
            return Ok(());
        };
        let (first_member, text_start) = (self.members.len(), self.text_bytes);
        for mut member in own {
            member.first_byte += (self.stored_bytes + self.staged_bytes) as u32;
            member.end_byte += (self.stored_bytes + self.staged_bytes) as u32;
            member.text_start = self.text_bytes as u32;
            self.text_bytes += member.text_len as usize;
            self.members.push(member);
        }
        self.staged_bytes += bytes;
        self.files.push(Some([first_member..self.members.len(), text_start..self.text_bytes]));
        Ok(())
    }

    /// For each file, its place in [`texts`](Self::texts) if it was inflated whole.
    pub fn inflate(&mut self, stream: &mut Stream) -> Result<Vec<Option<Range<usize>>>> {
        if !self.members.is_empty() {
            self.upload(stream)?;
            stream.upload(&self.members, &mut self.device_members)?;
            stream.reserve(&mut self.texts, self.text_bytes)?;
            stream.reserve(&mut self.is_whole.device, self.members.len())?;
            let mut launch = stream.kernel(&self.kernel)?;
            launch.arg(&self.stored).arg(&self.device_members);
            launch.arg(&mut self.texts).arg(&mut self.is_whole.device);
            // SAFETY: the arguments are the kernel's. It reads no further than into a member's
            // trailer, which was uploaded, and writes only that member's place in the texts.
            unsafe { launch.launch(Stream::shape((self.members.len(), 1), 32, 0)) }?;
            stream.fetch(&mut self.is_whole, self.members.len())?;
            stream.wait()?;
        }
        let text_if_whole = |file: Option<[Range<usize>; 2]>| {
            file.and_then(|[members, text]| {
                (!self.is_whole.host()[members].contains(&0)).then_some(text)
            })
        };
        Ok(self.files.drain(..).map(text_if_whole).collect())
    }

    fn upload(&mut self, stream: &mut Stream) -> Result<()> {
        let (staged, first) = (&self.staged[..self.staged_bytes], self.stored_bytes);
        self.stored_bytes += std::mem::take(&mut self.staged_bytes);
        lend(|loan| {
            stream.upload_at(loan, staged, &mut self.stored, first).and_then(|()| stream.wait())
        })
    }
}
