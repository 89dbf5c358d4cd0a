//! Parses depths on the GPU, with `kernels/radseq/table.cu`, and leaves them there for further kernels.

use anyhow::Result;
use cudarc::driver::{CudaFunction, PushKernelArg};

use super::Rows;
use crate::engine::gpu::{DeviceBuffer, Gpu, Loan, Mirror, Stream, kernels};

/// `ROWS_PER_SUM` in the kernels.
const ROWS_PER_SUM: usize = 64;

/// Parses rows on one stream.
pub struct CudaParser {
    /// Queue further work here, between [`parse`](Self::parse) and [`wait`](Self::wait).
    pub stream: Stream,
    /// A row of depths for each row of text. Where that had a fault, they are arbitrary.
    pub depths: Mirror<u32>,
    parse_rows: CudaFunction,
    sum_columns: CudaFunction,
    text: DeviceBuffer<u8>,
    cells: DeviceBuffer<[u32; 2]>,
    sums: Mirror<u64>,
    has_fault: Mirror<u32>,
}

impl CudaParser {
    /// Makes a parser for each of `streams` streams.
    pub fn for_streams(gpu: &Gpu, streams: usize) -> Result<Vec<Self>> {
        let module = gpu.load(kernels!("table"))?;
        let new = |_| {
            let stream = Stream::new(gpu)?;
            Ok(Self {
                depths: stream.mirror()?,
                parse_rows: module.load_function("parse_rows")?,
                sum_columns: module.load_function("sum_columns")?,
                text: stream.allocate(0)?,
                cells: stream.allocate(0)?,
                sums: stream.mirror()?,
                has_fault: stream.mirror()?,
                stream,
            })
        };
        (0..streams).map(new).collect()
    }

    /// Queues the upload of `rows`, and their parsing into [`depths`](Self::depths).
    pub(crate) fn parse<'env>(&mut self, loan: &Loan<'env>, rows: &'env Rows) -> Result<()> {
        let Self { stream, depths, sums, has_fault, .. } = self;
        let (count, columns) = (rows.len() as u32, rows.columns() as u32);
        stream.reserve(&mut depths.device, rows.len() * rows.columns())?;
        stream.zero(&mut sums.device, rows.columns())?;
        stream.zero(&mut has_fault.device, 1)?;
        stream.upload_lent(loan, rows.cells(), &mut self.cells)?;
        stream.upload_lent(loan, rows.text(), &mut self.text)?;

        let mut launch = stream.kernel(&self.parse_rows)?;
        launch.arg(&self.text).arg(&self.cells).arg(&count).arg(&columns);
        launch.arg(&mut depths.device).arg(&mut has_fault.device);
        // SAFETY: the arguments are the kernel's. Cells lie within the text and after a tab, and
        // no more depths are written than there are columns.
        unsafe { launch.launch(Stream::shape_for(32 * rows.len())) }?;

        let mut launch = stream.kernel(&self.sum_columns)?;
        launch.arg(&depths.device).arg(&count).arg(&columns).arg(&mut sums.device);
        // SAFETY: the arguments are the kernel's, and the buffers were sized above.
        unsafe {
            launch.launch(Stream::shape_for(rows.len().div_ceil(ROWS_PER_SUM) * rows.columns()))
        }?;
        Ok(())
    }

    /// Waits for the stream. Returns each column's sum, or the error for the first bad row.
    pub fn wait(&mut self, rows: &Rows) -> Result<&[u64]> {
        self.stream.fetch(&mut self.sums, rows.columns())?;
        self.stream.fetch(&mut self.has_fault, 1)?;
        self.stream.wait()?;
        if self.has_fault.host() == [0] { Ok(self.sums.host()) } else { Err(rows.explain_fault()) }
    }
}
