//! The Manhattan plot: each placed marker's p-value along the genome, and along the best region.
//!
//! Markers that favour the first group point up, and the others down.

use std::collections::BTreeMap;
use std::io::Read;
use std::ops::Range;

use anyhow::Result;
use plotters::style::{Color, RGBColor};

use super::job::Point;
use super::regions::Region;
use crate::engine::spill::Spill;
use crate::io::Output;
use crate::io::plot::{self, Axis, Mark, PALETTE, Plot, Ticks};
use crate::mapping::Contigs;
use crate::radseq::assoc::Findings;
use crate::summary::count;

const WIDTH: u32 = 1400;
const HEIGHTS: [u32; 2] = [560, 380];
/// Markers that would hide each other are drawn once, so that a million make a small file.
const SPOTS_ALONG: f64 = 1000.0;
const SPOTS_PER_DECADE: f64 = 10.0;
/// For alternate contigs.
const SHADES: [RGBColor; 2] = [RGBColor(110, 110, 110), RGBColor(185, 185, 185)];
/// A contig with under this share of the genome has no room for a name, and is pooled with the like.
const MIN_SHARE: f64 = 0.005;
const MEMORY_BYTES: usize = 32 << 20;

/// The points, which wait until the best region is known.
pub struct Manhattan(Spill);

/// The first point of each spot, by kind, place and height. The kinds are the shades and then the groups.
#[derive(Default)]
struct Spots(BTreeMap<(usize, u32, i32), plot::Point>);

/// Where the contigs lie along the x axis, in bases.
struct Layout {
    /// Each one's start and shade.
    contigs: Vec<(f64, usize)>,
    stretches: Vec<(Range<f64>, String)>,
    bases: f64,
}

impl Manhattan {
    pub fn new() -> Self {
        Self(Spill::new(MEMORY_BYTES))
    }

    pub fn add(&mut self, points: &[Point]) -> Result<()> {
        self.0.push(bytemuck::cast_slice(points))
    }

    pub fn draw(
        self,
        findings: &Findings,
        contigs: &Contigs,
        best: Option<&Region>,
        file: Output,
    ) -> Result<()> {
        let layout = Layout::new(contigs, best);
        let zoom = best.map(|best| (best, surroundings(best, contigs)));
        let (mut whole, mut near) = (Spots::default(), Spots::default());
        let (mut points, mut point) = (Spill::reader(&self.0, 0), bytemuck::Zeroable::zeroed());
        for _ in 0..self.0.len() / size_of::<Point>() as u64 {
            points.read_exact(bytemuck::bytes_of_mut::<Point>(&mut point))?;
            let ((start, shade), offset) =
                (layout.contigs[point.contig as usize], point.offset as f64);
            whole.add(&point, start + offset, layout.bases, shade);
            if let Some((best, window)) = &zoom
                && best.contig == point.contig as usize
                && window.contains(&offset)
            {
                near.add(&point, offset, window.end - window.start, 0);
            }
        }

        let mut above =
            whole.plot(findings, 0.0..layout.bases, "Position in the genome", layout.stretches);
        let [first, second] = &findings.comparison.names;
        let labels =
            ["not significant".into(), format!("{first}-biased ↑"), format!("{second}-biased ↓")];
        above.legend = labels.into_iter().zip([0, 2, 3].map(mark)).collect();
        let width = WIDTH + plot::legend_width(above.legend_title, &above.legend);
        plot::write_figure(
            (width, HEIGHTS[0] + zoom.as_ref().map_or(0, |_| HEIGHTS[1])),
            file,
            |canvas| {
                let (upper, lower) = canvas.split_vertically(HEIGHTS[0]);
                above.draw(&upper, WIDTH, whole.marks(layout.bases))?;
                let Some((best, window)) = zoom else { return Ok(()) };
                let title = format!(
                    "{}, {}",
                    best.describe(contigs),
                    count(best.markers(), "marker", "markers")
                );
                let name = format!(
                    "Position on {}",
                    String::from_utf8_lossy(&contigs.all()[best.contig].name)
                );
                let below =
                    near.plot(findings, window.clone(), &name, vec![(window.clone(), title)]);
                below.draw(&lower, WIDTH, near.marks(window.end))
            },
        )
    }
}

