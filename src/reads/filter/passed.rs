//! What a batch passes on.

use std::io;

use super::counts::Counts;
use super::numbers::Blanks;
use crate::engine::gpu::{DeviceText, Downloader};
use crate::io::records::reads::ReadFormat;

/// The records that a batch has passed on.
#[derive(Default)]
pub struct Passed {
    /// As they were stored. The second has the second mates, if those are parted from the first.
    pub records: [Vec<u8>; 2],
    /// What messages call their file.
    pub label: String,
    /// How they are stored, unless the file has shown nothing yet.
    pub format: Option<ReadFormat>,
    /// The reads that were dropped, if those are wanted, with mates together.
    pub(super) dropped: [Vec<u8>; 2],
    pub(super) dropped_format: Option<ReadFormat>,
    /// In place of `records` and `dropped`, for outputs that the GPU deflates.
    pub(super) records_on_device: Vec<DeviceText>,
    pub(super) dropped_on_device: Vec<DeviceText>,
    pub(super) blanks: Blanks,
    pub(super) counts: Counts,
}

impl Passed {
    /// Empties it for a batch of the file with this `label`.
    pub(super) fn start(&mut self, label: &str) {
        self.records.iter_mut().chain(&mut self.dropped).for_each(Vec::clear);
        self.free_device();
        self.blanks.clear();
        label.clone_into(&mut self.label);
        (self.format, self.dropped_format, self.counts) = Default::default();
    }

    pub(super) fn free_device(&mut self) {
        (self.records_on_device, self.dropped_on_device) = Default::default();
    }

    /// Brings the records that are on the device to the host.
    pub(super) fn download(&mut self, downloader: &mut Downloader) -> io::Result<()> {
        let kept = self.records_on_device.drain(..).zip(&mut self.records);
        let mut all = kept.chain(self.dropped_on_device.drain(..).zip(&mut self.dropped));
        all.try_for_each(|(text, records)| downloader.copy(text, records))
    }

    /// The size of its records.
    pub(super) fn bytes(&self) -> usize {
        let on_device = self.records_on_device.iter().chain(&self.dropped_on_device);
        let on_host = self.records.iter().chain(&self.dropped).map(Vec::len);
        on_host.chain(on_device.map(DeviceText::len)).sum()
    }
}
