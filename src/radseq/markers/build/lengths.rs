//! The one length that all reads are trimmed to.
//!
//! Markers match exactly, so a read of another length, or with an N, would be another marker. Lanes
//! differ in both, and would then seem to have markers of their own.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use indicatif::HumanCount;

use super::Report;
use super::runs::is_plain;
use crate::summary::some_of;

/// Shorter reads cannot be placed on a genome, and do not tell loci apart.
const MIN_USEFUL_LENGTH: usize = 30;

/// How many reads have each length.
#[derive(Clone, Default)]
pub struct Lengths(BTreeMap<Length, u64>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Length {
    pub letters: usize,
    /// Whether the read goes on from there, with an N.
    ends_at_n: bool,
}

impl Length {
    /// That of `read` up to its first letter other than A, C, G and T, unless it `keeps_n`.
    pub fn of(read: &[u8], keeps_n: bool) -> Self {
        let ends_at_n = !keeps_n && !is_plain(read);
        let before_n = || read.iter().take_while(|letter| b"ACGT".contains(letter)).count();
        Self { letters: if ends_at_n { before_n() } else { read.len() }, ends_at_n }
    }
}

impl Lengths {
    pub fn add(&mut self, length: Length, reads: u64) {
        *self.0.entry(length).or_default() += reads;
    }

    pub fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(&length, &reads)| self.add(length, reads));
    }

    /// The reads that have at least so many letters.
    pub fn reaching(&self, letters: usize) -> u64 {
        self.count(|length| length.letters >= letters)
    }

    fn count(&self, counts: impl Fn(Length) -> bool) -> u64 {
        self.0.iter().filter(|(length, _)| counts(**length)).map(|(_, reads)| reads).sum()
    }

    /// Each length from the longest down, with the reads that reach it.
    fn descending(&self) -> impl Iterator<Item = (usize, u64)> {
        self.0.iter().rev().scan(0, |reaching, (length, reads)| {
            *reaching += reads;
            Some((length.letters, *reaching))
        })
    }

    /// The greatest length that half of the reads reach.
    fn median(&self) -> usize {
        let reads = self.reaching(0);
        self.descending().find(|&(_, reaching)| 2 * reaching >= reads).map_or(0, |found| found.0)
    }
}

/// Chooses the length for named `individuals`, unless one was `asked` for, and reports what it costs.
/// If the table `is_classic`, there is none.
pub fn settle(
    is_classic: bool,
    individuals: &[(&str, &Lengths)],
    asked: Option<usize>,
    report: &mut Report,
) -> Result<Option<usize>> {
    let mut all = Lengths::default();
    individuals.iter().for_each(|(_, own)| all.merge(own));
    if is_classic {
        report.warnings.extend(mixture(all));
        return Ok(None);
    }
    let length = asked.unwrap_or_else(|| choose(individuals, &all));
    let is_short = |own: Length| own.letters < length;
    let with_n = all.count(|own| is_short(own) && own.ends_at_n);
    let short = all.count(is_short) - with_n;
    let trimmed = all.count(|own| !is_short(own) && (own.letters > length || own.ends_at_n));
    ensure!(
        with_n == 0 || all.reaching(length) > 0,
        "no read has {length} bases before a letter other than A, C, G and T; --classic keeps such reads"
    );
    let clauses = [
        (trimmed, format!("were trimmed to {length} bases")),
        (short, format!("of under {length} bases were left out")),
        (with_n, "with an N were left out".into()),
    ];
    for (reads, what) in clauses.into_iter().filter(|clause| clause.0 > 0) {
        let percent = 100.0 * reads as f64 / all.reaching(0) as f64;
        report.notes.push(format!("{} reads ({percent:.1}%) {what}", HumanCount(reads)));
    }
    report.counts.extend([("length", length as u64), ("reads_left_out", short + with_n)]);

    let losers = individuals.iter().filter(|(_, own)| 2 * own.reaching(length) < own.reaching(0));
    if let losers @ [_, ..] = &Vec::from_iter(losers.map(|(name, _)| name))[..] {
        report.warnings.push(format!(
            "{}: most reads have an N or under {length} bases, and were left out",
            some_of(losers)
        ));
    }
    Ok(Some(length))
}

