//! Finds the records of a chunk of FASTA or FASTQ, and which are mates.

use std::ops::Range;

use super::chunk::{Chunk, Fault, Mates, Split};
use crate::io::records::fastx::{Found, TextFormat, WholeRecords};
use crate::io::records::record::Record;

/// A read whose mate could be in the next chunk is left to that.
pub fn split(
    chunk: &mut Chunk,
    range: Range<usize>,
    format: Option<TextFormat>,
    mates: Mates,
) -> Split {
    let Chunk { text, decoded, records, likely_records, counted, is_last, .. } = chunk;
    let (mut parser, mut end) =
        (WholeRecords::new(&text[..range.end], format, *is_last), range.start);
    // The last may have to wait for its mate, and so is found again.
    likely_records.pop();
    while end < range.end {
        if let Some((first, last)) = likely_records.first().zip(likely_records.last())
            && first.whole.start as usize == end
            && format == Some(TextFormat::Fastq)
        {
            *counted = (end..last.whole.end as usize, 4 * likely_records.len());
            end = counted.0.end;
            records.append(likely_records);
        }
        match parser.at(end, decoded) {
            Found::Record(record) => {
                end = record.whole.end as usize;
                records.push(record);
            }
            Found::Blank => end += 1,
            Found::Incomplete => break,
            Found::Fault(error, lines) => return Err(Fault { error, at: end, lines }),
        }
    }
    let is_last_alone = match mates {
        Mates::None | Mates::Found => false,
        Mates::Named(naming) => link(records, |first, second| {
            naming.links(first.header.of(text), second.header.of(text))
        }),
        Mates::Alternate => link(records, |_, _| true),
    };
    match records.last_mut().filter(|_| is_last_alone) {
        Some(last) if *is_last => last.is_first_mate = mates == Mates::Alternate,
        Some(last) => {
            end = last.whole.start as usize;
            records.pop();
        }
        None => {}
    }
    Ok(end)
}

/// Marks the first mates. Returns whether the last record is in no pair.
fn link(records: &mut [Record], are_mates: impl Fn(&Record, &Record) -> bool) -> bool {
    let mut next = 0;
    while let [first, second, ..] = &mut records[next..] {
        first.is_first_mate = are_mates(first, second);
        next += 1 + usize::from(first.is_first_mate);
    }
    next < records.len()
}
