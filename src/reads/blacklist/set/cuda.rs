//! A set of k-mers on the GPU.

use anyhow::Result;
use cudarc::driver::DeviceRepr;

use super::KmerSet;
use super::slice::{PADDING, SLICES};
use crate::engine::gpu::{DeviceBuffer, Gpu, Stream, address, assert_size};

/// A [`KmerSet`] on the device: uploaded once, then shared by every stream and batch.
///
/// A card that is too small holds the presence map and as many slices as fit. Kernels leave the
/// windows of the other slices to the host.
pub struct DeviceKmerSet {
    view: KmerSetView,
    /// What `view` points to.
    _tables: (DeviceBuffer<u8>, DeviceBuffer<u64>, DeviceBuffer<u64>),
}

/// `KmerSet` of `kernels/reads/kmer_set.cuh`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct KmerSetView {
    slices: u64,
    places: u64,
    presence: u64,
    presence_words: u32,
    held_slices: u32,
    k: u32,
    stride: u32,
}

// SAFETY: three addresses and four integers, in the kernel's order.
unsafe impl DeviceRepr for KmerSetView {}
assert_size!(KmerSetView, 40);

impl DeviceKmerSet {
    /// Copies the presence map to the device, and the slices as far as the whole fits in `bytes`.
    pub fn upload(gpu: &Gpu, set: &KmerSet, bytes: usize) -> Result<Self> {
        let (tables, mut stream) = (set.tables(), Stream::new(gpu)?);
        let room = bytes.saturating_sub(size_of_val(tables.presence)) as u64;
        let held_slices = tables.places[1..].partition_point(|place| place >> 8 <= room);
        let presence = stream.upload_new(tables.presence)?;
        let places = stream.upload_new(tables.places)?;
        let slices =
            stream.upload_new(&tables.slices[..tables.start(held_slices) + PADDING.len()])?;
        let view = KmerSetView {
            slices: address(&slices),
            places: address(&places),
            presence: address(&presence),
            presence_words: tables.presence.len() as u32,
            held_slices: held_slices as u32,
            k: tables.k.into(),
            stride: tables.shape().stride.into(),
        };
        Ok(Self { view, _tables: (slices, places, presence) })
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
