//! Finds the members of a gzip file (RFC 1952) without inflating them.

use bytemuck::{Pod, Zeroable};
use cudarc::driver::{DeviceRepr, ValidAsZeroBits};

const EXTRA: u8 = 4;
const NAME: u8 = 8;
const COMMENT: u8 = 16;
/// A checksum of the header, which hardly any program writes, and the reserved bits.
const UNUSUAL: u8 = 0b1110_0010;
const TRAILER_BYTES: usize = 8;

/// `Member` in `kernels/inflate.cu`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Member {
    pub first_byte: u32,
    pub end_byte: u32,
    pub text_start: u32,
    pub text_len: u32,
    crc: u32,
}

// SAFETY: plain integers, in the kernel's order.
unsafe impl DeviceRepr for Member {}
// SAFETY: as above.
unsafe impl ValidAsZeroBits for Member {}

/// The blocks of BGZF, or else the one member that most other files are. Inflating shows if that
/// was wrong. Their text is not placed yet.
pub fn members(file: &[u8]) -> Option<Vec<Member>> {
    let (mut members, mut start) = (Vec::new(), 0);
    loop {
        let (header_bytes, block_bytes) = header(&file[start..])?;
        let end = block_bytes.map_or(file.len(), |bytes| start + bytes);
        let (stream, trailer) =
            file.get(start + header_bytes..end)?.split_last_chunk::<TRAILER_BYTES>()?;
        let [crc, text_len] = bytemuck::cast(*trailer);
        let first_byte = (start + header_bytes) as u32;
        members.push(Member {
            first_byte,
            end_byte: first_byte + stream.len() as u32,
            text_start: 0,
            text_len,
            crc,
        });
        if end == file.len() {
            let lacks_end_marker = block_bytes.is_some() && text_len > 0;
            return (!lacks_end_marker).then_some(members);
        }
        start = end;
    }
}

/// The length of a member's header and, in BGZF, that of the member.
fn header(member: &[u8]) -> Option<(usize, Option<usize>)> {
    let &[0x1f, 0x8b, 8, flags, ..] = member else { return None };
    let number_at =
        |at: usize| Some(usize::from(u16::from_le_bytes(*member.get(at..)?.first_chunk()?)));
    let (mut end, mut block_bytes) = (10, None);
    if flags & EXTRA != 0 {
        end = 12 + number_at(10)?;
        if member.get(12..14)? == b"BC" {
            block_bytes = Some(number_at(16)? + 1);
        }
    }
    for _text in [NAME, COMMENT].into_iter().filter(|text| flags & text != 0) {
        end += memchr::memchr(0, member.get(end..)?)? + 1;
    }
    (flags & UNUSUAL == 0).then_some((end, block_bytes))
}
