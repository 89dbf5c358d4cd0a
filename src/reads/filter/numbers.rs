//! Numbers in place of the reads' names.
//!
//! A worker cuts each name out. The numbers go in once the batches are in order again.

use memchr::{memchr, memchr2};

use crate::io::records::reads::ReadFormat;

/// How far before a BAM record's name its length is, and that of the name.
const BAM_LENGTH_BEFORE: usize = 36;
const BAM_NAME_LENGTH_BEFORE: usize = 24;

/// Where the names of a batch were.
#[derive(Default)]
pub struct Blanks {
    /// For each output: each place, and the number of its fragment within the batch.
    places: [Vec<(usize, u64)>; 2],
    fragments: u64,
}

impl Blanks {
    pub fn clear(&mut self) {
        self.places.iter_mut().for_each(Vec::clear);
        self.fragments = 0;
    }

    pub fn next_fragment(&mut self) {
        self.fragments += 1;
    }

    /// Calls [`cut_name`] on the `records` of the output on this `side`.
    pub fn cut(
        &mut self,
        format: &ReadFormat,
        side: usize,
        records: &mut Vec<u8>,
        start: usize,
        suffix: &[u8],
    ) {
        self.places[side].push((cut_name(format, records, start, suffix), self.fragments));
    }

    /// Puts the numbers into `outputs`, counting on from `earlier` fragments. Returns how many it has used.
    pub fn fill(&self, format: &ReadFormat, outputs: &mut [Vec<u8>; 2], earlier: u64) -> u64 {
        for (records, places) in outputs.iter_mut().zip(&self.places) {
            let (mut filled, mut copied) =
                (Vec::with_capacity(records.len() + 12 * places.len()), 0);
            for &(at, fragment) in places {
                let mut digits = itoa::Buffer::new();
                let number = digits.format(earlier + fragment);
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
        self.fragments
    }
}

/// Cuts the name out of the record from `start` on, which is the last of `records`, and returns where it was. FASTA and
/// FASTQ lose their whole header, which can name the run too, and get the `suffix` of a mate.
fn cut_name(format: &ReadFormat, records: &mut Vec<u8>, start: usize, suffix: &[u8]) -> usize {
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

/// Changes the lengths that count the name `at` this place.
fn resize_bam_name(records: &mut [u8], at: usize, change: i32) {
    let (start, name_length) = (at - BAM_LENGTH_BEFORE, at - BAM_NAME_LENGTH_BEFORE);
    let length = bytemuck::pod_read_unaligned::<i32>(&records[start..start + 4]) + change;
    records[start..start + 4].copy_from_slice(&length.to_le_bytes());
    records[name_length] = (i32::from(records[name_length]) + change) as u8;
}
