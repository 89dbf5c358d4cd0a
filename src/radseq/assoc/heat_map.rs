//! The heat map: the depth of each significant marker in each individual.

use std::cmp::Reverse;

use anyhow::Result;
use plotters::element::Rectangle;
use plotters::style::text_anchor::HPos;
use plotters::style::{Color, RGBColor};

use super::calls::Calls;
use super::findings::Findings;
use super::held::Held;
use crate::io::Output;
use crate::io::plot::{self, BLUES, Canvas, LABEL_SIZE, Mark, NAME_SIZE, SIGNIFICANT};
use crate::io::samples::names::printable;
use crate::radseq::markers::Rows;
use crate::summary::count;

/// The markers with the least p are drawn, up to this many, and up to this many tiles.
const MAX_MARKERS: usize = 200;
const MAX_TILES: usize = 100_000;
/// Tiles shrink to fit this, and lose their names once those do not fit.
const MAX_SIZE: (usize, usize) = (1800, 1100);
const TILE: usize = 14;
const GAP: i32 = 14;
const MARGIN: i32 = 16;
const ABSENT: RGBColor = RGBColor(242, 242, 242);

struct Marker {
    id: String,
    depths: Vec<u32>,
}

/// Columns that stand together, under a title.
type Block = (String, Vec<usize>);

pub fn draw(findings: &Findings, calls: &Calls, held: &Held, file: Output) -> Result<()> {
    let (markers, blocks) = (strongest(findings, held)?, blocks(findings, calls));
    let names = &findings.header.individuals;
    let tile = (
        (MAX_SIZE.0 / names.len()).clamp(1, TILE) as i32,
        (MAX_SIZE.1 / markers.len().max(1)).clamp(1, TILE) as i32,
    );
    let room = |names: &mut dyn Iterator<Item = &String>, tile| {
        names
            .filter(|_| tile == TILE as i32)
            .map(|name| plot::width_of(name, NAME_SIZE))
            .max()
            .unwrap_or(0) as i32
    };
    let left = MARGIN + room(&mut markers.iter().map(|marker| &marker.id), tile.1);
    let top = MARGIN + 56 + room(&mut names.iter(), tile.0);
    let width_of = |(title, columns): &Block| {
        GAP + (tile.0 * columns.len() as i32).max(plot::width_of(title, LABEL_SIZE) as i32)
    };
    let title = match calls.count() {
        all if all > markers.len() as u64 => {
            format!("The {} strongest of {all} significant markers", markers.len())
        }
        all => count(all, "significant marker", "significant markers"),
    };
    let width = (left + blocks.iter().map(width_of).sum::<i32>())
        .max(2 * MARGIN + plot::width_of(&title, LABEL_SIZE) as i32);

    let shades = shades(findings.min_depth);
    let mut legend = Vec::from_iter(
        shades.iter().map(|(_, label, colour)| (label.clone(), Mark::Tile(colour.filled()))),
    );
    legend.push(("suspect label".into(), Mark::Tile(SIGNIFICANT.stroke_width(2))));
    let bottom = top + tile.1 * markers.len() as i32;
    let size =
        (width as u32 + plot::legend_width("Depth", &legend), (bottom + MARGIN).max(240) as u32);
    plot::write_figure(size, file, |canvas: &Canvas| {
        plot::draw_legend(&canvas.split_horizontally(width).1, "Depth", &legend)?;
        canvas.draw_text(&title, &plot::text(LABEL_SIZE, HPos::Left), (MARGIN, MARGIN))?;
        let rows = || (top..).step_by(tile.1 as usize).zip(&markers);
        for (y, marker) in rows().filter(|_| tile.1 == TILE as i32) {
            canvas.draw_text(
                &printable(&marker.id),
                &plot::text(NAME_SIZE, HPos::Right),
                (left - 4, y + tile.1 / 2),
            )?;
        }
        let mut start = left;
        for block @ (title, columns) in &blocks {
            canvas.draw_text(
                &printable(title),
                &plot::text(LABEL_SIZE, HPos::Left),
                (start, MARGIN + 32),
            )?;
            let places = || (start..).step_by(tile.0 as usize).zip(columns);
            for (x, &column) in places() {
                if tile.0 == TILE as i32 {
                    plot::draw_on_end(canvas, &names[column], (x + tile.0 / 2, top - 4))?;
                }
                for (y, marker) in rows() {
                    let shade = shades.iter().rfind(|shade| marker.depths[column] >= shade.0);
                    let colour = shade.map_or(ABSENT, |shade| shade.2);
                    canvas.draw(&Rectangle::new(
                        [(x, y), (x + tile.0, y + tile.1)],
                        colour.filled(),
                    ))?;
                }
            }
            for (x, _) in places().filter(|(_, column)| calls.votes.is_suspect(**column)) {
                canvas.draw(&Rectangle::new(
                    [(x, top), (x + tile.0, bottom)],
                    SIGNIFICANT.stroke_width(2),
                ))?;
            }
            start += width_of(block);
        }
        Ok(())
    })
}

/// Those of the first group and then those of the second, each by p.
fn strongest(findings: &Findings, held: &Held) -> Result<Vec<Marker>> {
    let wanted = MAX_MARKERS.min(MAX_TILES / findings.header.individuals.len());
    let mut best = Vec::new();
    let prune = |best: &mut Vec<(f64, bool, u64)>| {
        best.sort_by(|a, b| a.0.total_cmp(&b.0));
        best.truncate(wanted);
    };
    held.for_each(|cell, line, place| {
        let verdict = findings.verdict_on(cell, line);
        best.extend(verdict.is_significant.then_some((verdict.ln_p, verdict.bias > 0.0, place)));
        if best.len() > 2 * wanted {
            prune(&mut best);
        }
        Ok(())
    })?;
    prune(&mut best);
    best.sort_by_key(|&(_, is_of_first, _)| Reverse(is_of_first));
    let mut line = Vec::new();
    let read = |(_, _, place)| {
        held.read_at(place, &mut line)?;
        Ok(Marker {
            id: String::from_utf8_lossy(Rows::fields(&line)[0]).into(),
            depths: Rows::depths_of(&line),
        })
    };
    best.into_iter().map(read).collect()
}

/// Each group with its suspects last, then the failed libraries, then everybody else.
fn blocks(findings: &Findings, calls: &Calls) -> Vec<Block> {
    let Findings { comparison, failed, .. } = findings;
    let titles = comparison.names.iter().map(String::as_str).chain(["failed", "others"]);
    let mut blocks = Vec::from_iter(titles.map(|title| (title.to_owned(), Vec::new())));
    for (column, side) in comparison.side_of.iter().enumerate() {
        blocks[side.unwrap_or(if failed.contains(&column) { 2 } else { 3 })].1.push(column);
    }
    blocks
        .iter_mut()
        .for_each(|block| block.1.sort_by_key(|&column| calls.votes.is_suspect(column)));
    blocks.retain(|block| !block.1.is_empty());
    blocks
}

/// The least depth of each shade, and its name. They double from `min_depth`.
fn shades(min_depth: u32) -> Vec<(u32, String, RGBColor)> {
    let from = |step: u32| min_depth.saturating_mul(1 << step);
    let shade = |(step, &colour): (u32, &RGBColor)| match (from(step), from(step + 1) - 1) {
        (low, _) if step == 3 => (low, format!("{low} or more"), colour),
        (low, high) if low == high => (low, low.to_string(), colour),
        (low, high) => (low, format!("{low}–{high}"), colour),
    };
    [(0, "absent".into(), ABSENT)].into_iter().chain((0..).zip(&BLUES[1..]).map(shade)).collect()
}
