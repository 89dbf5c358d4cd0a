//! The Manhattan plot: each placed marker's p-value, along the genome.

use std::collections::BTreeMap;
use std::f64::consts::LN_10;

use anyhow::Result;
use plotters::style::{Color, RGBColor};

use crate::io::Output;
use crate::io::plot::{Axis, Genome, Mark, Plot, SIGNIFICANT};
use crate::mapping::Contigs;
use crate::radseq::assoc::Verdict;

/// Markers that would hide each other are drawn once, so that a million make a small file.
const SPOTS_ALONG: f64 = 1000.0;
const SPOTS_PER_DECADE: f64 = 20.0;
/// For alternate contigs.
const SHADES: [RGBColor; 2] = [RGBColor(0, 114, 178), RGBColor(160, 160, 160)];

pub struct Manhattan {
    /// Where each contig starts, in bases, and then where the last ends.
    starts: Vec<f64>,
    /// The first point of each spot, by significance, place, height and shade.
    points: BTreeMap<(bool, u32, u32, usize), (f64, f64)>,
}

impl Manhattan {
    pub fn new(contigs: &Contigs) -> Self {
        let ends = contigs.all().iter().scan(0, |end, contig| {
            *end += contig.len;
            Some(*end as f64)
        });
        Self { starts: [0.0].into_iter().chain(ends).collect(), points: BTreeMap::new() }
    }

    pub fn add(&mut self, contig: usize, offset: u64, verdict: &Verdict) {
        let (x, y) = (self.starts[contig] + offset as f64, -verdict.ln_p / LN_10);
        let (along, up) = (x / self.bases() * SPOTS_ALONG, y * SPOTS_PER_DECADE);
        let spot = (verdict.is_significant, along as u32, up as u32, contig % SHADES.len());
        self.points.entry(spot).or_insert((x, y));
    }

    pub fn draw(self, contigs: &Contigs, ln_threshold: Option<f64>, file: Output) -> Result<()> {
        let (unit, scale) = if self.bases() < 1e6 { ("kb", 1e3) } else { ("Mb", 1e6) };
        let threshold = ln_threshold.map(|ln| -ln / LN_10);
        let top = self.points.values().map(|&(_, y)| y).chain(threshold).fold(1.0, f64::max);
        let axes = [
            (format!("Position ({unit})"), 0.0..self.bases() / scale),
            ("−log₁₀ p".into(), -0.02 * top..1.05 * top),
        ];
        let named = self.starts.windows(2).zip(contigs.all()).map(|(ends, contig)| {
            (ends[0] / scale..ends[1] / scale, String::from_utf8_lossy(&contig.name).into_owned())
        });
        let mark = |is_significant, shade: usize| match is_significant {
            true => Mark::Dot(SIGNIFICANT.filled()),
            false => Mark::Speck(SHADES[shade].filled()),
        };
        let marks = (self.points.iter()).map(|(&(is_significant, .., shade), &(x, y))| {
            ((x / scale, y), mark(is_significant, shade))
        });
        let plot = Plot {
            axes: axes.map(|(title, range)| Axis { title, range, is_whole: false }),
            legend_title: "Markers",
            legend: vec![("significant".into(), mark(true, 0)), ("others".into(), mark(false, 0))],
            genome: Some(Genome { contigs: named.collect(), threshold }),
        };
        plot.write(marks, file)
    }

    fn bases(&self) -> f64 {
        self.starts[self.starts.len() - 1]
    }
}
