//! Finds the lines of some text, and how many of its records are FASTQ of four lines.

use anyhow::Result;
use cudarc::driver::CudaFunction;

use crate::engine::gpu::{
    DeviceBuffer, DeviceText, Gpu, Mirror, Stream, Sums, address, kernels, launch,
};

/// `TILE_BYTES` in the kernels.
const TILE_BYTES: usize = 8 << 10;

pub struct RecordFinder {
    kernels: [CudaFunction; 3],
    tile_lines: Sums,
    first_odd: Mirror<u32>,
}

/// The records of a text, if each has four lines.
pub struct Found {
    /// Where each line starts in the text's buffer, and where the last ends.
    pub line_starts: DeviceBuffer<u32>,
    pub all: usize,
    /// Those before the first that the host might read differently.
    pub usual: usize,
}

impl RecordFinder {
    pub fn new(gpu: &Gpu, stream: &Stream) -> Result<Self> {
        let names = ["count_lines", "place_lines", "check_records"];
        Ok(Self {
            kernels: gpu.load_functions(kernels!("records"), names)?,
            tile_lines: Sums::new(gpu, stream)?,
            first_odd: stream.mirror()?,
        })
    }

    pub fn find(
        &mut self,
        stream: &mut Stream,
        DeviceText { buffer, range }: &DeviceText,
    ) -> Result<Found> {
        let ([count, place, check], tiles) = (&self.kernels, range.end / TILE_BYTES + 1);
        let (text, first, end) = (&**buffer, range.start as u32, range.end as u32);
        let (shape, counts) =
            (Stream::shape_for(32 * tiles), self.tile_lines.start(stream, tiles)?);
        // SAFETY: the arguments are the kernel's. Each tile has a count, and the text has its padding.
        unsafe { launch!(stream, count, shape, text, &first, &end, counts) }?;
        let lines = self.tile_lines.add_up(stream)?;

        let line_starts = stream.allocate(lines + 1)?;
        let (all, records) = (lines as u32 / 4, [address(text), address(&line_starts)]);
        stream.upload(&[all], &mut self.first_odd.device)?;
        let each_record = Stream::shape_for(32 * all as usize);
        // SAFETY: as above, and there is room for the lines that were counted.
        unsafe {
            launch!(
                stream,
                place,
                shape,
                text,
                &first,
                &end,
                self.tile_lines.places(),
                &line_starts
            )?;
            launch!(stream, check, each_record, &records, &all, &mut self.first_odd.device)?;
        }
        stream.fetch(&mut self.first_odd, 1)?;
        stream.wait()?;
        Ok(Found { line_starts, all: all as usize, usual: self.first_odd.host()[0] as usize })
    }
}
