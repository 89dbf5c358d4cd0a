//! SAM, with or without its header. Fields are found in place, since a filter passes lines on as they are.

use std::io::{BufRead, Read};

use anyhow::{Context, Result, bail, ensure};

use super::fields::{Fields, MAX_BYTES, describes_bases, range_in};
use crate::io::records::fastx::{all, is_symbol};

/// Whether text starts with a line of a header, or with the first fields of a record.
pub fn is_sam(head: &[u8]) -> bool {
    let line = head.split(|&byte| byte == b'\n').next().unwrap_or(head);
    match Vec::from_iter(line.splitn(10, |&byte| byte == b'\t'))[..] {
        [b"@HD" | b"@SQ" | b"@RG" | b"@PG", [_, _, b':', ..], ..] | [b"@CO", _, ..] => true,
        [[b'@' | b'>', ..], ..] => false,
        [_, flags, _, position, quality, cigar, ..] => {
            let is_cigar = cigar == b"*" || cigar.iter().any(|kind| b"M=SH".contains(kind));
            is_cigar && [flags, position, quality].iter().all(|field| number(field).is_some())
        }
        _ => false,
    }
}

pub fn read_header(input: &mut impl BufRead) -> Result<Vec<u8>> {
    let (mut input, mut header) = (input.take(MAX_BYTES as u64), Vec::new());
    while input.fill_buf()?.starts_with(b"@") {
        input.read_until(b'\n', &mut header)?;
        ensure!(input.limit() > 0, "a SAM header is limited to {MAX_BYTES} bytes");
        ensure!(header.ends_with(b"\n"), "the SAM header is cut short");
    }
    Ok(header)
}

pub fn fields(record: &[u8]) -> Result<Fields> {
    let line = without_line_end(record);
    let (mut ends, mut start) = (memchr::memchr_iter(b'\t', line).chain([line.len()]), 0);
    let mut next = || ends.next().map(|end| &line[std::mem::replace(&mut start, end + 1)..end]);
    let [Some(name), Some(flags), .., Some(sequence), Some(qualities)] = [(); 11].map(|()| next())
    else {
        bail!("a SAM record is cut short, or lacks some of its 11 fields");
    };
    let flags = number(flags).and_then(|flags| u16::try_from(flags).ok());
    let flags = flags.context("the flags of a SAM record have to be a number")?;
    let tags_start = range_in(record, qualities).end;
    let sequence = if sequence == b"*" { &sequence[..0] } else { sequence };
    let qualities = if qualities == b"*" { &qualities[..0] } else { qualities };
    ensure!(
        all(sequence, |byte| is_symbol(byte) | (byte == b'=')),
        "a sequence holds something other than letters"
    );
    let (bases, count) = (sequence.len(), qualities.len());
    ensure!(
        count == bases || line[..tags_start].ends_with(b"\t*"),
        "the record has {bases} bases but {count} qualities"
    );
    Ok(Fields {
        name: 0..name.len(),
        flags: flags.into(),
        bases,
        sequence: range_in(record, sequence),
        qualities: range_in(record, qualities),
        tags_start,
    })
}

/// At the left and the right.
pub fn hard_clips(record: &[u8]) -> [usize; 2] {
    let cigar = record.split(|&byte| byte == b'\t').nth(5).unwrap_or_default();
    let operations = || cigar.split_inclusive(|byte| !byte.is_ascii_digit());
    [operations().next(), operations().next_back()]
        .map(|operation| operation.and_then(|clip| number(clip.strip_suffix(b"H")?)).unwrap_or(0))
}

/// Appends `text`, less the tags after its tabs that masking makes false. FASTQ headers carry such tags too.
pub fn retain_true_tags(text: &[u8], target: &mut Vec<u8>) {
    let line = without_line_end(text);
    for (index, field) in line.split(|&byte| byte == b'\t').enumerate() {
        let is_false = matches!(field, [_, _, b':', _, b':', ..] if describes_bases(&field[..2]));
        match index {
            0 => target.extend(field),
            _ if is_false => {}
            _ => target.extend(b"\t".iter().chain(field)),
        }
    }
    target.extend(&text[line.len()..]);
}

fn without_line_end(text: &[u8]) -> &[u8] {
    let line = text.strip_suffix(b"\n").unwrap_or(text);
    line.strip_suffix(b"\r").unwrap_or(line)
}

fn number(field: &[u8]) -> Option<usize> {
    str::from_utf8(field).ok()?.parse().ok()
}
