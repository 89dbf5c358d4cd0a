//! Numbers in place of the reads' names.
//!
//! A worker cuts each name out. The numbers go in once the batches are in order again.

use memchr::{memchr, memchr2};

use crate::io::records::reads::ReadFormat;

/// How far before a BAM record's name its length is, and that of the name.
const BAM_LENGTH_BEFORE: usize = 36;
const BAM_NAME_LENGTH_BEFORE: usize = 24;

/// Where a name was cut out, and how many fragments its batch has kept before that one.
pub struct Blank {
    pub at: usize,
    pub fragment: u64,
}

/// Cuts the name out of the record from `start` on, which is the last of `records`, and returns where it was. FASTA and
/// FASTQ lose their whole header, which can name the run too, and get the `suffix` of a mate.
pub fn cut_name(format: &ReadFormat, records: &mut Vec<u8>, start: usize, suffix: &[u8]) -> usize {
    let line_end =
        |records: &[u8], from: usize| from + memchr2(b'\n', b'\r', &records[from..]).unwrap_or(0);
    let (name, suffix) = match format {
        ReadFormat::Bam(_) => {
            let at = start + BAM_LENGTH_BEFORE;
            // The length counts a final NUL.
            let len = usize::from(records[at - BAM_NAME_LENGTH_BEFORE]).saturating_sub(1);
            resize_bam_name(records, at, -(len as i32));
            (at..at + len, &[][..])
        }
        ReadFormat::Sam(_) => {
            (start..start + memchr(b'\t', &records[start..]).unwrap_or(0), &[][..])
        }
        ReadFormat::Fasta | ReadFormat::Fastq => (start + 1..line_end(records, start), suffix),
    };
    if let (ReadFormat::Fastq, Some(plus)) = (format, memchr(b'+', &records[name.end..])) {
        records.drain(name.end + plus + 1..line_end(records, name.end + plus));
    }
    records.splice(name.clone(), suffix.iter().copied());
    name.start
}

/// Puts a number into each of the `blanks` of `records`, counting on from `earlier` fragments.
pub fn fill(format: &ReadFormat, records: &mut Vec<u8>, blanks: &[Blank], earlier: u64) {
    let (mut filled, mut copied) = (Vec::with_capacity(records.len() + 12 * blanks.len()), 0);
    for &Blank { at, fragment } in blanks {
        let mut digits = itoa::Buffer::new();
        let number = digits.format(earlier + fragment + 1);
        if let ReadFormat::Bam(_) = format {
            resize_bam_name(records, at, number.len() as i32);
        }
        filled.extend_from_slice(&records[copied..at]);
        filled.extend_from_slice(number.as_bytes());
        copied = at;
    }
    filled.extend_from_slice(&records[copied..]);
    *records = filled;
}

/// Changes the lengths that count the name `at` this place.
fn resize_bam_name(records: &mut [u8], at: usize, change: i32) {
    let (start, name_length) = (at - BAM_LENGTH_BEFORE, at - BAM_NAME_LENGTH_BEFORE);
    let length = bytemuck::pod_read_unaligned::<i32>(&records[start..start + 4]) + change;
    records[start..start + 4].copy_from_slice(&length.to_le_bytes());
    records[name_length] = (i32::from(records[name_length]) + change) as u8;
}
