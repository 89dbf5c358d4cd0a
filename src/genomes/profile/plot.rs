//! The composition of samples, as a bar for each.

use std::collections::BTreeMap;

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::{Member, Profile};
use crate::io::Output;
use crate::io::plot::{
    LABEL_SIZE, Mark, PALETTE, draw_legend, legend_width, text, width_of, write_figure,
};

/// The palette's colours but black, and a lighter shade of each.
const HUES: usize = PALETTE.len() - 1;
const OTHERS: RGBColor = RGBColor(120, 120, 120);
const UNEXPLAINED: RGBColor = RGBColor(225, 225, 225);
const BAR_WIDTH: u32 = 600;
const ROW_HEIGHT: u32 = 30;
const MARGIN: u32 = 24;
const AXIS_HEIGHT: u32 = 64;

/// The most abundant members have a colour each. Strains of one species share theirs.
pub fn write(samples: &[(String, Profile)], file: Output) -> Result<()> {
    let mut totals = BTreeMap::<String, f64>::new();
    for member in samples.iter().flat_map(|(_, profile)| &profile.members) {
        *totals.entry(name_of(member)).or_default() += member.sequence_abundance;
    }
    let mut names = Vec::from_iter(totals.keys().cloned());
    names.sort_by(|a, b| totals[b].total_cmp(&totals[a]));
    names.truncate(2 * HUES);
    let colour =
        |index: usize| PALETTE[index % HUES].mix(if index < HUES { 1.0 } else { 0.45 }).filled();
    let mut parts = Vec::from_iter(names.iter().cloned().zip((0..).map(colour)));
    parts.extend((totals.len() > names.len()).then(|| ("others".into(), OTHERS.filled())));
    parts.push(("unexplained".into(), UNEXPLAINED.filled()));
    let legend =
        Vec::from_iter(parts.iter().map(|(name, style)| (name.clone(), Mark::Tile(*style))));

    let left =
        MARGIN + samples.iter().map(|(name, _)| width_of(name, LABEL_SIZE)).max().unwrap_or(0);
    let (right, bottom) = (left + BAR_WIDTH + MARGIN, MARGIN + ROW_HEIGHT * samples.len() as u32);
    let size = (
        right + legend_width("Member", &legend),
        (bottom + AXIS_HEIGHT).max(ROW_HEIGHT * (legend.len() as u32 + 2)),
    );
    let x = |share: f64| left as i32 + (share.min(1.0) * f64::from(BAR_WIDTH)).round() as i32;
    write_figure(size, file, |canvas| {
        for (top, (sample, profile)) in (MARGIN as i32..).step_by(ROW_HEIGHT as usize).zip(samples)
        {
            let mut shares = vec![0.0; parts.len()];
            for member in &profile.members {
                let own = name_of(member);
                shares[names.iter().position(|name| *name == own).unwrap_or(names.len())] +=
                    member.sequence_abundance;
            }
            shares[parts.len() - 1] = profile.unexplained;
            let (mut start, end) = (0.0, top + ROW_HEIGHT as i32 - 4);
            for (share, (_, style)) in
                shares.into_iter().zip(&parts).filter(|(share, _)| *share > 0.0)
            {
                canvas.draw(&Rectangle::new([(x(start), top), (x(start + share), end)], *style))?;
                start += share;
            }
            canvas.draw_text(
                sample,
                &text(LABEL_SIZE, HPos::Right),
                (x(0.0) - 8, top.midpoint(end)),
            )?;
        }
        let (y, centred) = (bottom as i32, text(LABEL_SIZE, HPos::Center));
        canvas.draw(&PathElement::new([(x(0.0), y), (x(1.0), y)], BLACK))?;
        for percent in (0..=100).step_by(20) {
            let x = x(f64::from(percent) / 100.0);
            canvas.draw(&PathElement::new([(x, y), (x, y + 5)], BLACK))?;
            canvas.draw_text(&percent.to_string(), &centred, (x, y + 18))?;
        }
        canvas.draw_text("Percent of the bases", &centred, (x(0.5), y + 44))?;
        draw_legend(&canvas.split_horizontally(right).1, "Member", &legend)
    })
}

fn name_of(member: &Member) -> String {
    let reference = member.found.label.as_ref().unwrap_or(&member.found.reference);
    match (member.lineage.last(), member.is_same_species) {
        (Some(taxon), true) => taxon.name.to_string(),
        (Some(taxon), false) => format!("{} sp.", taxon.name),
        (None, true) => reference.clone(),
        (None, false) => format!("a relative of {reference}"),
    }
}
