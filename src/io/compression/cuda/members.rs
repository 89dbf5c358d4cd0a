//! Finds the members of a gzip file (RFC 1952) without inflating them.

use bytemuck::{Pod, Zeroable};
use cudarc::driver::{DeviceRepr, ValidAsZeroBits};

use crate::io::compression::gzip::{Header, Trailer};

/// `Member` in `kernels/io/inflate.cu`.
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
        let Header { bytes: header_bytes, block_bytes, .. } = Header::of(&file[start..])?;
        let end = block_bytes.map_or(file.len(), |bytes| start + bytes);
        let (stream, trailer) = file.get(start + header_bytes..end)?.split_last_chunk()?;
        let Trailer { crc, text_len } = Trailer::new(*trailer);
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
