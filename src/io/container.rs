//! The frame of binary files that are used in place: `.kbl` and `.fmi`.
//!
//! | Bytes | Holds |
//! |---|---|
//! | 8, 4 | The kind's magic number, and its version |
//! | any | Each section, from the next multiple of 64 |
//! | 8 each, 8 | From the next multiple of 64: the length of each section, and their number |
//! | 4, 4 | The CRC-32 of all before it, and `END.` |
//!
//! Integers are little-endian. The lengths come last, so that a file can be written to a pipe.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;

use anyhow::{Context, Result, anyhow, ensure};
use bytemuck::Pod;
use crc32fast::Hasher;
use memmap2::Mmap;
use rayon::prelude::*;

use crate::engine::os;
use crate::io::Input;

const ALIGNMENT: usize = 64;
const END_MARKER: [u8; 4] = *b"END.";
const CHECKED_AT_ONCE: usize = 2 << 20;

const _: () = assert!(cfg!(target_endian = "little"), "sections are used as they are stored");

/// One format of file.
pub struct Kind {
    /// What its files start with.
    pub magic: [u8; 8],
    /// The version that is written. Earlier ones are opened too.
    pub version: u32,
    /// For messages, such as `a .kbl list`.
    pub name: &'static str,
}

/// Writes sections one after the other. Bytes written to it go into the current one.
pub struct ContainerWriter<W> {
    output: W,
    checksum: Hasher,
    written: usize,
    section_start: usize,
    lengths: Vec<u64>,
}

impl<W: Write> ContainerWriter<W> {
    /// Starts the file and its first section.
    pub fn new(output: W, kind: &Kind) -> io::Result<Self> {
        let (checksum, lengths) = Default::default();
        let mut writer = Self { output, checksum, written: 0, section_start: 0, lengths };
        writer.write_all(&kind.magic)?;
        writer.write_all(&kind.version.to_le_bytes())?;
        writer.align()?;
        Ok(writer)
    }

    /// Ends the current section with `items`, and starts the next.
    pub fn section<T: Pod>(&mut self, items: &[T]) -> io::Result<()> {
        self.write_all(bytemuck::cast_slice(items))?;
        self.end_section()
    }

    /// Ends the current section, and starts the next.
    pub fn end_section(&mut self) -> io::Result<()> {
        self.lengths.push((self.written - self.section_start) as u64);
        self.align()
    }

    /// Ends the file, after its last section has been ended.
    pub fn finish(mut self) -> io::Result<W> {
        let table = [&self.lengths[..], &[self.lengths.len() as u64]].concat();
        self.write_all(bytemuck::cast_slice(&table))?;
        self.output
            .write_all([self.checksum.finalize().to_le_bytes(), END_MARKER].as_flattened())?;
        Ok(self.output)
    }

    fn align(&mut self) -> io::Result<()> {
        self.section_start = self.written.next_multiple_of(ALIGNMENT);
        self.write_all(&[0; ALIGNMENT][..self.section_start - self.written])
    }
}

impl<W: Write> Write for ContainerWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.output.write(bytes)?;
        self.checksum.update(&bytes[..count]);
        self.written += count;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}

/// A whole file whose checksum holds, mapped into memory.
pub struct Container {
    label: String,
    version: u32,
    bytes: Mmap,
    sections: Vec<Range<usize>>,
}

impl Container {
    /// Maps a plain file in place, so that the jobs of one node share it. A pipe or a compressed
    /// file is read into memory first.
    pub fn open(mut input: Input, kind: &Kind) -> Result<Self> {
        let label = input.label().to_owned();
        ensure!(!input.head().is_empty(), "{label} is empty, where {} was expected", kind.name);
        ensure!(input.head().starts_with(&kind.magic), "{label} is not {}", kind.name);
        match input.plain_file() {
            Some(file) => Self::map(&label, file, kind),
            None => Self::in_memory(&label, kind, |file| {
                io::copy(&mut input, file).map(drop).with_context(|| label.clone())
            }),
        }
    }

    /// Opens the file that `write` writes, which is kept in memory.
    pub fn in_memory(
        label: &str,
        kind: &Kind,
        write: impl FnOnce(&mut File) -> Result<()>,
    ) -> Result<Self> {
        let mut file =
            os::memory_file(c"seqsluice").with_context(|| format!("cannot hold {label}"))?;
        write(&mut file)?;
        Self::map(label, &file, kind)
    }

