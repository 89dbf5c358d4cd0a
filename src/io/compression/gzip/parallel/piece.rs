//! What passes between the reader and its threads. A thread gives up by dropping its piece.

use std::io::{self, Write};
use std::ops::Range;

use crc32fast::Hasher;
use crossbeam_channel::{Receiver, Sender};

use crate::io::compression::gzip::Trailer;
use crate::io::compression::gzip::midstream::Stop;

/// The blocks that start within some bytes of the file.
pub struct Piece {
    pub bytes: Range<u64>,
    pub start: Receiver<Start>,
    pub to_next: Sender<Start>,
    pub to_reader: Sender<Part>,
    /// For its text.
    pub spare: Vec<u8>,
}

/// Where a piece's first block starts, and the text before it. BGZF needs none.
pub struct Start {
    pub bit: u64,
    pub window: Vec<u8>,
}

/// Some of a piece's text, and usually all.
pub struct Part {
    pub text: Vec<u8>,
    /// Those that are left to the reader, since a member can reach over many parts.
    pub checksums: Vec<Checksum>,
    pub stop: Stop,
    pub end_byte: u64,
}

/// Of some text within a member.
#[derive(Clone, Default)]
pub struct Checksum {
    crc: Hasher,
    pub text_len: u64,
    /// If the member ends with it.
    pub trailer: Option<Trailer>,
}

impl Checksum {
    pub fn add(&mut self, text: &[u8]) {
        self.crc.update(text);
        self.text_len += text.len() as u64;
    }

    /// That of the member which is open after `next`. Fails if one ends that is not as its trailer says.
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