/// A region with as much again on either side.
fn surroundings(region: &Region, contigs: &Contigs) -> Range<f64> {
    const MIN_MARGIN: u64 = 100_000;
    let (Range { start, end }, length) = (region.span.clone(), contigs.all()[region.contig].len);
    let margin = MIN_MARGIN.max(end - start);
    start.saturating_sub(margin) as f64..length.min(end + margin) as f64
}

fn mark(kind: usize) -> Mark {
    match SHADES.get(kind) {
        Some(shade) => Mark::Speck(shade.filled()),
        None => Mark::Dot(PALETTE[kind - SHADES.len()].mix(0.8).filled()),
    }
}

/// That of an axis which ends at so many bases.
fn unit(end: f64) -> (&'static str, f64) {
    if end < 1e6 { ("kb", 1e3) } else { ("Mb", 1e6) }
}

impl Spots {
    fn add(&mut self, point: &Point, x: f64, axis_length: f64, shade: usize) {
        let kind = if point.is_significant == 0 {
            shade
        } else {
            SHADES.len() + usize::from(point.height < 0.0)
        };
        let spot = (
            kind,
            (x / axis_length * SPOTS_ALONG) as u32,
            (point.height * SPOTS_PER_DECADE) as i32,
        );
        self.0.entry(spot).or_insert((x, point.height));
    }

    fn plot(
        &self,
        findings: &Findings,
        bases: Range<f64>,
        title: &str,
        stretches: Vec<(Range<f64>, String)>,
    ) -> Plot {
        let (unit, scale) = unit(bases.end);
        let scaled = |bases: Range<f64>| bases.start / scale..bases.end / scale;
        let threshold = findings.threshold().map(|p| -libm::log10(p));
        let levels = Vec::from_iter(threshold.into_iter().flat_map(|height| [height, -height]));
        let heights = self.0.values().map(|point| point.1).chain(levels.iter().copied());
        let (low, high) = heights.fold((-1f64, 1f64), |(low, high), y| (low.min(y), high.max(y)));
        let margin = 0.04 * (high - low);
        Plot {
            axes: [
                Axis {
                    title: format!("{title} ({unit})"),
                    range: scaled(bases),
                    ticks: Ticks::Real,
                },
                Axis {
                    title: "−log₁₀ p".into(),
                    range: low - margin..high + margin,
                    ticks: Ticks::Mirrored,
                },
            ],
            legend_title: "Markers",
            stretches: stretches.into_iter().map(|(bases, name)| (scaled(bases), name)).collect(),
            levels,
            ..Plot::default()
        }
    }

    fn marks(&self, axis_end: f64) -> impl Iterator<Item = (plot::Point, Mark)> {
        self.0.iter().map(move |(&(kind, ..), &(x, y))| ((x / unit(axis_end).1, y), mark(kind)))
    }
}

impl Layout {
    /// The long contigs in the genome's order, and then the rest as one. That of the `best` region is named first.
    fn new(contigs: &Contigs, best: Option<&Region>) -> Self {
        let (all, bases) = (contigs.all(), contigs.bases() as f64);
        let (long, short): (Vec<_>, Vec<_>) =
            (0..all.len()).partition(|&number| all[number].len as f64 >= MIN_SHARE * bases);
        let mut layout = Self { contigs: vec![(0.0, 0); all.len()], stretches: Vec::new(), bases };
        let mut end = 0.0;
        for (run, shade) in long
            .chunks(1)
            .chain([&short[..]])
            .filter(|run| !run.is_empty())
            .zip([0, 1].into_iter().cycle())
        {
            let start = end;
            for &number in run {
                layout.contigs[number] = (end, shade);
                end += all[number].len as f64;
            }
            let name = match run {
                [number] => String::from_utf8_lossy(&all[*number].name).into_owned(),
                _ => count(run.len() as u64, "scaffold", "scaffolds"),
            };
            let is_best = best.is_some_and(|best| run.contains(&best.contig));
            layout
                .stretches
                .insert(if is_best { 0 } else { layout.stretches.len() }, (start..end, name));
        }
        layout
    }
}
