//! The JSON of `--metrics`.

use std::time::Duration;

use serde_json::{Value, json};

use crate::Summary;
use crate::engine::gpu::{Gpu, Usage};
use crate::engine::pipeline::{Engine, Tally};

/// What did the work.
pub fn backend(tally: &Tally) -> &'static str {
    match (tally.cpu_batches, tally.cuda_batches) {
        (_, 0) => "cpu",
        (0, _) => "cuda",
        _ => "cpu+cuda",
    }
}

pub fn report(program: &str, engine: &Engine, summary: &Summary, elapsed: Duration) -> Value {
    let tally = engine.tally();
    let gpus = if tally.cuda_batches > 0 { engine.open_gpus() } else { &[] };
    let usage: Usage = gpus.iter().map(Gpu::usage).sum();
    let device = (!gpus.is_empty()).then(|| Vec::from_iter(gpus.iter().map(Gpu::name)).join(", "));
    let mut report = json!({
        "tool": program,
        "version": env!("CARGO_PKG_VERSION"),
        "summary": summary.line,
        "warnings": summary.warnings,
        "backend": backend(&tally),
        "device": device,
        "threads": engine.threads().get(),
        "simd": engine.simd().name(),
        "records": summary.records,
        "cpu_batches": tally.cpu_batches,
        "cuda_batches": tally.cuda_batches,
        "host_to_device_bytes": usage.host_to_device_bytes,
        "device_to_host_bytes": usage.device_to_host_bytes,
        "host_staging_bytes": usage.host_staging_bytes,
        "output_buffer_reused": tally.output_buffer_reused,
        "setup_seconds": tally.setup.as_secs_f64(),
        "host_to_device_seconds": usage.host_to_device_seconds,
        "kernel_seconds": usage.kernel_seconds,
        "device_to_host_seconds": usage.device_to_host_seconds,
        "total_seconds": elapsed.as_secs_f64(),
    });
    for &(name, count) in &summary.counts {
        report[name] = count.into();
    }
    for &(name, answer) in &summary.answers {
        report[name] = answer.into();
    }
    report
}
