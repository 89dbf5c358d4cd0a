//! The linked regions: runs of significant markers along a contig.

use std::cmp::Reverse;
use std::io::Write;
use std::ops::Range;

use anyhow::Result;
use indicatif::HumanCount;

use super::job::Marker;
use crate::io::Output;
use crate::io::number::Exp;
use crate::mapping::Contigs;
use crate::radseq::assoc::Findings;

/// Markers further apart than this are in different regions. A rare cutter has a site every 30 kb or so,
/// and in a young region few of those differ.
const MAX_GAP: u64 = 1_000_000;

pub struct Region {
    pub contig: usize,
    /// From the first base of its first marker to the last base of its last.
    pub span: Range<u64>,
    /// The markers that favour each group.
    biased: [u64; 2],
    min_ln_p: f64,
}

impl Region {
    pub fn markers(&self) -> u64 {
        self.biased[0] + self.biased[1]
    }

    /// As a genome browser takes it, counted from 1.
    pub fn describe(&self, contigs: &Contigs) -> String {
        let name = String::from_utf8_lossy(&contigs.all()[self.contig].name);
        format!("{name}:{}-{}", HumanCount(self.span.start + 1), HumanCount(self.span.end))
    }
}

/// The regions of the markers that have a sure place, from that with the most markers down.
pub fn find(markers: &[Marker]) -> Vec<Region> {
    let placed = markers.iter().filter_map(|marker| Some((marker.place.as_ref()?, marker.verdict)));
    let mut placed = Vec::from_iter(placed.filter(|(place, _)| place.is_sure));
    placed.sort_by_key(|(place, _)| (place.contig, place.span.start));
    let runs = placed
        .chunk_by(|(a, _), (b, _)| a.contig == b.contig && b.span.start <= a.span.end + MAX_GAP);
    let mut regions = Vec::from_iter(runs.map(|run| {
        let (first, end) =
            (run[0].0, run.iter().fold(0, |end, (place, _)| place.span.end.max(end)));
        let of_first = run.iter().filter(|(_, verdict)| verdict.bias > 0.0).count();
        Region {
            contig: first.contig,
            span: first.span.start..end,
            biased: [of_first, run.len() - of_first].map(|markers| markers as u64),
            min_ln_p: run.iter().fold(0.0, |least, (_, verdict)| verdict.ln_p.min(least)),
        }
    }));
    regions.sort_by(|a, b| {
        Reverse(a.markers()).cmp(&Reverse(b.markers())).then(a.min_ln_p.total_cmp(&b.min_ln_p))
    });
    regions
}

/// That of the region with this `index`.
pub fn name(index: usize) -> String {
    format!("region{}", index + 1)
}

/// Writes BED with six columns, and five more.
pub fn write(
    regions: &[Region],
    findings: &Findings,
    contigs: &Contigs,
    mut file: Output,
) -> Result<()> {
    /// BED's limit.
    const MAX_SCORE: u64 = 1000;
    let [first, second] = findings.comparison.names.each_ref().map(|name| format!("{name}-biased"));
    writeln!(
        file,
        "#contig\tstart\tend\tname\tscore\tstrand\tmarkers\tdirection\t{first}\t{second}\tbest_p"
    )?;
    for (index, region) in regions.iter().enumerate() {
        let (Range { start, end }, [a, b], markers) =
            (&region.span, region.biased, region.markers());
        let direction = match (a >= 3 * b, b >= 3 * a) {
            (true, _) => &first,
            (_, true) => &second,
            _ => "both",
        };
        file.write_all(&contigs.all()[region.contig].name)?;
        let (name, score, best_p) = (name(index), markers.min(MAX_SCORE), Exp(region.min_ln_p));
        writeln!(
            file,
            "\t{start}\t{end}\t{name}\t{score}\t.\t{markers}\t{direction}\t{a}\t{b}\t{best_p}"
        )?;
    }
    file.commit()
}
