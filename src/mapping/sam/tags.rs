//! The tags that a read brings from SAM or BAM, as far as they stay true.

use anyhow::Result;
use noodles_sam::alignment::record::Flags;
use noodles_sam::alignment::record_buf::Data;
use noodles_sam::alignment::record_buf::data::field::Value;

use crate::io::records::reads::Read;

/// These describe the former alignment of the read or of its mate, or name a program in the former header.
const OUTDATED: [&[u8; 2]; 30] = [
    b"AM", b"AS", b"BQ", b"CC", b"CG", b"CM", b"CP", b"E2", b"H0", b"H1", b"H2", b"HI", b"IH",
    b"MC", b"MD", b"MQ", b"NH", b"NM", b"PG", b"PQ", b"PT", b"Q2", b"R2", b"SA", b"SM", b"TS",
    b"U2", b"UQ", b"XA", b"XS",
];
/// These have a letter for each base, in the order in which the record has its bases.
const PER_BASE: [&[u8; 2]; 3] = [b"OQ", b"BD", b"BI"];

/// Those of `read`, whose record had the `former` flags and now has these `flags`.
pub fn still_true(read: &Read, former: Flags, flags: Flags, keeps_group: bool) -> Result<Data> {
    let mut data = Data::default();
    for (tag, mut value) in read.tags()? {
        let letters: &[u8; 2] = tag.as_ref();
        // The specification leaves these to each program. In an aligned record they are the aligner's.
        let is_local = letters[0] >= b'X' || letters[1].is_ascii_lowercase();
        let is_outdated = OUTDATED.contains(&letters) || (is_local && !former.is_unmapped());
        if is_outdated || (letters == b"RG" && !keeps_group) {
            continue;
        }
        if let Value::String(text) = &mut value
            && PER_BASE.contains(&letters)
            && (former ^ flags).is_reverse_complemented()
        {
            text.reverse();
        }
        data.insert(tag, value);
    }
    Ok(data)
}
