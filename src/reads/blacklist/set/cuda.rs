//! A set of k-mers on the GPU.

use anyhow::Result;
use cudarc::driver::DeviceRepr;

use super::KmerSet;
use super::scheme::Scheme;
use super::slice::SLICES;
use crate::engine::gpu::{DeviceBuffer, Gpu, Stream, address, assert_size};

/// A [`KmerSet`] on the device: uploaded once, then shared by every stream and batch.
///
/// A card that is too small holds as many slices as fit. Kernels leave the windows of the other slices
/// to the host.
pub struct DeviceKmerSet {
    view: KmerSetView,
    /// What `view` points to.
    _tables: [DeviceBuffer<u64>; 3],
}

/// `KmerSet` of `kernels/reads/kmer_set.cuh`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct KmerSetView {
    records: u64,
    directories: u64,
    places: u64,
    held_slices: u32,
    k: u32,
    m: u32,
    w: u32,
}

// SAFETY: three addresses and four integers, in the kernel's order.
unsafe impl DeviceRepr for KmerSetView {}
assert_size!(KmerSetView, 40);

impl DeviceKmerSet {
    /// Copies the slices to the device, as far as they fit in `bytes`.
    pub fn upload(gpu: &Gpu, set: &KmerSet, bytes: usize) -> Result<Self> {
        let (tables, mut stream) = (set.tables(), Stream::new(gpu)?);
        let held_slices = tables.places[1..]
            .partition_point(|end| end.records + end.directory <= bytes as u64 / 8);
        let end = tables.places[held_slices];
        let mut upload = |words: &[u64], end: u64| {
            stream.upload_new(&words[..words.len().min(end.max(1) as usize)])
        };
        let (records, directories) =
            (upload(tables.records, end.records)?, upload(tables.directories, end.directory)?);
        let places = upload(bytemuck::cast_slice(tables.places), u64::MAX)?;
        let (Scheme { k, m, w }, held_slices) = (tables.scheme, held_slices as u32);
        let view = KmerSetView {
            records: address(&records),
            directories: address(&directories),
            places: address(&places),
            held_slices,
            k,
            m,
            w,
        };
        Ok(Self { view, _tables: [records, directories, places] })
    }

    /// Whether all of the set is on the device.
    pub fn is_whole(&self) -> bool {
        self.view.held_slices as usize == SLICES
    }

    /// The argument for a kernel. It is valid while `self` lives.
    pub(crate) fn view(&self) -> KmerSetView {
        self.view
    }
}
