//! A blacklist's lookup tables on the GPU.

use anyhow::{Result, ensure};
use cudarc::driver::DeviceRepr;

use super::{Lookup, LookupShape};
use crate::engine::gpu::{DeviceBuffer, Gpu, Stream, address, assert_size};

/// A [`Lookup`] on the device: uploaded once, then shared by every stream and batch.
///
/// ```no_run
/// use std::sync::Arc;
/// use seqsluice::blacklist::{Blacklist, DeviceBlacklist};
/// use seqsluice::gpu::{Gpu, Memory};
/// use seqsluice::sketch::{Batch, CudaSketcher, Filter, Settings};
/// use seqsluice::{kmer, simd::Simd};
///
/// let (gpu, adapter) = (Gpu::open(0)?, b"AGATCGGAAGAGCACACGTCTGAACTCCAGTCA");
/// let list = Blacklist::new(25, kmer::canonical_kmers(adapter, 25).collect());
/// let settings = Settings { filter: Filter::List(Arc::new(list)), ..Settings::default() };
/// let device = DeviceBlacklist::upload(&gpu, &settings.lookup().unwrap())?;
/// let mut sketchers = CudaSketcher::for_streams(&gpu, &settings, Some(Arc::new(device)), 1)?;
///
/// let mut batch = Batch::new(1000, settings.buckets, Memory::Pinned(&gpu), Simd::best())?;
/// batch.sequence.append(adapter);
/// batch.end_piece();
/// sketchers[0].sketch(&mut batch)?;
/// assert!(batch.rows().flatten().all(|&register| register == 0));
/// # anyhow::Ok(())
/// ```
pub struct DeviceBlacklist {
    shape: LookupShape,
    fingerprints: DeviceBuffer<u64>,
    presence: DeviceBuffer<u32>,
    presence_shift: u32,
    starts: DeviceBuffer<u32>,
    keys: DeviceBuffer<u64>,
}

/// `Blacklist` of `kernels/reads/blacklist.cuh`. The default lists nothing.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(crate) struct BlacklistView {
    fingerprints: u64,
    presence: u64,
    starts: u64,
    keys: u64,
    presence_shift: u64,
}

// SAFETY: five 64-bit fields, laid out as the kernel's four pointers and a shift.
unsafe impl DeviceRepr for BlacklistView {}
assert_size!(BlacklistView, 40);

impl DeviceBlacklist {
    /// Copies the tables to the device, and waits for them to arrive.
    pub fn upload(gpu: &Gpu, lookup: &Lookup) -> Result<Self> {
        let mut stream = Stream::new(gpu)?;
        let uploaded = Self {
            shape: lookup.shape,
            fingerprints: stream.upload_new(&lookup.fingerprints)?,
            presence: stream.upload_new(&lookup.presence)?,
            presence_shift: lookup.presence_shift,
            starts: stream.upload_new(&lookup.starts)?,
            keys: stream.upload_new(&lookup.keys)?,
        };
        Ok(uploaded)
    }

    /// The argument for a kernel that hashes as `shape` says. It is valid while `self` lives.
    pub(crate) fn view(&self, shape: LookupShape) -> Result<BlacklistView> {
        ensure!(
            shape == self.shape,
            "the blacklist on the GPU has {:?}, but the sketch {shape:?}",
            self.shape
        );
        Ok(BlacklistView {
            fingerprints: address(&self.fingerprints),
            presence: address(&self.presence),
            starts: address(&self.starts),
            keys: address(&self.keys),
            presence_shift: self.presence_shift.into(),
        })
    }
}
