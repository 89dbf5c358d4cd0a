//! A square matrix of distances, in PHYLIP's format.

use std::collections::{HashMap, HashSet};

use super::job::{Query, Reporter};
use super::row::{Row, millionths};
use super::{Database, Hit};

/// Strict readers take a name from exactly this many columns, and the others up to a space.
const NAME_COLUMNS: usize = 10;
/// These end a name in the Newick tree that is built from the matrix.
const NEWICK_MARKS: &str = "()[]:;,'\"";
/// The distance of a pair that is no hit: that of an ANI of 0.
const CEILING: &[u8] = b" 1.000000";
const ZERO: &[u8] = b" 0.000000";

pub(super) struct Matrix {
    names: Vec<String>,
    /// The distances of a query with no hit.
    ceilings: Vec<u8>,
}

impl Matrix {
    pub fn new(database: &Database) -> Self {
        let names = tree_names((0..database.len()).map(|index| database.name(index)));
        Self { names, ceilings: CEILING.repeat(database.len()) }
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
        let mut set = |column: usize, cell: &[u8]| {
            text[start + column * CEILING.len()..][..CEILING.len()].copy_from_slice(cell);
        };
        set(query.index, ZERO);
        let mut cell = vec![b' '];
        for hit in hits {
            let ani = millionths(hit.counts.ani(query.database.settings().k));
            cell.truncate(1);
            Row(&mut cell).decimal::<6>(millionths(1.0) - ani);
            set(hit.reference as usize, &cell[..CEILING.len()]);
        }
    }
}

/// Names without spaces or Newick's marks. One that is taken gets `_2`, `_3` and so on.
fn tree_names<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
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
