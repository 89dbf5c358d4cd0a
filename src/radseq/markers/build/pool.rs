//! The entries of all runs in one range, pooled by sequence.
//!
//! A common marker is in every run. Pooling comes before sorting, so that it is sorted only once.

use std::iter::successors;
use std::ops::Range;

use anyhow::Result;
use hashbrown::HashTable;

use super::runs::{Count, Entry, SequenceRange, Store};

#[derive(Default)]
pub struct Pool {
    letters: Vec<u8>,
    markers: Vec<Marker>,
    /// The hash and the index of each marker.
    known: HashTable<(u64, usize)>,
    /// Each with the index of the one before it that has the same sequence.
    counts: Vec<(Count, Option<u32>)>,
}

struct Marker {
    letters: Range<usize>,
    last_count: Option<u32>,
}

impl Pool {
    /// Replaces the contents with those of `range`.
    pub fn load(&mut self, store: &Store, range: SequenceRange) -> Result<()> {
        self.letters.clear();
        self.markers.clear();
        self.known.clear();
        self.counts.clear();
        let mut probe = Vec::new();
        store.for_each_run(&range, |blocks| {
            let entries = Vec::from_iter(Entry::all(blocks));
            let mut before = |bound: &[u8]| {
                entries.partition_point(|entry| {
                    probe.clear();
                    store.order.compare(entry.spell(&mut probe), bound).is_lt()
                })
            };
            let inside = before(range.start)..range.end.map_or(entries.len(), before);
            for entry in &entries[inside] {
                match store.length {
                    Some(length) => entry.trimmed(length).iter().for_each(|entry| self.add(entry)),
                    None => self.add(entry),
                }
            }
        })?;
        // The stable sort finds the runs, and merges them.
        let letters = |marker: &Marker| &self.letters[marker.letters.clone()];
        self.markers.sort_by(|a, b| store.order.compare(letters(a), letters(b)));
        Ok(())
    }

    /// Each sequence, in order, with the counts of all its entries.
    pub fn by_sequence(&self) -> impl Iterator<Item = (&[u8], impl Iterator<Item = Count>)> {
        let link = |index: Option<u32>| index.map(|index| self.counts[index as usize]);
        self.markers.iter().map(move |marker| {
            let links = successors(link(marker.last_count), move |&(_, earlier)| link(earlier));
            (&self.letters[marker.letters.clone()], links.map(|(count, _)| count))
        })
    }

    fn add(&mut self, entry: &Entry) {
        let Self { letters, markers, known, counts } = self;
        let (start, hash) = (letters.len(), entry.hash());
        entry.spell(letters);
        let is_same = |&(other, index): &(u64, usize)| {
            other == hash && letters[markers[index].letters.clone()] == letters[start..]
        };
        let found = known.entry(hash, is_same, |&(hash, _)| hash);
        let (_, index) = *found.or_insert((hash, markers.len())).get();
        if index == markers.len() {
            markers.push(Marker { letters: start..letters.len(), last_count: None });
        } else {
            letters.truncate(start);
        }
        for count in entry.counts() {
            let next = counts.len().try_into().expect("a range has few counts");
            counts.push((count, markers[index].last_count.replace(next)));
        }
    }
}
