//! The Gram matrix on the GPU, with `kernels/radseq/gram.cu`. Its totals stay there until the end.

use std::sync::Arc;

use anyhow::Result;
use cudarc::driver::{CudaFunction, PushKernelArg};

use super::gram::row_start;
use super::{Gram, corrected};
use crate::engine::gpu::{DeviceBuffer, Gpu, Mirror, Stream, kernels, lend};
use crate::radseq::markers::{CudaParser, Rows};

/// `FRAGMENT`, `TILE`, `ROWS_PER_WARP` and `WARPS` in the kernels.
const FRAGMENT: usize = 16;
const TILE: usize = 32;
const ROWS_PER_WARP: usize = 2048;
const WARPS: usize = 4;

/// Parses rows and adds them to a [`Gram`] on one stream.
///
/// ```no_run
/// use seqsluice::gpu::{Gpu, Memory};
/// use seqsluice::markers::{Rows, Table};
/// use seqsluice::pca::{CudaAccumulator, Gram, Values};
///
/// let (gpu, table) = (Gpu::open(0)?, Table::open("markers.tsv".as_ref())?);
/// let gram = Gram::new(table.header.individuals.len(), Values::Presence, 5)?;
/// let mut accumulator = CudaAccumulator::for_streams(&gpu, &gram, 1)?.remove(0);
/// let mut rows = Rows::new(&table.header, Memory::Pinned(&gpu))?;
/// for mut source in table.workload.sources {
///     let mut more = true;
///     while more {
///         more = rows.read(&mut source)?.more;
///         accumulator.add(&rows)?;
///     }
/// }
/// accumulator.close()?;
///
/// let matrix = gram.take();
/// assert_eq!(matrix.product(0, 0), matrix.sum(0));
/// # anyhow::Ok(())
/// ```
pub struct CudaAccumulator<'a> {
    gram: &'a Gram,
    parser: CudaParser,
    split_bytes: CudaFunction,
    add_products: CudaFunction,
    /// Every stream adds to these, atomically.
    totals: Option<Arc<DeviceBuffer<u64>>>,
    low: DeviceBuffer<u8>,
    high: DeviceBuffer<u8>,
    has_high: DeviceBuffer<u32>,
    is_deep: Mirror<u8>,
}

impl<'a> CudaAccumulator<'a> {
    /// Makes an accumulator for each of `streams` streams. They share one set of totals.
    pub fn for_streams(gpu: &Gpu, gram: &'a Gram, streams: usize) -> Result<Vec<Self>> {
        let module = gpu.load(kernels!("gram"))?;
        let mut stream = Stream::new(gpu)?;
        let totals = Arc::new(stream.allocate(row_start(gram.size()))?);
        stream.wait()?;
        let new = |parser: CudaParser| {
            Ok(Self {
                gram,
                split_bytes: module.load_function("split_bytes")?,
                add_products: module.load_function("add_products")?,
                totals: Some(Arc::clone(&totals)),
                low: parser.stream.allocate(0)?,
                high: parser.stream.allocate(0)?,
                has_high: parser.stream.allocate(0)?,
                is_deep: parser.stream.mirror()?,
                parser,
            })
        };
        CudaParser::for_streams(gpu, streams)?.into_iter().map(new).collect()
    }

    /// Adds `rows`, and returns the sum of each of their columns. Panics after `close`.
    pub fn add(&mut self, rows: &Rows) -> Result<Vec<u64>> {
        assert_eq!(rows.columns(), self.gram.individuals);
        let reads = lend(|loan| {
            self.parser.parse(loan, rows)?;
            self.multiply(rows.len())?;
            self.parser.stream.fetch(&mut self.is_deep, rows.len())?;
            self.parser.wait(rows).map(<[u64]>::to_vec)
        })?;
        let mut depths = vec![0; rows.columns()];
        for row in memchr::memchr_iter(1, self.is_deep.host()) {
            rows.parse_row(row, &mut depths)?;
            self.gram.add_deep_row(&depths);
        }
        Ok(reads)
    }

    /// Ends this stream's work. The last to do so brings the totals to the [`Gram`].
    pub fn close(&mut self) -> Result<()> {
        let Some(totals) = self.totals.take().and_then(Arc::into_inner) else { return Ok(()) };
        for rows in self.gram.band_rows() {
            let mut band = vec![0; row_start(rows.end) - row_start(rows.start)];
            self.parser.stream.download(&totals, row_start(rows.start), &mut band)?;
            self.gram.add_to_band(rows.start, |totals| {
                totals.iter_mut().zip(band).for_each(|(total, part)| *total += part)
            });
        }
        Ok(())
    }

    fn multiply(&mut self, rows: usize) -> Result<()> {
        let (gram, stream) = (self.gram, &mut self.parser.stream);
        let (padded_rows, width) =
            (rows.max(1).next_multiple_of(FRAGMENT), gram.size().next_multiple_of(TILE));
        stream.reserve(&mut self.low, padded_rows * width)?;
        stream.reserve(&mut self.high, padded_rows * width)?;
        stream.reserve(&mut self.is_deep.device, rows)?;
        stream.zero(&mut self.has_high, padded_rows / FRAGMENT)?;
        let split_shape = Stream::shape_for(32 * padded_rows);
        let blocks = ((width / TILE).pow(2).div_ceil(WARPS), padded_rows.div_ceil(ROWS_PER_WARP));
        let [rows, padded_rows, columns, size, width] =
            [rows, padded_rows, gram.individuals, gram.size(), width].map(|number| number as u32);
        let (values, min_carriers) =
            (gram.values as u32, corrected::min_carriers(gram.individuals) as u32);

        let mut launch = stream.kernel(&self.split_bytes)?;
        launch
            .arg(&self.parser.depths.device)
            .arg(&rows)
            .arg(&padded_rows)
            .arg(&columns)
            .arg(&width)
            .arg(&gram.min_depth)
            .arg(&values)
            .arg(&min_carriers);
        launch
            .arg(&mut self.low)
            .arg(&mut self.high)
            .arg(&mut self.has_high)
            .arg(&mut self.is_deep.device);
        // SAFETY: the arguments are the kernel's, and the buffers were sized above.
        unsafe { launch.launch(split_shape) }?;

        let totals = self.totals.as_deref().expect("the accumulator is open");
        let mut launch = stream.kernel(&self.add_products)?;
        launch
            .arg(&self.low)
            .arg(&self.high)
            .arg(&self.has_high)
            .arg(&padded_rows)
            .arg(&size)
            .arg(&width)
            .arg(totals);
        // SAFETY: the arguments are the kernel's. The bytes are padded to whole tiles, and it
        // adds, atomically, only within the triangle.
        unsafe { launch.launch(Stream::shape(blocks, 32 * WARPS as u32, 0)) }?;
        Ok(())
    }
}
