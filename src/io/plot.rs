//! The frame, axes and legend that every SVG plot shares.

use std::io::Write;
use std::ops::Range;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::io::Output;
use crate::io::number::General;
use crate::io::samples::names::printable;

const CHART: (u32, u32) = (640, 600);
const FONT: &str = "Helvetica, Arial, sans-serif";
const TITLE_SIZE: u32 = 21;
pub const LABEL_SIZE: u32 = 18;
/// The width beside a chart's data.
const MARGINS: u32 = 112;
/// The size of names that stand on end or beside a point, and the room for a line of them.
pub const NAME_SIZE: u32 = 13;
const LEGEND_ROW: i32 = 24;
/// The rows of the legend that fit beside the chart.
const LEGEND_ROWS: usize = 20;

pub const SIGNIFICANT: RGBColor = RGBColor(213, 62, 0);
/// From few to many.
pub const BLUES: [RGBColor; 5] = [
    RGBColor(222, 235, 247),
    RGBColor(158, 202, 225),
    RGBColor(84, 158, 205),
    RGBColor(33, 102, 172),
    RGBColor(8, 48, 107),
];
/// Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
pub const PALETTE: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
];

pub type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;
pub type Point = (f64, f64);

/// All of a plot but its marks.
#[derive(Default)]
pub struct Plot {
    pub axes: [Axis; 2],
    pub legend_title: &'static str,
    pub legend: Vec<(String, Mark)>,
    /// Written beside their points.
    pub names: Vec<(Point, String)>,
    /// Stretches of the x axis, named above the chart. Of names that would overlap, the first is written.
    pub stretches: Vec<(Range<f64>, String)>,
    /// The heights of lines across.
    pub levels: Vec<f64>,
}

#[derive(Default)]
pub struct Axis {
    pub title: String,
    pub range: Range<f64>,
    pub ticks: Ticks,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Ticks {
    #[default]
    Real,
    Whole,
    /// Without their signs.
    Mirrored,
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

    fn draw(self, canvas: &Canvas, centre: (i32, i32), corners: [(i32, i32); 2]) -> Result<()> {
        Ok(match self {
            Self::Tile(style) => canvas.draw(&Rectangle::new(corners, style)),
            Self::Dot(style) => canvas.draw(&Circle::new(centre, 5, style)),
            Self::Speck(style) => canvas.draw(&Circle::new(centre, 3, style)),
            Self::Triangle(style) => canvas.draw(&TriangleMarker::new(centre, 7, style)),
        }?)
    }
}

/// Lets `draw` fill a figure of this size, and commits the file.
pub fn write_figure(
    size: (u32, u32),
    mut file: Output,
    draw: impl FnOnce(&Canvas) -> Result<()>,
) -> Result<()> {
    let mut svg = String::new();
    {
        let canvas = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        canvas.fill(&WHITE)?;
        draw(&canvas)?;
        canvas.present()?;
    }
    file.write_all(svg.as_bytes())?;
    file.commit()
}

/// Text of this size, whose middle line has its place at the side or the centre.
pub fn text(size: u32, anchor: HPos) -> TextStyle<'static> {
    TextStyle::from((FONT, size)).pos(Pos::new(anchor, VPos::Center))
}

/// Writes a name upwards from `foot`.
pub fn draw_on_end(canvas: &Canvas, name: &str, foot: (i32, i32)) -> Result<()> {
    let style = text(NAME_SIZE, HPos::Left).transform(FontTransform::Rotate270);
    Ok(canvas.draw_text(&printable(name), &style, foot)?)
}

/// About the pixels that `name` takes at this size. There are no fonts to measure it with.
pub fn width_of(name: &str, size: u32) -> u32 {
    name.chars().count() as u32 * size * 5 / 8
}

/// A title and, under it, marks with their meanings.
pub fn draw_legend(canvas: &Canvas, title: &str, entries: &[(String, Mark)]) -> Result<()> {
    let (left, top) = (4, 30);
    if !entries.is_empty() {
        canvas.draw_text(title, &text(TITLE_SIZE, HPos::Left), (left, top))?;
    }
    for (index, (label, mark)) in entries.iter().enumerate() {
        let x = left + 8 + (column_width(title, entries) as usize * (index / LEGEND_ROWS)) as i32;
        let y = top + LEGEND_ROW * (1 + index % LEGEND_ROWS) as i32 + 4;
        mark.draw(canvas, (x, y), [(x - 8, y - 8), (x + 8, y + 8)])?;
        canvas.draw_text(&printable(label), &text(LABEL_SIZE, HPos::Left), (x + 16, y))?;
    }
    Ok(())
}

pub fn legend_width(title: &str, entries: &[(String, Mark)]) -> u32 {
    column_width(title, entries) * entries.len().div_ceil(LEGEND_ROWS) as u32
}

fn column_width(title: &str, entries: &[(String, Mark)]) -> u32 {
    let widths = entries.iter().map(|(label, _)| width_of(label, LABEL_SIZE));
    36 + widths.fold(width_of(title, LABEL_SIZE), u32::max)
}

impl Plot {
    /// Makes a figure of this plot alone.
    pub fn write(&self, marks: impl Iterator<Item = (Point, Mark)>, file: Output) -> Result<()> {
        let (width, height) = CHART;
        let size = (width + legend_width(self.legend_title, &self.legend), height);
        write_figure(size, file, |canvas| self.draw(canvas, width, marks))
    }

