//! Packing reads that are on the GPU, with `kernels/sequence/pack.cu`. Only the packed words and, if
//! they are wanted, the headers come to the host.

use anyhow::Result;
use cudarc::driver::CudaFunction;

use super::{Composition, PackedSequence};
use crate::engine::gpu::{
    DeviceBuffer, Downloader, Mirror, Stream, Sums, assert_size, kernels, launch, lend,
    unless_out_of_memory,
};
use crate::io::records::reads::cuda::{DeviceReads, Fragments, Gatherer};

/// `Tally` in the kernels: letters, windows, bases, and G and C.
type Tally = [u32; 4];
assert_size!(Tally, 16);

/// The single reads of one file, a batch at a time.
pub(crate) struct DevicePacker {
    pub reads: Box<DeviceReads>,
    /// Set up for the first batch.
    device: Option<Box<Device>>,
}

struct Device {
    stream: Stream,
    kernels: [CudaFunction; 2],
    words: Sums,
    codes: DeviceBuffer<u64>,
    breaks: DeviceBuffer<u32>,
    tally: Mirror<Tally>,
    gatherer: Gatherer,
    downloader: Downloader,
}

/// What was packed.
pub(crate) struct PackedReads {
    pub records: u64,
    /// All their letters.
    pub bases: u64,
    /// Broken or not.
    pub windows: u64,
}

impl DevicePacker {
    pub fn new(reads: Box<DeviceReads>) -> Self {
        Self { reads, device: None }
    }

    /// Starts a piece of `sequence` with a word of breaks and about as many reads as fit, each from
    /// the start of a word. Their header lines are added to any `headers`.
    ///
    /// Adds nothing once the host has to take over, if any reads are left.
    pub fn pack(
        &mut self,
        sequence: &mut PackedSequence,
        k: u8,
        headers: Option<&mut Vec<u8>>,
    ) -> Result<Option<PackedReads>> {
        Ok(unless_out_of_memory(self.try_to_pack(sequence, k, headers))?.flatten())
    }

    fn try_to_pack(
        &mut self,
        sequence: &mut PackedSequence,
        k: u8,
        headers: Option<&mut Vec<u8>>,
    ) -> Result<Option<PackedReads>> {
        let device = match &mut self.device {
            Some(device) => device,
            none => none.insert(Device::new(&self.reads)?.into()),
        };
        // A record has two bytes for each letter, and its header stands for most of its breaks.
        let mut bytes = sequence.room() / 4 * 7;
        let (reads, words) = loop {
            let Some(reads) = self.reads.next_fragments(bytes)? else { return Ok(None) };
            let words = device.size(reads, k)?;
            if 32 * words <= sequence.room() {
                break (reads, words);
            } else if reads.count() == 1 {
                return Ok(None);
            }
            bytes /= 2;
        };
        let [bases, windows, acgt, gc] = device.pack(reads, words)?.map(u64::from);
        let Device { stream, codes, breaks, gatherer, downloader, .. } = &mut **device;
        if let Some(headers) = headers {
            downloader.copy(gatherer.headers(stream, reads)?, headers)?;
        }
        let (own_codes, own_breaks) = sequence.append_words(words, Composition { acgt, gc });
        lend(|loan| {
            stream.download_lent(loan, codes, 0, own_codes)?;
            stream.download_lent(loan, breaks, 0, own_breaks)?;
            stream.wait()
        })?;
        self.reads.take(reads);
        Ok(Some(PackedReads { records: reads.count() as u64, bases, windows }))
    }
}

impl Device {
    fn new(reads: &DeviceReads) -> Result<Self> {
        let (gpu, stream) = (reads.gpu(), Stream::new(reads.gpu())?);
        Ok(Self {
            kernels: gpu.load_functions(kernels!("pack"), ["size_reads", "pack_reads"])?,
            words: Sums::new(gpu, &stream)?,
            codes: stream.allocate(0)?,
            breaks: stream.allocate(0)?,
            tally: stream.mirror()?,
            gatherer: Gatherer::new(gpu, &stream)?,
            downloader: Downloader::new(gpu)?,
            stream,
        })
    }

