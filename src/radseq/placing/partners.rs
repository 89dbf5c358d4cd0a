//! Each significant marker's partner: the allele that the other group has at its locus, as the X has
//! for a marker of the Y.

use std::cmp::Reverse;
use std::collections::HashMap;

use anyhow::Result;

use super::job::Marker;
use crate::radseq::assoc::{Cell, Held};
use crate::radseq::markers::Rows;

/// Alleles start at one cut site. They are compared if they share one of the blocks that follow it.
const BLOCK: usize = 16;
/// A partner has at most one edit in this many bases. A gap counts twice, since it shifts the read's end.
const BASES_PER_EDIT: usize = 8;

#[derive(Clone)]
pub struct Partner {
    pub id: Box<[u8]>,
    pub sequence: Box<[u8]>,
    pub cell: Cell,
    pub edits: usize,
}

/// Of the held rows that are like a marker, that which most of the other group have. At least a quarter of
/// that group have to, and more of them than have the marker.
pub fn find(markers: &[Marker], held: &Held, sizes: [u32; 2]) -> Result<Vec<Option<Partner>>> {
    let mut by_block = HashMap::<_, Vec<usize>>::new();
    for (index, marker) in markers.iter().enumerate() {
        blocks(&marker.sequence).for_each(|block| by_block.entry(block).or_default().push(index));
    }
    let (mut partners, mut alike) = (vec![None::<Partner>; markers.len()], Vec::<usize>::new());
    held.for_each(|cell, line, _| {
        let [id, sequence, _] = Rows::fields(line);
        alike.clear();
        alike.extend(blocks(sequence).filter_map(|block| by_block.get(&block)).flatten());
        alike.sort_unstable();
        alike.dedup();
        for &index in &alike {
            let marker = &markers[index];
            let other = usize::from(marker.verdict.bias > 0.0);
            let carriers = |cell: Cell| [cell.a, cell.b][other];
            if 4 * carriers(cell) < sizes[other] || carriers(cell) <= carriers(marker.cell) {
                continue;
            }
            let edits = strsim::generic_levenshtein(&marker.sequence, &Box::<[u8]>::from(sequence));
            let is_better = |best: &Partner| {
                (carriers(cell), Reverse(edits)) > (carriers(best.cell), Reverse(best.edits))
            };
            if edits * BASES_PER_EDIT <= sequence.len()
                && partners[index].as_ref().is_none_or(is_better)
            {
                partners[index] =
                    Some(Partner { id: id.into(), sequence: sequence.into(), cell, edits });
            }
        }
        Ok(())
    })?;
    Ok(partners)
}

/// Each with its number.
fn blocks(sequence: &[u8]) -> impl Iterator<Item = (usize, [u8; BLOCK])> {
    sequence.as_chunks().0.iter().copied().enumerate()
}
