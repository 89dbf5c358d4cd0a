//! Finds whole BAM records.

use super::chunk::{Found, Record, Span};
use crate::io::records::bam::{FIXED_BYTES, Layout};

/// The record at `start`. It is marked as a first mate if it has any mate.
pub fn record_at(text: &[u8], start: usize, spelled: &mut Vec<u8>) -> Found {
    let Some(fixed) = text.get(start..start + FIXED_BYTES) else { return Found::Incomplete };
    let Some(layout) = Layout::of(fixed) else { return Found::Fault };
    let Some(record) = text.get(start..start + layout.bytes) else { return Found::Incomplete };
    if layout.is_repeat() {
        return Found::Repeat(start + layout.bytes);
    }
    Found::Record(Record {
        whole: (start..start + layout.bytes).into(),
        header: (start + layout.name.start..start + layout.name.end).into(),
        letters: Span::spell(spelled, (0..layout.bases()).map(|base| layout.letter(record, base))),
        qualities: Span::spell(spelled, layout.qualities(record)),
        is_spelled: true,
        is_first_mate: layout.has_mate(),
    })
}

pub fn mask(record: &mut [u8], is_masked: impl Fn(usize) -> bool) {
    let layout = Layout::of(record).expect("the record was found");
    (0..layout.bases()).filter(|&base| is_masked(base)).for_each(|base| layout.mask(record, base));
}
