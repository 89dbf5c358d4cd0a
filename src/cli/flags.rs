//! The flags of every program.

use std::env;
use std::num::NonZero;
use std::path::PathBuf;
use std::thread::available_parallelism;

use anyhow::{Context, Result};
use clap::builder::{PathBufValueParser, TypedValueParser};

use super::files::Files;
use super::progress;
use crate::UsageError;
use crate::engine::pipeline::{Backend, Engine};
use crate::engine::simd::Simd;
use crate::io::samples::paths;

const SIMD_VARIABLE: &str = "SEQSLUICE_SIMD";
const MAX_THREADS: usize = 1024;

/// Where output goes, and what does the work.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Running")]
pub struct Shared {
    /// Write to FILE, whole or not at all. A name in .gz or .zst is compressed
    #[arg(
        global = true,
        short,
        long,
        value_name = "FILE",
        default_value = "-",
        hide_default_value = true
    )]
    pub output: PathBuf,
    /// Threads that compute [default: the CPUs that this job is allowed]
    #[arg(global = true, short = 'T', long, value_name = "N", value_parser = threads)]
    pub threads: Option<NonZero<usize>>,
    /// Where to compute. The output is the same
    #[arg(global = true, long, value_enum, default_value_t)]
    pub backend: Backend,
    /// The GPU to use, among those that CUDA_VISIBLE_DEVICES shows, or several, as in 0,1
    #[arg(global = true, long, value_name = "N", value_delimiter = ',', default_value = "0")]
    pub device: Vec<usize>,
    /// Write counts and timings to FILE, as JSON
    #[arg(global = true, long, value_name = "FILE")]
    pub metrics: Option<PathBuf>,
    /// Show no progress and no summary, only warnings and errors
    #[arg(global = true, short, long)]
    pub quiet: bool,
}

impl Shared {
    /// The engine that these flags ask for. Its threads are rayon's global pool, so call this once.
    pub(super) fn engine(&self, files: &Files) -> Result<Engine> {
        let threads = self
            .threads
            .map_or_else(available_parallelism, Ok)
            .context("cannot count the CPUs; give --threads")?;
        // A lone worker would wait on one pipe while its writer waits on the other.
        let is_short = threads.get() == 1 && files.has_piped_mates();
        let threads = threads.saturating_add(is_short.into());
        let simd = env::var(SIMD_VARIABLE).map_or(Ok(Simd::best()), |name| Simd::named(&name));
        let simd = simd.map_err(|error| UsageError(format!("{SIMD_VARIABLE}: {error}")))?;
        let engine = Engine::new(self.backend, threads).with_devices(&self.device).with_simd(simd);
        let engine = engine.with_global_pool()?;
        let is_shown = !self.quiet && progress::has_own_terminal(paths::is_standard(&self.output));
        Ok(if is_shown { engine.with_progress(progress::bars()) } else { engine })
    }
}

/// A path for a plot, unless its name promises another kind of picture.
pub fn svg_path() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| {
        let suffix = path.extension().unwrap_or_default().to_ascii_lowercase();
        match ["png", "pdf", "jpg", "jpeg", "tif", "tiff", "eps"]
            .iter()
            .any(|other| suffix == *other)
        {
            true => Err("plots are SVG; end the name in .svg"),
            false => Ok(path),
        }
    })
}

fn threads(text: &str) -> Result<NonZero<usize>, String> {
    let threads = text.parse().ok().filter(|threads: &NonZero<usize>| threads.get() <= MAX_THREADS);
    threads.ok_or(format!("expected a number from 1 to {MAX_THREADS}"))
}