    /// Gives each read its place, and returns the words of all.
    fn size(&mut self, reads: Fragments, k: u8) -> Result<usize> {
        let (stream, shape) = (&mut self.stream, Stream::shape_for(reads.count()));
        stream.zero(&mut self.tally.device, 1)?;
        let (words, tally) = (self.words.start(stream, reads.count())?, &mut self.tally.device);
        // SAFETY: the arguments are the kernel's. The records have been checked, and each has a number.
        unsafe { launch!(stream, &self.kernels[0], shape, &reads, &u32::from(k), words, tally) }?;
        Ok(1 + self.words.add_up(stream)?)
    }

    fn pack(&mut self, reads: Fragments, words: usize) -> Result<Tally> {
        let Self { stream, kernels: [_, kernel], words: places, codes, breaks, tally, .. } = self;
        stream.reserve(codes, words)?;
        stream.reserve(breaks, words)?;
        let (shape, sums) = (Stream::shape_for(32 * reads.count()), &mut tally.device);
        // SAFETY: the arguments are the kernel's, and there is room for the words that were counted.
        unsafe { launch!(stream, kernel, shape, &reads, places.places(), codes, breaks, sums) }?;
        stream.fetch(tally, 1)?;
        stream.wait()?;
        Ok(tally.host()[0])
    }
}

#[cfg(test)]
mod tests {
    use std::num::NonZero;

    use super::*;
    use crate::engine::gpu::Memory;
    use crate::engine::pipeline::{Backend, Engine};
    use crate::io::compression::cuda::Handover;
    use crate::io::paths;
    use crate::io::records::reads::cuda::Opened;
    use crate::simulate;

    #[test]
    #[ignore = "needs a GPU"]
    fn gpu_packs_small_cases_as_the_host_does() {
        let (mut rng, engine) =
            (fastrand::Rng::with_seed(8), Engine::new(Backend::Cuda, NonZero::<usize>::MIN));
        let letter = |rng: &mut fastrand::Rng| b"ACGTACGTACGTacgtuUNR"[rng.usize(..20)];
        let reads = Vec::from_iter((0..400).map(|read| {
            let length = if read % 50 == 49 { 700 } else { read % 70 };
            Vec::from_iter((0..length).map(|_| letter(&mut rng)))
        }));
        let header = |read: usize| format!("@r{read} x\r\n").into_bytes();
        let record = |(read, own): (usize, &Vec<u8>)| {
            [&header(read)[..], own, b"\r\n+\r\n", &vec![b'I'; own.len()], b"\r\n"].concat()
        };
        let text = Vec::from_iter(reads.iter().enumerate().flat_map(record));
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, Vec::from_iter(text.chunks(5000).flat_map(simulate::bgzf))).unwrap();
        let mut file = paths::expand(&[file.path().into()]).unwrap().remove(0);
        file.offer(Some(&Handover::in_rounds_of(&engine, 4000)));
        let opened = DeviceReads::of(vec![file.open().unwrap()], false).unwrap();
        let Opened::Device(on_device) = opened else { panic!("the device has declined it") };

        let (mut packer, mut done, mut headers) = (DevicePacker::new(on_device), 0, Vec::new());
        let new = || PackedSequence::new(2000, Memory::Heap, engine.simd()).unwrap();
        let (mut found, mut expected) = (new(), new());
        while let Some(packed) = packer.pack(&mut found, 21, Some(&mut headers)).unwrap() {
            let own = &reads[done..][..packed.records as usize];
            let sum = |less: usize| {
                own.iter().map(|read| read.len().saturating_sub(less) as u64).sum::<u64>()
            };
            assert_eq!([packed.bases, packed.windows], [0, 20].map(sum));
            for read in [&Vec::new()].into_iter().chain(own) {
                expected.append(read);
                expected.append(&[b'N'; 32][read.len() % 32..]);
            }
            assert_eq!(found.end_piece().1, expected.end_piece().1);
            let bases = |sequence: &PackedSequence| {
                let (codes, breaks) = sequence.words();
                let base = |at: usize| {
                    (breaks[at / 32] >> (at % 32) & 1 == 0)
                        .then(|| codes[at / 32] >> (at % 32 * 2) & 3)
                };
                Vec::from_iter((0..sequence.len()).filter_map(|at| Some((at, base(at)?))))
            };
            assert_eq!(bases(&found), bases(&expected));
            (found, expected, done) = (new(), new(), done + own.len());
        }
        assert!(headers == Vec::from_iter((0..reads.len()).flat_map(header)));
        assert!(packer.reads.into_rest().unwrap().is_none());
    }
}
