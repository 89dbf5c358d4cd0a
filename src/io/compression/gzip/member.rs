//! What stands before and after a member's deflate stream (RFC 1952).

use std::io::{self, Write};

use crc32fast::Hasher;

const EXTRA: u8 = 4;
const NAME: u8 = 8;
const COMMENT: u8 = 16;
/// A checksum of the header, which hardly any program writes, and the reserved bits.
const UNUSUAL: u8 = 0b1110_0010;

pub struct Header {
    pub bytes: usize,
    pub time_stamp: u32,
    /// In BGZF, the length of the whole member.
    pub block_bytes: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Trailer {
    pub crc: u32,
    /// Modulo 2³².
    pub text_len: u32,
}

impl Header {
    /// Returns nothing if it is cut short, wrong or unusual.
    pub fn of(member: &[u8]) -> Option<Self> {
        let &[0x1f, 0x8b, 8, flags, ..] = member else { return None };
        let number_at =
            |at: usize| Some(usize::from(u16::from_le_bytes(*member.get(at..)?.first_chunk()?)));
        let (mut bytes, mut block_bytes) = (10, None);
        if flags & EXTRA != 0 {
            bytes = 12 + number_at(10)?;
            if member.get(12..14)? == b"BC" {
                block_bytes = Some(number_at(16)? + 1);
            }
        }
        for _text in [NAME, COMMENT].into_iter().filter(|text| flags & text != 0) {
            bytes += memchr::memchr(0, member.get(bytes..)?)? + 1;
        }
        let time_stamp = u32::from_le_bytes(*member.get(4..)?.first_chunk()?);
        let header = Self { bytes, time_stamp, block_bytes };
        (flags & UNUSUAL == 0 && bytes <= member.len()).then_some(header)
    }
}

impl Trailer {
    pub fn new(bytes: [u8; 8]) -> Self {
        let [crc, text_len] = bytemuck::cast(bytes);
        Self { crc, text_len }
    }
}

/// The CRC and the length of some text within a member.
#[derive(Clone, Default)]
pub struct Checksum {
    crc: Hasher,
    pub text_len: u64,
    /// The member's trailer, if the member ends with this text.
    pub trailer: Option<Trailer>,
}

impl Checksum {
    /// Of text that something else has summed.
    pub fn new(crc: u32, text_len: u32, trailer: Option<Trailer>) -> Self {
        let text_len = text_len.into();
        Self { crc: Hasher::new_with_initial_len(crc, text_len), text_len, trailer }
    }

    pub fn add(&mut self, text: &[u8]) {
        self.crc.update(text);
        self.text_len += text.len() as u64;
    }

    /// Appends `next`. If that ends the member, this checks its trailer and starts afresh.
    pub fn followed_by(mut self, next: &Self) -> Option<Self> {
        self.crc.combine(&next.crc);
        self.text_len += next.text_len;
        match next.trailer {
            None => Some(self),
            Some(trailer) => (trailer == self.due_trailer()).then(Self::default),
        }
    }

    pub fn due_trailer(&self) -> Trailer {
        Trailer { crc: self.crc.clone().finalize(), text_len: self.text_len as u32 }
    }
}

impl Write for Checksum {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        self.add(text);
        Ok(text.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
