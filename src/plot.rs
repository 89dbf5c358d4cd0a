//! The frame, axes and legend that every SVG plot shares.

use std::io::Write;
use std::ops::Range;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::io::Output;
use crate::io::names::printable;
use crate::io::number::General;

const CHART: (u32, u32) = (640, 600);
const GENOME_CHART: (u32, u32) = (1400, 500);
const FONT: &str = "Helvetica, Arial, sans-serif";
const TITLE_SIZE: u32 = 21;
const LABEL_SIZE: u32 = 18;
/// There are no fonts to measure text with.
const LETTER_WIDTH: i32 = 9;
const LEGEND_ROW: i32 = 24;
/// The rows of the legend that fit beside the chart.
const LEGEND_ROWS: usize = 20;

/// Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
const PALETTE: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
];

pub struct Axis {
    pub title: String,
    pub range: Range<f64>,
    /// Whether only whole numbers make sense on it.
    pub is_whole: bool,
}

#[derive(Clone, Copy)]
pub enum Mark {
    /// A square of one unit.
    Tile(ShapeStyle),
    Dot(ShapeStyle),
    Triangle(ShapeStyle),
    /// A dot for where there are thousands.
    Speck(ShapeStyle),
}

/// What a plot along a genome has besides.
pub struct Genome {
    /// Stretches of the x axis, which are named above the chart where there is room.
    pub contigs: Vec<(Range<f64>, String)>,
    /// The height of a line across.
    pub threshold: Option<f64>,
}

impl Mark {
    /// A mark for each of several groups: by colour, and then by shape.
    pub fn of_group(group: usize) -> Self {
        let colour = PALETTE[group % PALETTE.len()].mix(0.8);
        [
            Self::Dot(colour.filled()),
            Self::Triangle(colour.filled()),
            Self::Dot(colour.stroke_width(2)),
        ][group / PALETTE.len() % 3]
    }

    fn draw(
        self,
        canvas: &DrawingArea<SVGBackend, Shift>,
        centre: (i32, i32),
        corners: [(i32, i32); 2],
    ) -> Result<()> {
        Ok(match self {
            Self::Tile(style) => canvas.draw(&Rectangle::new(corners, style)),
            Self::Dot(style) => canvas.draw(&Circle::new(centre, 5, style)),
            Self::Speck(style) => canvas.draw(&Circle::new(centre, 3, style)),
            Self::Triangle(style) => canvas.draw(&TriangleMarker::new(centre, 7, style)),
        }?)
    }
}

/// Draws `marks` at their places, and commits the file.
pub fn write(
    axes: [Axis; 2],
    marks: impl Iterator<Item = ((f64, f64), Mark)>,
    legend_title: &str,
    legend: &[(String, Mark)],
    file: Output,
) -> Result<()> {
    write_along(None, axes, marks, legend_title, legend, file)
}

/// The same, but wide if it runs along a `genome`.
pub fn write_along(
    genome: Option<Genome>,
    [x, y]: [Axis; 2],
    marks: impl Iterator<Item = ((f64, f64), Mark)>,
    legend_title: &str,
    legend: &[(String, Mark)],
    mut file: Output,
) -> Result<()> {
    let (width, height) = if genome.is_some() { GENOME_CHART } else { CHART };
    let longest =
        legend.iter().map(|(label, _)| label.chars().count().max(legend_title.len())).max();
    let column_width = longest.map_or(0, |longest| 50 + LETTER_WIDTH * longest as i32);
    let legend_width = column_width as u32 * legend.len().div_ceil(LEGEND_ROWS) as u32;
    let mut svg = String::new();
    {
        let canvas =
            SVGBackend::with_string(&mut svg, (width + legend_width, height)).into_drawing_area();
        canvas.fill(&WHITE)?;
        let (area, _) = canvas.split_horizontally(width);
        let mut builder = ChartBuilder::on(&area);
        builder.margin(16).x_label_area_size(52).y_label_area_size(if y.is_whole {
            60
        } else {
            80
        });
        if genome.is_some() {
            builder.margin_top(16 + LEGEND_ROW);
        }
        let mut chart = builder.build_cartesian_2d(x.range.clone(), y.range.clone())?;
        for ((x, y), mark) in marks {
            let pixel = |dx, dy| chart.backend_coord(&(x + dx, y + dy));
            let ((left, top), (right, bottom)) = (pixel(-0.5, 0.5), pixel(0.5, -0.5));
            // With more units than pixels, a tile still has to show.
            mark.draw(
                &canvas,
                pixel(0.0, 0.0),
                [(left, top), (right.max(left + 1), bottom.max(top + 1))],
            )?;
        }
        if let Some(Genome { contigs, threshold }) = genome {
            if let Some(height) = threshold {
                let ends = [x.range.start, x.range.end].map(|x| chart.backend_coord(&(x, height)));
                canvas.draw(&PathElement::new(ends, BLACK.mix(0.5)))?;
            }
            let centred =
                TextStyle::from((FONT, LABEL_SIZE)).pos(Pos::new(HPos::Center, VPos::Bottom));
            for (stretch, name) in contigs {
                let [(left, top), (right, _)] =
                    [stretch.start, stretch.end].map(|x| chart.backend_coord(&(x, y.range.end)));
                if right - left > LETTER_WIDTH * name.chars().count() as i32 {
                    canvas.draw_text(&printable(&name), &centred, ((left + right) / 2, top - 4))?;
                }
            }
        }
        // Ticks are sums of steps, so the one at 0 can be a little off it, on either side.
        let label = |axis: &Axis, value: f64| {
            General(if value.abs() < 1e-9 * (axis.range.end - axis.range.start) {
                0.0
            } else {
                value
            })
            .to_string()
        };
        let ticks = |axis: &Axis| {
            if axis.is_whole { ((axis.range.end - axis.range.start) as usize).min(10) } else { 8 }
        };
        (chart.configure_mesh().disable_mesh())
            .label_style((FONT, LABEL_SIZE))
            .axis_desc_style((FONT, TITLE_SIZE))
            .x_desc(printable(&x.title))
            .y_desc(printable(&y.title))
            .x_labels(ticks(&x))
            .y_labels(ticks(&y))
            .x_label_formatter(&|&value| label(&x, value))
            .y_label_formatter(&|&value| label(&y, value))
            .draw()?;

        let text = |size| TextStyle::from((FONT, size)).pos(Pos::new(HPos::Left, VPos::Center));
        let (left, top) = (width as i32 + 4, 30);
        if !legend.is_empty() {
            canvas.draw_text(legend_title, &text(TITLE_SIZE), (left, top))?;
        }
        for (index, (label, mark)) in legend.iter().enumerate() {
            let x = left + 8 + column_width * (index / LEGEND_ROWS) as i32;
            let y = top + LEGEND_ROW * (1 + index % LEGEND_ROWS) as i32 + 4;
            mark.draw(&canvas, (x, y), [(x - 8, y - 8), (x + 8, y + 8)])?;
            canvas.draw_text(&printable(label), &text(LABEL_SIZE), (x + 16, y))?;
        }
        canvas.present()?;
    }
    file.write_all(svg.as_bytes())?;
    file.commit()
}
