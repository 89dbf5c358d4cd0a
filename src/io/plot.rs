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
const GENOME_CHART: (u32, u32) = (1400, 500);
const FONT: &str = "Helvetica, Arial, sans-serif";
const TITLE_SIZE: u32 = 21;
const LABEL_SIZE: u32 = 18;
/// There are no fonts to measure text with.
const LETTER_WIDTH: i32 = 9;
const LEGEND_ROW: i32 = 24;
/// The rows of the legend that fit beside the chart.
const LEGEND_ROWS: usize = 20;

pub const SIGNIFICANT: RGBColor = RGBColor(213, 62, 0);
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

type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

/// All of a plot but its marks.
pub struct Plot {
    pub axes: [Axis; 2],
    pub legend_title: &'static str,
    pub legend: Vec<(String, Mark)>,
    /// Makes it wide.
    pub genome: Option<Genome>,
}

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

    fn draw(self, canvas: &Canvas, centre: (i32, i32), corners: [(i32, i32); 2]) -> Result<()> {
        Ok(match self {
            Self::Tile(style) => canvas.draw(&Rectangle::new(corners, style)),
            Self::Dot(style) => canvas.draw(&Circle::new(centre, 5, style)),
            Self::Speck(style) => canvas.draw(&Circle::new(centre, 3, style)),
            Self::Triangle(style) => canvas.draw(&TriangleMarker::new(centre, 7, style)),
        }?)
    }
}

impl Plot {
    /// Draws `marks` at their places, and commits the file.
    pub fn write(
        &self,
        marks: impl Iterator<Item = ((f64, f64), Mark)>,
        mut file: Output,
    ) -> Result<()> {
        let (width, height) = if self.genome.is_some() { GENOME_CHART } else { CHART };
        let legend_width = self.column_width() as usize * self.legend.len().div_ceil(LEGEND_ROWS);
        let (size, mut svg) = ((width + legend_width as u32, height), String::new());
        {
            let canvas = SVGBackend::with_string(&mut svg, size).into_drawing_area();
            canvas.fill(&WHITE)?;
            self.draw_chart(&canvas, width, marks)?;
            self.draw_legend(&canvas, width as i32 + 4)?;
            canvas.present()?;
        }
        file.write_all(svg.as_bytes())?;
        file.commit()
    }

    fn draw_chart(
        &self,
        canvas: &Canvas,
        width: u32,
        marks: impl Iterator<Item = ((f64, f64), Mark)>,
    ) -> Result<()> {
        let ([x, y], (area, _)) = (&self.axes, canvas.split_horizontally(width));
        let mut chart = ChartBuilder::on(&area)
            .margin(16)
            .margin_top(if self.genome.is_some() { 16 + LEGEND_ROW } else { 16 })
            .x_label_area_size(52)
            .y_label_area_size(if y.is_whole { 60 } else { 80 })
            .build_cartesian_2d(x.range.clone(), y.range.clone())?;
        for ((x, y), mark) in marks {
            let pixel = |dx, dy| chart.backend_coord(&(x + dx, y + dy));
            let ((left, top), (right, bottom)) = (pixel(-0.5, 0.5), pixel(0.5, -0.5));
            // With more units than pixels, a tile still has to show.
            let corners = [(left, top), (right.max(left + 1), bottom.max(top + 1))];
            mark.draw(canvas, pixel(0.0, 0.0), corners)?;
        }
        if let Some(genome) = &self.genome {
            genome.draw(canvas, &chart)?;
        }
        (chart.configure_mesh().disable_mesh())
            .label_style((FONT, LABEL_SIZE))
            .axis_desc_style((FONT, TITLE_SIZE))
            .x_desc(printable(&x.title))
            .y_desc(printable(&y.title))
            .x_labels(x.ticks())
            .y_labels(y.ticks())
            .x_label_formatter(&|&value| x.label(value))
            .y_label_formatter(&|&value| y.label(value))
            .draw()?;
        Ok(())
    }

    fn draw_legend(&self, canvas: &Canvas, left: i32) -> Result<()> {
        let text = |size| TextStyle::from((FONT, size)).pos(Pos::new(HPos::Left, VPos::Center));
        let (column_width, top) = (self.column_width(), 30);
        if !self.legend.is_empty() {
            canvas.draw_text(self.legend_title, &text(TITLE_SIZE), (left, top))?;
        }
        for (index, (label, mark)) in self.legend.iter().enumerate() {
            let x = left + 8 + column_width * (index / LEGEND_ROWS) as i32;
            let y = top + LEGEND_ROW * (1 + index % LEGEND_ROWS) as i32 + 4;
            mark.draw(canvas, (x, y), [(x - 8, y - 8), (x + 8, y + 8)])?;
            canvas.draw_text(&printable(label), &text(LABEL_SIZE), (x + 16, y))?;
        }
        Ok(())
    }

    /// Of the legend.
    fn column_width(&self) -> i32 {
        let lengths = self.legend.iter().map(|(label, _)| label.chars().count());
        50 + LETTER_WIDTH * lengths.fold(self.legend_title.len(), usize::max) as i32
    }
}

impl Axis {
    fn ticks(&self) -> usize {
        if self.is_whole { (self.length() as usize).min(10) } else { 8 }
    }

    /// Ticks are sums of steps, so the one at 0 can be a little off it, on either side.
    fn label(&self, value: f64) -> String {
        General(if value.abs() < 1e-9 * self.length() { 0.0 } else { value }).to_string()
    }

    fn length(&self) -> f64 {
        self.range.end - self.range.start
    }
}

impl Genome {
    fn draw(&self, canvas: &Canvas, chart: &Chart) -> Result<()> {
        let ends =
            |along: &Range<f64>, y| [along.start, along.end].map(|x| chart.backend_coord(&(x, y)));
        if let Some(height) = self.threshold {
            canvas.draw(&PathElement::new(ends(&chart.x_range(), height), BLACK.mix(0.5)))?;
        }
        let centred = TextStyle::from((FONT, LABEL_SIZE)).pos(Pos::new(HPos::Center, VPos::Bottom));
        for (stretch, name) in &self.contigs {
            let [(left, top), (right, _)] = ends(stretch, chart.y_range().end);
            if right - left > LETTER_WIDTH * name.chars().count() as i32 {
                canvas.draw_text(&printable(name), &centred, ((left + right) / 2, top - 4))?;
            }
        }
        Ok(())
    }
}
