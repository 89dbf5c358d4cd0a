//! From the pieces that a slice has gathered to its words, and from slices to a file.

use std::io::{self, Write};

use super::join::Joiner;
use super::lookup::{Place, Tables};
use super::piece::Piece;
use super::scheme::Scheme;
use super::slice::{self, Record};
use super::sort::Sorter;
use super::stored::{Facts, KBL};
use crate::io::container::ContainerWriter;
use crate::reads::blacklist::Identity;

/// The pieces of a minimizer that has more are scattered, so that no lookup has many to search.
const MAX_PIECES_PER_KEY: usize = 32;

#[derive(Default)]
pub struct Encoded {
    directory: Vec<u64>,
    records: Vec<u64>,
    identity: Identity,
}

#[derive(Default)]
pub struct Encoder {
    sorter: Sorter,
    joiner: Joiner,
    joined: Vec<Piece>,
    records: Vec<Record>,
}

/// Writes records as they come, and holds the directories until the end.
pub struct SetWriter<W> {
    file: ContainerWriter<W>,
    directories: Vec<u64>,
    places: Vec<Place>,
    pub identity: Identity,
}

impl Encoder {
    /// Makes `slice` of the k-mers that these `parts` have and `others` lack.
    #[inline(always)]
    pub fn encode<'a>(
        &mut self,
        parts: impl Iterator<Item = &'a [Piece]> + Clone,
        scheme: Scheme,
        others: &[Tables],
        slice: &mut Encoded,
    ) {
        let pieces = self.sorter.distinct(parts);
        others.iter().for_each(|other| subtract(pieces, *other));
        self.records.clear();
        slice.identity = Identity::default();
        for alike in pieces.chunk_by(|a, b| a.key == b.key) {
            self.joined.clear();
            self.joiner.join(scheme, alike, &mut self.joined);
            for piece in &self.joined {
                slice.identity = slice.identity + Identity::of(scheme.k as u8, piece.kmers(scheme));
            }
            if self.joined.len() <= MAX_PIECES_PER_KEY {
                self.records
                    .extend(self.joined.iter().map(|&piece| Record { piece, is_scattered: false }));
            } else {
                let groups = self.joined.iter().flat_map(|piece| piece.groups(scheme));
                self.records.push(Record::signpost(alike[0].key));
                self.records.extend(groups.map(|piece| Record { piece, is_scattered: true }));
            }
        }
        slice::encode(&self.records, &mut slice.directory, &mut slice.records);
    }
}

/// Cuts the k-mers of `other` out of `pieces`, which stay in the order of their keys.
fn subtract(pieces: &mut Vec<Piece>, other: Tables) {
    let mut kept = Vec::from_iter(pieces.iter().map(|piece| piece.windows(other.scheme)));
    let mut queries =
        Vec::from_iter(pieces.iter().map(|&piece| Record { piece, is_scattered: false }).zip(0..));
    other.find(&mut queries, |index: usize, listed| kept[index] &= !listed);
    *pieces =
        pieces.iter().zip(kept).flat_map(|(piece, kept)| piece.parts(other.scheme, kept)).collect();
}

impl<W: Write> SetWriter<W> {
    pub fn new(output: W) -> io::Result<Self> {
        let (file, places) = (ContainerWriter::new(output, &KBL)?, vec![Place::default()]);
        Ok(Self { file, directories: Vec::new(), places, identity: Identity::default() })
    }

    pub fn write(&mut self, slices: &[Encoded]) -> io::Result<()> {
        for slice in slices {
            self.file.write_all(bytemuck::cast_slice(&slice.records))?;
            self.directories.extend_from_slice(&slice.directory);
            let records = self.places[self.places.len() - 1].records + slice.records.len() as u64;
            self.places.push(Place { records, directory: self.directories.len() as u64 });
            self.identity = self.identity + slice.identity;
        }
        Ok(())
    }

    pub fn finish(mut self, k: u8) -> io::Result<Identity> {
        let Identity { kmers, digest } = self.identity;
        self.file.end_section()?;
        self.file.section(&self.directories)?;
        self.file.section(&self.places)?;
        self.file.section(&[Facts { k: k.into(), kmers, digest: bytemuck::cast(digest) }])?;
        self.file.finish().map(|_| self.identity)
    }
}
