//! The pipeline's promises, on a toy job that squares numbers and sums them.

use std::num::NonZero;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, bail, ensure};

use super::schedule::BACKLOG_BYTES;
use super::*;
use crate::engine::gpu::Stream;
use crate::engine::gpu::{Gpu, Memory};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Read,
    Process,
    Panic,
    Finish,
    Close,
    /// The read of 0 never returns, and processing fails.
    Stall,
    /// The CUDA stages cannot be made.
    Setup,
    /// A CUDA stage asks for more than the GPU has, from [`FAULTY_FROM`] on.
    Memory,
    /// Each number from [`FAULTY_FROM`] on is bad, and that one takes longest to show it.
    Numbers,
}

const FAULTY_FROM: u64 = 100;

#[derive(Default)]
struct Squares {
    fault: Option<Fault>,
    output_bytes: usize,
    batch_micros: u64,
    waits_for_gpu: bool,
    numbers_read: AtomicU64,
    sum: AtomicU64,
}

impl Squares {
    fn check(&self, fault: Fault) -> Result<()> {
        ensure!(self.fault != Some(fault), "{fault:?} failed");
        Ok(())
    }
}

struct Summing<'a>(&'a Squares, u64, Option<Stream>);

impl Stage<u64> for Summing<'_> {
    fn process(&mut self, number: &mut u64) -> Result<()> {
        assert_ne!(self.0.fault, Some(Fault::Panic));
        self.0.check(Fault::Process).and(self.0.check(Fault::Stall))?;
        if let (Some(Fault::Memory), FAULTY_FROM.., Some(stream)) = (self.0.fault, *number, &self.2)
        {
            stream.allocate::<u8>(1 << 42)?;
        }
        if self.0.fault == Some(Fault::Numbers) && *number >= FAULTY_FROM {
            sleep(Duration::from_millis(if *number == FAULTY_FROM { 30 } else { 0 }));
            bail!("{number} is bad");
        }
        // Uneven times make batches overtake each other.
        let jitter = fastrand::Rng::with_seed(*number).u64(..200);
        sleep(Duration::from_micros(self.0.batch_micros + jitter));
        self.1 += *number;
        *number *= *number;
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        self.0.sum.fetch_add(self.1, SeqCst);
        self.0.check(Fault::Close)
    }
}

impl Job for Squares {
    type Source = Range<u64>;
    type Batch = u64;
    type Output = u64;

    fn new_batch(&self, _: Memory) -> Result<u64> {
        Ok(0)
    }

    fn read(&self, source: &mut Range<u64>, batch: &mut u64) -> Result<Filled> {
        self.check(Fault::Read)?;
        *batch = source.next().unwrap();
        if self.fault == Some(Fault::Stall) && *batch == 0 {
            sleep(Duration::MAX);
        }
        self.numbers_read.fetch_add(1, SeqCst);
        let more = !source.is_empty();
        Ok(Filled { work: 1, more })
    }

    fn cpu_stage(&self) -> BoxedStage<'_, u64> {
        Box::new(Summing(self, 0, None))
    }

    fn waits_for_gpu(&self) -> bool {
        self.waits_for_gpu
    }

    fn cuda_stages(&self, gpu: &Gpu, streams: usize) -> Result<Vec<BoxedStage<'_, u64>>> {
        self.check(Fault::Setup)?;
        let new = |_| Ok(Summing(self, 0, Some(Stream::new(gpu)?)));
        (0..streams).map(new).collect::<Result<_>>().map(boxed)
    }

    fn finish(&self, batch: &mut u64, output: &mut u64) -> Result<usize> {
        *output = *batch;
        self.check(Fault::Finish).map(|()| self.output_bytes)
    }
}

fn engine(backend: Backend, threads: usize) -> Engine {
    Engine::new(backend, NonZero::new(threads).unwrap())
}

/// The numbers below `count`, in sources of `per_source`.
fn numbers(count: u64, per_source: u64) -> Workload<Range<u64>> {
    let starts = (0..count).step_by(per_source as usize);
    Workload {
        activity: "squaring",
        sources: starts.map(|start| start..count.min(start + per_source)).collect(),
        total: Some(count),
    }
}

fn assert_maps_and_reduces(engine: &Engine, job: Squares, count: u64, per_source: u64) {
    let job = Arc::new(job);
    let mut squares = Vec::new();
    let collect = |square: &mut u64| {
        squares.push(*square);
        Ok(())
    };
    engine.run(&job, numbers(count, per_source), collect).unwrap();
    assert_eq!(squares, Vec::from_iter((0..count).map(|n| n * n)));
    assert_eq!(job.sum.load(SeqCst), (0..count).sum::<u64>());
}