    fn map(label: &str, file: &File, kind: &Kind) -> Result<Self> {
        // SAFETY: nothing may write to the file meanwhile. Our own programs replace files by name.
        let bytes = unsafe { Mmap::map(file) }.with_context(|| format!("cannot map {label}"))?;
        let cut_short = || format!("{label} is cut short: its end marker is missing");
        ensure!(bytes.len() >= ALIGNMENT + 16 && bytes.ends_with(&END_MARKER), cut_short());
        let word_at = |at: usize| bytemuck::pod_read_unaligned::<u32>(&bytes[at..at + 4]);
        let checked = &bytes[..bytes.len() - 8];
        ensure!(
            checksum(checked) == word_at(checked.len()),
            "{label} is corrupt: its checksum is wrong"
        );
        let version = word_at(kind.magic.len());
        ensure!(
            (1..=kind.version).contains(&version),
            "{label} has format version {version}, and this release opens up to {}; upgrade seqsluice",
            kind.version
        );
        let sections = sections(checked)
            .with_context(|| format!("{label} is corrupt: its sections do not add up"))?;
        Ok(Self { label: label.into(), version, bytes, sections })
    }

    /// What messages call this file.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// That of its format.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// Its length.
    pub fn bytes(&self) -> u64 {
        self.bytes.len() as u64
    }

    /// The items of a section. This costs next to nothing.
    pub fn section<T: Pod>(&self, index: usize) -> Result<&[T]> {
        let bytes = self.sections.get(index).map(|range| &self.bytes[range.clone()]);
        let items = bytes.and_then(|bytes| bytemuck::try_cast_slice(bytes).ok());
        items.ok_or_else(|| anyhow!("{} is corrupt: section {index} is not whole", self.label))
    }
}

/// On all threads, which also brings the pages in.
fn checksum(bytes: &[u8]) -> u32 {
    let parts = bytes.par_chunks(CHECKED_AT_ONCE).map(|part| {
        let mut checksum = Hasher::new();
        checksum.update(part);
        checksum
    });
    let join = |mut first: Hasher, second| {
        first.combine(&second);
        first
    };
    parts.reduce(Hasher::new, join).finalize()
}

fn sections(checked: &[u8]) -> Option<Vec<Range<usize>>> {
    let (&count, rest) = bytemuck::try_cast_slice::<u8, u64>(checked).ok()?.split_last()?;
    let (contents, lengths) = rest.split_at(rest.len().checked_sub(count.try_into().ok()?)?);
    let mut start = ALIGNMENT;
    let place = |&length: &u64| {
        let section = start..start.checked_add(length.try_into().ok()?)?;
        start = section.end.checked_next_multiple_of(ALIGNMENT)?;
        Some(section)
    };
    let sections = lengths.iter().map(place).collect::<Option<_>>()?;
    (start == size_of_val(contents)).then_some(sections)
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;

    const TOY: Kind = Kind { magic: *b"TOYTOYTO", version: 1, name: "a toy" };

    fn stored(kind: &Kind, numbers: &[u64]) -> Vec<u8> {
        let mut writer = ContainerWriter::new(Vec::new(), kind).unwrap();
        writer.write_all(b"a").unwrap();
        writer.section(b"bc").unwrap();
        writer.end_section().unwrap();
        writer.section(numbers).unwrap();
        writer.finish().unwrap()
    }

    fn open(bytes: &[u8]) -> Result<Container> {
        Container::open(Input::new("toy", Cursor::new(bytes.to_vec()))?, &TOY)
    }

    #[test]
    fn sections_come_back_from_a_file_and_from_a_stream() {
        let numbers = Vec::from_iter(0..CHECKED_AT_ONCE as u64 / 3);
        let (bytes, file) = (stored(&TOY, &numbers), tempfile::NamedTempFile::new().unwrap());
        std::fs::write(&file, &bytes).unwrap();
        for container in [open(&bytes), Container::open(Input::open(file.path()).unwrap(), &TOY)] {
            let container = container.unwrap();
            assert_eq!(container.section::<u8>(0).unwrap(), b"abc");
            assert!(container.section::<u32>(1).unwrap().is_empty());
            assert!(container.section::<u64>(2).unwrap() == numbers);
            assert!(container.section::<u16>(0).is_err() && container.section::<u8>(3).is_err());
        }
    }

    #[test]
    fn any_cut_flip_or_addition_is_an_error() {
        let bytes = stored(&TOY, &[1, 2, 3]);
        for at in 0..bytes.len() {
            let mut flipped = bytes.clone();
            flipped[at] ^= 1 << (at % 8);
            assert!(open(&flipped).is_err() && open(&bytes[..at]).is_err(), "{at}");
        }
        assert!(open(&bytes.repeat(2)).is_err());
    }

    #[test]
    fn a_later_version_is_named() {
        let error = open(&stored(&Kind { version: 2, ..TOY }, &[])).err().unwrap();
        assert!(error.to_string().starts_with("toy has format version 2"), "{error}");
    }
}