    /// Draws a chart of this width with `marks` at their places, and the legend to its right.
    pub fn draw(
        &self,
        canvas: &Canvas,
        width: u32,
        marks: impl Iterator<Item = (Point, Mark)>,
    ) -> Result<()> {
        let ([x, y], (area, beside)) = (&self.axes, canvas.split_horizontally(width));
        draw_legend(&beside, self.legend_title, &self.legend)?;
        let pixels_per_unit = f64::from(width - MARGINS) / x.length();
        let is_too_long = |(stretch, name): &(Range<f64>, String)| {
            f64::from(width_of(name, LABEL_SIZE)) > (stretch.end - stretch.start) * pixels_per_unit
        };
        let are_on_end = self.stretches.iter().any(is_too_long);
        let height_of = |name| if are_on_end { width_of(name, NAME_SIZE) } else { LABEL_SIZE };
        let headroom = self.stretches.iter().map(|(_, name)| height_of(name)).max().unwrap_or(0);
        let mut chart = ChartBuilder::on(&area)
            .margin(16)
            .margin_top(16 + headroom)
            .x_label_area_size(52)
            .y_label_area_size(if y.ticks == Ticks::Whole { 60 } else { 80 })
            .build_cartesian_2d(x.range.clone(), y.range.clone())?;
        for &level in &self.levels {
            let ends = [x.range.start, x.range.end].map(|x| pixel_of(canvas, &chart, (x, level)));
            canvas.draw(&PathElement::new(ends, BLACK.mix(0.4)))?;
        }
        for ((x, y), mark) in marks {
            let pixel = |dx, dy| pixel_of(canvas, &chart, (x + dx, y + dy));
            let ((left, top), (right, bottom)) = (pixel(-0.5, 0.5), pixel(0.5, -0.5));
            // With more units than pixels, a tile still has to show.
            let corners = [(left, top), (right.max(left + 1), bottom.max(top + 1))];
            mark.draw(canvas, pixel(0.0, 0.0), corners)?;
        }
        self.draw_names(canvas, &chart)?;
        self.draw_stretches(canvas, &chart, are_on_end)?;
        (chart.configure_mesh().disable_mesh())
            .label_style((FONT, LABEL_SIZE))
            .axis_desc_style((FONT, TITLE_SIZE))
            .x_desc(printable(&x.title))
            .y_desc(printable(&y.title))
            .x_labels(x.tick_count())
            .y_labels(y.tick_count())
            .x_label_formatter(&|&value| x.label(value))
            .y_label_formatter(&|&value| y.label(value))
            .draw()?;
        Ok(())
    }

    fn draw_names(&self, canvas: &Canvas, chart: &Chart) -> Result<()> {
        let middle = self.axes[0].range.start.midpoint(self.axes[0].range.end);
        let mut taken: Vec<(i32, i32)> = Vec::new();
        for (point, name) in &self.names {
            let (shift, anchor) =
                if point.0 > middle { (-9, HPos::Right) } else { (9, HPos::Left) };
            let (x, mut y) = pixel_of(canvas, chart, *point);
            let [width, height] = [width_of(name, NAME_SIZE), NAME_SIZE];
            while taken
                .iter()
                .any(|other| other.0.abs_diff(x) < width && other.1.abs_diff(y) < height)
            {
                y -= 1;
            }
            taken.push((x, y));
            canvas.draw_text(&printable(name), &text(NAME_SIZE, anchor), (x + shift, y))?;
        }
        Ok(())
    }

    fn draw_stretches(&self, canvas: &Canvas, chart: &Chart, are_on_end: bool) -> Result<()> {
        let mut taken: Vec<i32> = Vec::new();
        for (stretch, name) in &self.stretches {
            let middle = stretch.start.midpoint(stretch.end);
            let (x, top) = pixel_of(canvas, chart, (middle, self.axes[1].range.end));
            if !are_on_end {
                canvas.draw_text(
                    &printable(name),
                    &text(LABEL_SIZE, HPos::Center),
                    (x, top - 12),
                )?;
            } else if taken.iter().all(|other| other.abs_diff(x) >= NAME_SIZE) {
                taken.push(x);
                draw_on_end(canvas, name, (x, top - 4))?;
            }
        }
        Ok(())
    }
}

/// Where `point` of `chart` is on `canvas`, which may be only a panel of the figure.
fn pixel_of(canvas: &Canvas, chart: &Chart, point: Point) -> (i32, i32) {
    let ((x, y), (left, top)) = (chart.backend_coord(&point), canvas.get_base_pixel());
    (x - left, y - top)
}

impl Axis {
    pub fn length(&self) -> f64 {
        self.range.end - self.range.start
    }

    fn tick_count(&self) -> usize {
        if self.ticks == Ticks::Whole { (self.length() as usize).min(10) } else { 8 }
    }

    /// Ticks are sums of steps, so the one at 0 can be a little off it, on either side.
    fn label(&self, value: f64) -> String {
        let value = if self.ticks == Ticks::Mirrored { value.abs() } else { value };
        General(if value.abs() < 1e-9 * self.length() { 0.0 } else { value }).to_string()
    }
}
