//! The plot of a PCA, with its outliers named.

use anyhow::{Result, ensure};

use super::Analysis;
use crate::io::Output;
use crate::io::plot::{Axis, Mark, Plot, Point};

/// An outlier is this many times further from its neighbours than is usual.
const OUTLYING: f64 = 4.0;
/// It also has this share of the plot's diagonal to itself.
const MIN_ISOLATION: f64 = 0.08;
/// Which neighbour counts, so that two or three outliers do not hide each other.
const NEIGHBOUR: usize = 3;
const MAX_NAMES: usize = 12;

impl Analysis {
    /// The first two components, coloured by group.
    pub(super) fn draw(&self, file: Output) -> Result<()> {
        let scores = &self.components.scores;
        ensure!(scores.len() >= 2, "a plot needs two components");
        let axis = |index: usize| {
            let (low, high) = scores[index]
                .iter()
                .fold((0f64, 0f64), |(low, high), &score| (low.min(score), high.max(score)));
            let margin = if high > low { 0.05 * (high - low) } else { 1.0 };
            let title =
                format!("PC{} ({:.1}% of variance)", index + 1, 100.0 * self.fraction(index));
            Axis { title, range: low - margin..high + margin, ..Axis::default() }
        };
        let groups = self.popmap.as_ref().map_or(&[][..], |popmap| &popmap.groups);
        let group_of = |column: usize| {
            self.popmap.as_ref().and_then(|popmap| popmap.group_of[column]).unwrap_or(groups.len())
        };
        let has_others = self.popmap.as_ref().is_some_and(|popmap| popmap.group_of.contains(&None));
        let names = groups.iter().cloned().chain(has_others.then(|| "no group".into()));
        let legend: Vec<_> = names.zip((0..).map(Mark::of_group)).collect();
        let points = Vec::from_iter(scores[0].iter().copied().zip(scores[1].iter().copied()));
        let axes = [0, 1].map(axis);
        let name = |column: usize| (points[column], self.header.individuals[column].clone());
        let names = outliers(&points, &axes).into_iter().map(name).collect();
        let marks = points
            .iter()
            .enumerate()
            .map(|(column, &point)| (point, Mark::of_group(group_of(column))));
        Plot { axes, legend_title: "Group", legend, names, ..Plot::default() }.write(marks, file)
    }
}

/// The points that lie far from the others, the furthest first.
fn outliers(points: &[Point], [x, y]: &[Axis; 2]) -> Vec<usize> {
    if points.len() <= 2 * NEIGHBOUR {
        return Vec::new();
    }
    let isolation = |own: &Point| {
        let square = |other: &Point| {
            ((own.0 - other.0) / x.length()).powi(2) + ((own.1 - other.1) / y.length()).powi(2)
        };
        let mut squares = Vec::from_iter(points.iter().map(square));
        (*squares.select_nth_unstable_by(NEIGHBOUR, f64::total_cmp).1 / 2.0).sqrt()
    };
    let mut isolated = Vec::from_iter(points.iter().map(isolation).enumerate());
    isolated.sort_by(|a, b| b.1.total_cmp(&a.1));
    let enough = MIN_ISOLATION.max(OUTLYING * isolated[points.len() / 2].1);
    let outlying = isolated.iter().take(MAX_NAMES).take_while(|point| point.1 > enough);
    outlying.map(|point| point.0).collect()
}
