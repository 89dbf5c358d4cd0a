//! Cuts a large plain FASTA or FASTQ file into byte ranges that threads can read side by side.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::fastx::{TextFormat, all, is_blank};
use super::format::ReadFormat;
use super::head::Head;
use super::mates::Naming;
use crate::io::input::{Input, label};

/// Enough letters to complete any k-mer that reaches across a cut.
pub const LEAD_IN_LETTERS: usize = 30;
/// How much is looked at for each cut. Where that shows no safe place, the file is not cut.
const WINDOW_BYTES: u64 = 128 << 10;

/// A part of a file that can be parsed without the rest.
#[derive(Clone, Debug)]
pub struct Section {
    pub(super) bytes: Range<u64>,
    pub(super) format: TextFormat,
    /// If its mates are interleaved. No section ends between two.
    pub(super) interleaving: Option<Naming>,
    /// If the section begins inside a FASTA record, the letters just before it.
    pub lead_in: Option<[u8; LEAD_IN_LETTERS]>,
}

type Cut = (usize, Option<[u8; LEAD_IN_LETTERS]>);

/// Cuts a regular file of `size` bytes about every `step` bytes. Returns nothing if it has to be
/// read from the start, as a compressed file does.
pub fn sections(path: &Path, size: u64, step: u64) -> Result<Option<Vec<Section>>> {
    cut_file(path, size, step, false)
}

/// The same, and if it `keeps_mates`, never between interleaved ones.
pub(super) fn cut_file(
    path: &Path,
    size: u64,
    step: u64,
    keeps_mates: bool,
) -> Result<Option<Vec<Section>>> {
    let mut input = Input::open(path)?;
    if !input.is_verbatim() || input.head().first().is_none_or(|&byte| is_blank(byte)) {
        return Ok(None);
    }
    let Some(format) = ReadFormat::read(&mut input)?.and_then(|format| format.text_format()) else {
        return Ok(None);
    };
    let interleaving = if keeps_mates { Head::of(&mut input)?.interleaving() } else { None };
    if interleaving.is_some() && format == TextFormat::Fasta {
        return Ok(None);
    }
    let file = File::open(path)?;
    let window_bytes = WINDOW_BYTES.min(step / 2);
    let section_from =
        |start, lead_in| Section { bytes: start..size, format, interleaving, lead_in };
    let cut_near = |offset: u64| -> io::Result<_> {
        let mut window = vec![0; window_bytes as usize];
        file.read_exact_at(&mut window, offset)?;
        let cut = match format {
            TextFormat::Fasta => cut_fasta(&window),
            TextFormat::Fastq => cut_fastq(&window, interleaving),
        };
        Ok(cut.map(|(at, lead_in)| section_from(offset + at as u64, lead_in)))
    };
    let offsets = (1..size.saturating_sub(window_bytes).div_ceil(step)).into_par_iter();
    let later: io::Result<Vec<_>> = offsets.map(|index| cut_near(index * step)).collect();

    let mut sections = vec![section_from(0, None)];
    sections.extend(later.with_context(|| label(path))?.into_iter().flatten());
    for index in 1..sections.len() {
        sections[index - 1].bytes.end = sections[index].bytes.start;
    }
    Ok(Some(sections))
}

/// Cuts before a header or, in a window with nothing but sequence, before its last letter.
fn cut_fasta(window: &[u8]) -> Option<Cut> {
    if let Some(line_end) = memchr::memmem::find(window, b"\n>") {
        return Some((line_end + 1, None));
    }
    if !all(window, |byte| byte.is_ascii_alphabetic() | is_blank(byte)) {
        return None;
    }
    let last = window.iter().rposition(u8::is_ascii_alphabetic)?;
    let mut earlier = window[..last].iter().filter(|byte| byte.is_ascii_alphabetic());
    let mut lead_in = [0; LEAD_IN_LETTERS];
    for letter in lead_in.iter_mut().rev() {
        *letter = *earlier.next_back()?;
    }
    Some((last, Some(lead_in)))
}

/// Cuts between two whole four-line records. `@` alone would not do: qualities may start with it.
fn cut_fastq(window: &[u8], interleaving: Option<Naming>) -> Option<Cut> {
    let cut_after_record = |start: usize| {
        let lines: Vec<_> = window[start..].split(|&byte| byte == b'\n').take(9).collect();
        let ([first, second], [_]) = lines.as_chunks() else { return None };
        let is_record = |[header, letters, plus, qualities]: &[&[u8]; 4]| {
            header.starts_with(b"@")
                && letters.trim_ascii().iter().all(u8::is_ascii_alphabetic)
                && plus.starts_with(b"+")
                && letters.len() == qualities.len()
        };
        let are_mates = |naming: Naming| {
            naming.links(first[0][1..].trim_ascii_end(), second[0][1..].trim_ascii_end())
        };
        let is_safe = is_record(first) && is_record(second) && !interleaving.is_some_and(are_mates);
        is_safe.then(|| start + first.iter().map(|line| line.len() + 1).sum::<usize>())
    };
    let mut line_starts = memchr::memchr_iter(b'\n', window).map(|line_end| line_end + 1);
    line_starts.find_map(cut_after_record).map(|start| (start, None))
}