fn assert_order_is_kept(backend: Backend) {
    for (threads, devices) in [(1, &[0][..]), (2, &[0, 0]), (9, &[0])] {
        let engine = engine(backend, threads).with_devices(devices);
        for (count, per_source) in [(0, 1), (1, 1), (200, 1), (200, 7), (200, 200)] {
            for output_bytes in [0, 2 * BACKLOG_BYTES] {
                let job = Squares { output_bytes, ..Squares::default() };
                assert_maps_and_reduces(&engine, job, count, per_source);
            }
        }
        assert!(engine.tally().output_buffer_reused);
    }
}

fn assert_faults_stop_the_run(backend: Backend) {
    use Fault::*;
    for fault in [Read, Process, Panic, Finish, Close, Stall] {
        let job = Arc::new(Squares { fault: Some(fault), ..Squares::default() });
        let result = engine(backend, 3).run(&job, numbers(50, 5), |_| Ok(()));
        let expected = match fault {
            Panic => "a thread panicked, which is a bug in seqsluice".into(),
            _ => format!("{fault:?} failed"),
        };
        assert_eq!(result.unwrap_err().to_string(), expected);
    }
    for per_source in [1, 7, 300] {
        let job = Arc::new(Squares { fault: Some(Numbers), ..Squares::default() });
        let result = engine(backend, 3).run(&job, numbers(300, per_source), |_| Ok(()));
        assert_eq!(result.unwrap_err().to_string(), "100 is bad");
    }
}

#[test]
fn outputs_keep_input_order_and_totals_are_handed_over() {
    assert_order_is_kept(Backend::Cpu);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_streams_keep_input_order_and_hand_over_totals() {
    assert_order_is_kept(Backend::Cuda);
}

#[test]
fn a_fault_in_any_stage_stops_the_run() {
    assert_faults_stop_the_run(Backend::Cpu);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_faults_stop_the_run() {
    assert_faults_stop_the_run(Backend::Cuda);
}

#[test]
fn a_stalled_sink_pauses_the_readers_and_a_failed_one_stops_them() {
    for per_source in [1, 100_000] {
        let job = Arc::new(Squares { output_bytes: BACKLOG_BYTES / 8, ..Squares::default() });
        let stall_then_fail = |_: &mut u64| {
            sleep(Duration::from_millis(100));
            bail!("disk full")
        };
        let result =
            engine(Backend::Cpu, 4).run(&job, numbers(100_000, per_source), stall_then_fail);
        assert_eq!(result.unwrap_err().to_string(), "disk full");
        sleep(Duration::from_millis(20));
        // One written, two allowances of eight, and a batch for each worker.
        assert!(job.numbers_read.load(SeqCst) <= 1 + 2 * 8 + 4);
    }
}

#[test]
fn auto_stays_on_the_cpu_when_the_gpu_cannot_be_opened() {
    let engine = engine(Backend::Auto, 1).with_devices(&[999]);
    let job = Squares { batch_micros: 9_000, ..Squares::default() };
    assert_maps_and_reduces(&engine, job, 100, 10);
    assert_eq!(engine.tally().cpu_batches, 100);
    assert!(!engine.tally().setup.is_zero(), "the GPU was tried");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_takes_over_a_long_run_unless_its_setup_fails() {
    for fault in [None, Some(Fault::Setup)] {
        let engine = engine(Backend::Auto, 2);
        let job = Squares { fault, batch_micros: 15_000, ..Squares::default() };
        assert_maps_and_reduces(&engine, job, 400, 10);
        let tally = engine.tally();
        assert!(tally.cpu_batches > 0);
        assert_eq!(tally.cuda_batches > 0, fault.is_none());
        assert_eq!(tally.gpu_refusal.is_some(), fault.is_some());
    }
}

#[test]
fn a_job_that_waits_for_a_gpu_gets_the_cpu_when_there_is_none() {
    let engine = engine(Backend::Auto, 3).with_devices(&[999]);
    engine.expect(f64::INFINITY);
    assert_maps_and_reduces(&engine, Squares { waits_for_gpu: true, ..Squares::default() }, 50, 10);
    assert_eq!(engine.tally().cpu_batches, 50);
    assert!(!engine.tally().setup.is_zero(), "the GPU was tried");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_out_of_memory_leaves_the_rest_to_the_cpu_unless_it_was_demanded() {
    let job = || Squares { fault: Some(Fault::Memory), waits_for_gpu: true, ..Squares::default() };
    let auto = engine(Backend::Auto, 3);
    auto.expect(f64::INFINITY);
    assert_maps_and_reduces(&auto, job(), 300, 300);
    let tally = auto.tally();
    assert_eq!(tally.cpu_batches + tally.cuda_batches, 300);
    assert!((FAULTY_FROM / 2..=FAULTY_FROM).contains(&tally.cuda_batches), "{tally:?}");
    assert!(tally.gpu_refusal.unwrap().ends_with("out of memory"));

    let result = engine(Backend::Cuda, 3).run(&Arc::new(job()), numbers(300, 300), |_| Ok(()));
    assert!(result.unwrap_err().to_string().ends_with("out of memory"));
}