/// A warning, if reads that are kept as they are have several lengths.
fn mixture(all: Lengths) -> Option<String> {
    let (total, mut lengths) = (all.reaching(0) as f64, Vec::from_iter(all.0));
    lengths.sort_by_key(|&(_, reads)| std::cmp::Reverse(reads));
    let share = |&(length, reads): &(Length, u64)| {
        format!("{} ({:.1}%)", length.letters, 100.0 * reads as f64 / total)
    };
    let shares = Vec::from_iter(lengths.iter().map(share));
    (shares.len() > 1).then(|| {
        format!(
            "reads have the lengths {}, which splits a locus into several markers; without --classic they are trimmed alike",
            some_of(&shares)
        )
    })
}

/// The length with the greatest length² x reads kept. Length counts twice since a lost base can be a
/// marker's only difference, while a lost read only lowers a depth.
fn choose(individuals: &[(&str, &Lengths)], all: &Lengths) -> usize {
    let ceiling = ceiling(individuals, all).max(1);
    let worth = |&(letters, reads): &(usize, u64)| letters.pow(2) as u128 * u128::from(reads);
    let allowed = all.descending().filter(|&(letters, _)| (1..=ceiling).contains(&letters));
    allowed.max_by_key(worth).map_or(ceiling, |best| best.0)
}

/// The greatest length that leaves each individual half of its reads. Failed libraries have no say,
/// and nor have a few whose reads are far shorter than the rest.
fn ceiling(individuals: &[(&str, &Lengths)], all: &Lengths) -> usize {
    let mut reads = Vec::from_iter(individuals.iter().map(|(_, own)| own.reaching(0)));
    reads.sort_unstable();
    let enough = reads.get(reads.len() / 2).map_or(1, |median| (median / 10).max(1));
    let sound = individuals.iter().filter(|(_, own)| own.reaching(0) >= enough);
    let mut medians = Vec::from_iter(sound.map(|(_, own)| own.median()));
    medians.sort_unstable();
    let floor = medians.get(medians.len() / 10).map_or(0, |tenth| tenth / 2);
    let floor = floor.max(MIN_USEFUL_LENGTH.min(all.median()));
    medians.into_iter().find(|&median| median >= floor).unwrap_or(floor)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For kinds of individual: how many there are, and their reads by length.
    fn chosen(kinds: &[(usize, &[(usize, u64)])]) -> usize {
        let lengths = |reads: &[(usize, u64)]| {
            Lengths(
                reads
                    .iter()
                    .map(|&(letters, reads)| (Length { letters, ends_at_n: false }, reads))
                    .collect(),
            )
        };
        let each =
            Vec::from_iter(kinds.iter().flat_map(|&(count, reads)| vec![lengths(reads); count]));
        settle(
            false,
            &Vec::from_iter(each.iter().map(|own| ("x", own))),
            None,
            &mut Report::default(),
        )
        .unwrap()
        .unwrap()
    }

    #[test]
    fn the_length_keeps_each_lane_and_loses_little() {
        let whole: &[_] = &[(94, 1000)];
        assert_eq!(chosen(&[(60, whole)]), 94);
        assert_eq!(chosen(&[(59, whole), (1, &[(80, 1000)])]), 80);
        assert_eq!(chosen(&[(50, &[(150, 1000)]), (10, &[(50, 1000)])]), 50);
        assert_eq!(chosen(&[(60, &[(94, 700), (92, 250), (70, 50)])]), 92);
        assert_eq!(chosen(&[(30, whole), (30, &[(94, 700), (61, 300)])]), 94);
        assert_eq!(chosen(&[(30, whole), (30, &[(94, 100), (61, 900)])]), 61);
        assert_eq!(chosen(&[(3, &[(27, 1000)])]), 27);
    }

    #[test]
    fn junk_does_not_shorten_the_rest() {
        let whole: &[_] = &[(94, 1000)];
        assert_eq!(chosen(&[(5, whole), (1, &[(60, 20)]), (1, &[])]), 94);
        assert_eq!(chosen(&[(5, whole), (1, &[(18, 1000)])]), 94);
        assert_eq!(chosen(&[(59, whole), (1, &[(35, 1000)])]), 94);
    }
}
