//! A batch of the [`Scan`] on either back end: depths, presence bits, cells, evidence, relabellings.

use std::sync::Arc;

use anyhow::Result;
use cudarc::driver::{CudaFunction, PushKernelArg};

use super::permutation::{CpuRelabeller, CudaRelabeller, DeviceRelabellings};
use super::scan::{Batch, Scan};
use super::totals::Totals;
use super::{Cell, CudaEvaluator, DeviceEvaluator};
use crate::engine::gpu::{DeviceBuffer, Gpu, Mirror, Stream, lend};
use crate::engine::pipeline::Stage;
use crate::radseq::markers::{CpuParser, CudaParser};

pub struct CpuStage<'a> {
    scan: &'a Scan,
    parser: CpuParser,
    presence: Vec<u32>,
    relabeller: Option<CpuRelabeller<'a>>,
    totals: Totals,
}

impl<'a> CpuStage<'a> {
    pub fn new(scan: &'a Scan) -> Self {
        let relabeller = scan
            .relabellings
            .as_ref()
            .map(|all| CpuRelabeller::new(all, &scan.evaluator, scan.simd));
        Self {
            scan,
            parser: CpuParser::new(scan.simd),
            presence: Vec::new(),
            relabeller,
            totals: scan.new_totals(),
        }
    }
}

impl Stage<Batch> for CpuStage<'_> {
    fn process(&mut self, Batch { rows, evidence, counts }: &mut Batch) -> Result<()> {
        let Scan { groups, min_depth, evaluator, .. } = self.scan;
        counts.cells.resize(rows.len(), Cell::default());
        counts.carriers.resize(rows.len(), 0);
        counts.reads.clear();
        counts.reads.resize(rows.columns(), 0);
        self.presence.resize(rows.len() * groups.len(), 0);
        self.parser.parse(
            rows,
            #[inline(always)]
            |row, depths| {
                counts
                    .reads
                    .iter_mut()
                    .zip(depths)
                    .for_each(|(reads, &depth)| *reads += u64::from(depth));
                let (mut cell, mut carriers) = (Cell::default(), 0);
                let words = self.presence[row * groups.len()..].iter_mut().zip(groups);
                for (depths, (bits, [first, second])) in depths.chunks(32).zip(words) {
                    *bits = (0..32).zip(depths).fold(0, |bits, (place, depth)| {
                        bits | u32::from(depth >= min_depth) << place
                    });
                    cell.a += (*bits & first).count_ones();
                    cell.b += (*bits & second).count_ones();
                    carriers += bits.count_ones();
                }
                (counts.cells[row], counts.carriers[row]) = (cell, carriers);
            },
        )?;
        if let Some(relabeller) = &mut self.relabeller {
            relabeller.add(&self.presence, &counts.cells);
        }
        self.totals.add(counts);
        if self.scan.needs_evidence() {
            evaluator.evaluate(&counts.cells, evidence)
        } else {
            Ok(())
        }
    }

    fn close(&mut self) -> Result<()> {
        self.scan.collect(&self.totals);
        Ok(())
    }
}

pub struct CudaStage<'a> {
    scan: &'a Scan,
    parser: CudaParser,
    count_presence: CudaFunction,
    groups: DeviceBuffer<[u32; 2]>,
    presence: DeviceBuffer<u32>,
    carriers: Mirror<u32>,
    evaluator: CudaEvaluator,
    relabeller: Option<CudaRelabeller<'a>>,
    totals: Totals,
}

impl<'a> CudaStage<'a> {
    pub fn for_streams(scan: &'a Scan, gpu: &Gpu, streams: usize) -> Result<Vec<Self>> {
        let model = Arc::new(DeviceEvaluator::upload(gpu, &scan.evaluator)?);
        let upload = |all| {
            DeviceRelabellings::upload(gpu, all, &scan.evaluator, &model)
                .map(|device| (all, Arc::new(device)))
        };
        let relabellings = scan.relabellings.as_ref().map(upload).transpose()?;
        let new = |mut parser: CudaParser| {
            let stream = &mut parser.stream;
            Ok(Self {
                scan,
                count_presence: model.module.load_function("count_presence")?,
                groups: stream.upload_new(&scan.groups)?,
                presence: stream.allocate(0)?,
                carriers: stream.mirror()?,
                evaluator: CudaEvaluator::new(Arc::clone(&model), stream)?,
                relabeller: relabellings
                    .clone()
                    .map(|(all, device)| CudaRelabeller::new(all, device, stream))
                    .transpose()?,
                totals: scan.new_totals(),
                parser,
            })
        };
        CudaParser::for_streams(gpu, streams)?.into_iter().map(new).collect()
    }

    /// Stages the cells of the parsed rows for the evaluator, without their leaving the device.
    fn count_presence(&mut self, rows: usize, columns: usize) -> Result<()> {
        let (stream, cells) = (&mut self.parser.stream, &mut self.evaluator.cells.device);
        stream.reserve(&mut self.presence, rows * self.scan.groups.len())?;
        stream.reserve(cells, rows)?;
        stream.reserve(&mut self.carriers.device, rows)?;
        let (count, columns) = (rows as u32, columns as u32);
        let mut launch = stream.kernel(&self.count_presence)?;
        launch
            .arg(&self.parser.depths.device)
            .arg(&count)
            .arg(&columns)
            .arg(&self.scan.min_depth)
            .arg(&self.groups);
        launch.arg(&mut self.presence).arg(cells).arg(&mut self.carriers.device);
        // SAFETY: the arguments are the kernel's, and the buffers were sized above.
        unsafe { launch.launch(Stream::shape_for(32 * rows)) }?;
        self.evaluator.staged = rows;
        Ok(())
    }
}

impl Stage<Batch> for CudaStage<'_> {
    fn process(&mut self, Batch { rows, evidence, counts }: &mut Batch) -> Result<()> {
        lend(|loan| {
            self.parser.parse(loan, rows)?;
            self.count_presence(rows.len(), rows.columns())?;
            let stream = &mut self.parser.stream;
            if let Some(relabeller) = &mut self.relabeller {
                relabeller.add(stream, &self.presence, &self.evaluator.cells.device, rows.len())?;
            }
            if self.scan.needs_evidence() {
                self.evaluator.evaluate(stream, self.scan.evaluator.test())?;
            }
            stream.fetch(&mut self.evaluator.cells, rows.len())?;
            stream.fetch(&mut self.carriers, rows.len())?;
            self.parser.wait(rows).map(|reads| reads.clone_into(&mut counts.reads))
        })?;
        self.evaluator.cells.host().clone_into(&mut counts.cells);
        self.carriers.host().clone_into(&mut counts.carriers);
        self.evaluator.evidence().clone_into(evidence);
        self.relabeller.iter().for_each(CudaRelabeller::collect);
        self.totals.add(counts);
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        self.scan.collect(&self.totals);
        Ok(())
    }
}
