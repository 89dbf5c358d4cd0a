//! A square matrix of distances, in PHYLIP's format.

use std::collections::{HashMap, HashSet};

use super::criteria::{MIN_ALIGNED, aligns};
use super::job::{Query, Reporter};
use super::row::millionths;
use super::{Database, Hit};

/// Strict readers take a name from exactly this many columns, and the others up to a space.
const NAME_COLUMNS: usize = 10;
/// These end a name in the Newick tree that is built from the matrix.
const NEWICK_MARKS: &str = "()[]:;,'\"";
/// The distance of a pair that is no hit, in millionths, and the most that any has. It is just past what
/// can be measured, so a pair that is barely a hit differs little from one that barely is not. With a
/// wide gap between the two, one such pair would draw a genome away from its species.
pub(super) const MAX_DISTANCE: u64 = 250_000;

pub(super) struct Matrix {
    names: Vec<String>,
    /// The distances of a query with no hit.
    ceilings: Vec<u8>,
}

impl Matrix {
    pub fn new(database: &Database) -> Self {
        let names = tree_names(database.names());
        Self { names, ceilings: cell(MAX_DISTANCE).repeat(database.len()) }
    }
}

impl Reporter for Matrix {
    type Item = u8;

    fn header(&self, database: &Database) -> Vec<u8> {
        format!("{}\n", database.len()).into()
    }

    fn bytes_per_query(&self) -> usize {
        self.ceilings.len()
    }

    fn add(&self, query: Query, hits: &[Hit], text: &mut Vec<u8>) {
        text.extend(format!("{:NAME_COLUMNS$}", self.names[query.index]).as_bytes());
        let start = text.len();
        text.extend_from_slice(&self.ceilings);
        text.push(b'\n');
        let cells = text[start..].as_chunks_mut().0;
        cells[query.index] = cell(0);
        distances(&query, hits).for_each(|(reference, distance)| cells[reference] = cell(distance));
    }
}

/// Each hit's reference, and 1 - ANI in millionths.
pub(super) fn distances<'a>(
    query: &'a Query,
    hits: &'a [Hit],
) -> impl Iterator<Item = (usize, u64)> {
    query.with_alignments(hits).map(|(hit, alignment)| {
        let ani = match alignment {
            // A transposon that two genomes share does not make them relatives.
            Some(alignment) if !aligns(&alignment, MIN_ALIGNED) => 0.0,
            Some(alignment) => alignment.ani(),
            None => hit.counts.ani(query.database.settings().k),
        };
        (hit.reference as usize, (millionths(1.0) - millionths(ani)).min(MAX_DISTANCE))
    })
}

fn cell(mut distance: u64) -> [u8; 9] {
    let mut cell = *b" 0.000000";
    for digit in cell[3..].iter_mut().rev() {
        (*digit, distance) = (b'0' + (distance % 10) as u8, distance / 10);
    }
    cell
}

/// Names without spaces or Newick's marks. One that is taken gets `_2`, `_3` and so on.
pub(super) fn tree_names<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let is_mark = |letter: char| letter.is_whitespace() || NEWICK_MARKS.contains(letter);
    let plain = |name: &str| if name.is_empty() { "_".into() } else { name.replace(is_mark, "_") };
    let names = Vec::from_iter(names.map(plain));
    let taken: HashSet<&String> = names.iter().collect();
    let mut last_numbers = HashMap::new();
    let distinct = |name| {
        let number = last_numbers.entry(name).or_insert(0);
        loop {
            *number += 1;
            match format!("{name}_{number}") {
                _ if *number == 1 => return String::clone(name),
                numbered if !taken.contains(&numbered) => return numbered,
                _ => {}
            }
        }
    };
    names.iter().map(distinct).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_distinct_and_safe_in_a_tree() {
        let names = ["E. coli (K-12)", "a b", "a:b", "a_b_2", "", "a,b"];
        assert_eq!(
            tree_names(names.into_iter()),
            ["E._coli__K-12_", "a_b", "a_b_3", "a_b_2", "_", "a_b_4"]
        );
    }
}
