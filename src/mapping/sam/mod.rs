//! Placements as SAM or BAM.

mod encode;
mod header;
mod record;
mod tags;
mod writer;

use anyhow::Result;
use noodles_sam::Header;
use noodles_sam::alignment::io::Write;

use super::Mapper;
use crate::io::records::reads::ReadFormat;

pub use writer::Writer;

/// How alignments are stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Text
    #[default]
    Sam,
    /// Binary and compressed
    Bam,
}

impl Format {
    /// BAM comes out uncompressed.
    fn noodles(self, bytes: &mut Vec<u8>) -> Box<dyn Write + '_> {
        match self {
            Self::Sam => Box::new(noodles_sam::io::Writer::new(bytes)),
            Self::Bam => Box::new(noodles_bam::io::Writer::from(bytes)),
        }
    }
}

/// What all the records of a file share.
pub struct Sam {
    format: Format,
    header: Header,
    /// The one that was asked for, which replaces the input's.
    read_group: Option<Vec<u8>>,
}

impl Sam {
    /// `read_group` is a name, or a whole `@RG` line.
    pub fn new(mapper: &Mapper, format: Format, read_group: Option<&str>) -> Result<Self> {
        let mut header = header::of(mapper)?;
        *header.read_groups_mut() =
            read_group.map(header::read_group).transpose()?.unwrap_or_default();
        let read_group = header.read_groups().keys().next().map(|name| name.to_vec());
        Ok(Self { format, header, read_group })
    }

    /// Takes over the read groups of an input, unless one was asked for.
    pub fn add_read_groups(&mut self, input: &ReadFormat) -> Result<()> {
        if self.read_group.is_none() {
            for (name, group) in input.read_groups()? {
                self.header.read_groups_mut().entry(name).or_insert(group);
            }
        }
        self.check_read_groups(input)
    }

    /// Fails if the reads of an input would be in a group that the header lacks, or describes otherwise.
    pub fn check_read_groups(&self, input: &ReadFormat) -> Result<()> {
        match self.read_group {
            Some(_) => Ok(()),
            None => header::check_read_groups(&self.header, &input.read_groups()?),
        }
    }

    pub fn header(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.format.noodles(&mut bytes).write_alignment_header(&self.header)?;
        Ok(bytes)
    }
}
