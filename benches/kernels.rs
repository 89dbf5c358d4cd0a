//! Times the GPU kernels alone, with their data on the device. `benches/run.py` calls this.
//!
//! Usage: `kernels sketch FASTA [BLACKLIST]`, `kernels search SKETCHES` or `kernels gzip READS`.
//! Prints lines of a label, a tab and billions a second: the median of several runs, timed with CUDA events.

use std::env;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use seqsluice::blacklist::{Blacklist, DeviceBlacklist};
use seqsluice::gpu::{Gpu, Memory};
use seqsluice::io::sequence::SequenceReader;
use seqsluice::io::{Input, rates};
use seqsluice::search::{
    Criteria, CudaSearcher, Database, DeviceDatabase, Layout, Pairing, Selection, Tile,
};
use seqsluice::simd::Simd;
use seqsluice::sketch::format::SketchReader;
use seqsluice::sketch::{Batch, CudaSketcher, Filter, Settings};

/// More than the tile of a real search, whose four streams fill the gaps between launches.
const TILE_QUERIES: usize = 2560;

fn main() -> Result<()> {
    let arguments: Vec<_> = env::args().skip(1).filter(|argument| argument != "--bench").collect();
    match &Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["sketch", fasta, list @ ..] => sketch(fasta.as_ref(), list.first().map(Path::new)),
        ["search", sketches] => search(sketches.as_ref()),
        ["gzip", reads] => gzip(reads.as_ref()),
        _ => bail!("usage: kernels sketch FASTA [BLACKLIST] | search SKETCHES | gzip READS"),
    }
}

fn gzip(reads: &Path) -> Result<()> {
    let (gpu, stored) = (Gpu::open(0)?, std::fs::read(reads)?);
    let runs = (0..3).map(|_| rates::of_gzip(&gpu, stored.clone()));
    let mut runs = runs.collect::<Result<Vec<_>>>()?;
    for (step, label) in ["inflating one member", "deflating"].into_iter().enumerate() {
        runs.sort_by(|a, b| a[step].total_cmp(&b[step]));
        println!("{label}\t{:.1}", runs[1][step] / 1e9);
    }
    Ok(())
}

fn sketch(fasta: &Path, list: Option<&Path>) -> Result<()> {
    let gpu = Gpu::open(0)?;
    let mut reader = SequenceReader::new(Input::open(fasta)?, Simd::best())?;
    let (mut letters, mut chunk) = (Vec::new(), vec![0; 1 << 16]);
    while reader.next_record()? {
        while let count @ 1.. = reader.read_letters(&mut chunk)? {
            letters.extend(&chunk[..count]);
        }
    }
    let mut variants = vec![("", Settings::default())];
    if let Some(list) = list {
        let filter =
            Filter::List(Arc::new(Blacklist::read(Input::open(list)?, Settings::default().k)?));
        variants.push((", blacklist", Settings { filter, ..Settings::default() }));
    }
    for (shape, genome_length) in [("one genome", letters.len()), ("4 Mb genomes", 4_000_000)] {
        let mut batch =
            Batch::new(2 * letters.len(), Settings::default().buckets, Memory::Heap, Simd::best())?;
        for genome in letters.chunks(genome_length) {
            batch.sequence.append(genome);
            batch.end_piece();
        }
        for (variant, settings) in &variants {
            let tables = settings
                .lookup()
                .map(|lookup| DeviceBlacklist::upload(&gpu, &lookup))
                .transpose()?;
            let mut sketchers = CudaSketcher::for_streams(&gpu, settings, tables.map(Arc::new), 1)?;
            let seconds = median_kernel_seconds(&gpu, 21, || sketchers[0].sketch(&mut batch))?;
            println!("{shape}{variant}\t{:.1}", letters.len() as f64 / seconds / 1e9);
        }
    }
    Ok(())
}

fn search(sketches: &Path) -> Result<()> {
    let gpu = Gpu::open(0)?;
    let mut reader = SketchReader::new(Input::open(sketches)?)?;
    let mut database = Database::new(reader.settings());
    while let Some(sketch) = reader.next_sketch()? {
        database.push(sketch)?;
    }
    let (count, buckets, database) =
        (database.len(), database.settings().buckets, Arc::new(database));
    let pairs = count * count.checked_sub(1).context("no sketches")? / 2;
    let (defaults, unfiltered) =
        (Criteria::default(), Criteria { unfiltered: true, ..Criteria::default() });
    for (label, criteria, index) in [
        ("four counts of every pair", &unfiltered, None),
        ("default thresholds, scan", &defaults, None),
        ("default thresholds, dense index", &defaults, Some(Layout::dense(buckets))),
        ("default thresholds, sparse index", &defaults, Some(Layout::sparse(buckets, count))),
    ] {
        let before = gpu.usage().kernel_seconds;
        let device =
            DeviceDatabase::upload(&gpu, Arc::clone(&database), index, gpu.free_bytes()?, 1)?;
        let building = gpu.usage().kernel_seconds - before;
        let selection = Selection::new(criteria, database.settings(), count - 1);
        let mut searcher = CudaSearcher::new(Arc::new(device), &selection)?.without_downloads();
        let mut tile = Tile::new(TILE_QUERIES, buckets, Memory::Pinned(&gpu))?;
        tile.pairing = Pairing::Later;
        let seconds = median_kernel_seconds(&gpu, 3, || {
            (0..count).step_by(TILE_QUERIES).try_for_each(|first| {
                tile.clear();
                tile.first_query = first;
                (first..count).take(TILE_QUERIES).for_each(|index| tile.push(database.row(index)));
                searcher.search(&mut tile)
            })
        })?;
        let rate = pairs as f64 / seconds / 1e9;
        println!("{label}, after {:.1} ms to prepare\t{rate:.2}", building * 1e3);
    }
    Ok(())
}

fn median_kernel_seconds(
    gpu: &Gpu,
    runs: usize,
    mut run: impl FnMut() -> Result<()>,
) -> Result<f64> {
    let time = |_| {
        let before = gpu.usage().kernel_seconds;
        run().map(|()| gpu.usage().kernel_seconds - before)
    };
    let mut times = (0..runs).map(time).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times[runs / 2])
}
