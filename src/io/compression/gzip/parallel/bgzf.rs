//! Pieces of BGZF, whose blocks say where the next starts and need nothing before them.

use std::fs::File;
use std::mem;
use std::os::unix::fs::FileExt;

use crossbeam_channel::Receiver;
use sirocco::Format;
use sirocco::inflate::Decoder;

use super::Plan;
use super::piece::{Part, Piece, Start};
use crate::io::compression::gzip::ending::Ending;
use crate::io::compression::gzip::midstream::Stop;
use crate::io::compression::gzip::{Header, Trailer};

/// Of a block, and of its text.
const MAX_BYTES: usize = 64 << 10;

struct Block<'a> {
    stored: &'a [u8],
    time_stamp: u32,
    text_len: usize,
}

pub fn inflate(file: &File, plan: Plan, pieces: Receiver<Piece>) {
    let (mut decoder, mut stored) = (Box::new(Decoder::new(Format::Gzip)), Vec::new());
    for piece in pieces {
        let end = plan.file_bytes.min(piece.bytes.end + MAX_BYTES as u64);
        stored.resize((end - piece.bytes.start) as usize, 0);
        if file.read_exact_at(&mut stored, piece.bytes.start).is_ok() {
            inflate_piece(file, &mut decoder, &stored, plan, piece);
        }
    }
}

fn inflate_piece(
    file: &File,
    decoder: &mut Decoder,
    stored: &[u8],
    plan: Plan,
    piece: Piece,
) -> Option<()> {
    let mut end_byte = piece.start.recv().ok()?.bit / 8;
    let (mut next_byte, mut blocks) = (end_byte, Vec::new());
    while next_byte < piece.bytes.end {
        let block = Block::starting(&stored[(next_byte - piece.bytes.start) as usize..])?;
        next_byte += block.stored.len() as u64;
        blocks.push(block);
    }
    let _ = piece.to_next.send(Start { bit: 8 * next_byte, window: Vec::new() });

    let mut text = piece.spare;
    let send = |text, stop, end_byte| {
        piece.to_reader.send(Part { text, checksums: Vec::new(), stop, end_byte }).ok()
    };
    text.clear();
    for block in &blocks {
        if text.len() >= plan.most_text_bytes() {
            send(mem::take(&mut text), Stop::Full, end_byte)?;
        }
        block.inflate(decoder, &mut text)?;
        end_byte += block.stored.len() as u64;
    }
    let may_end_with = |last: &Block| {
        ending(file, plan).is_some_and(|ending| ending.allows(last.time_stamp, last.text_len))
    };
    let is_whole = end_byte == plan.file_bytes && may_end_with(blocks.last()?);
    send(text, if is_whole { Stop::EndOfFile } else { Stop::Goal }, end_byte)
}

fn ending(file: &File, plan: Plan) -> Option<Ending> {
    let (mut stored, mut text) = (vec![0; MAX_BYTES.min(plan.file_bytes as usize)], Vec::new());
    file.read_exact_at(&mut stored, 0).ok()?;
    Block::starting(&stored)?.inflate(&mut Box::new(Decoder::new(Format::Gzip)), &mut text)?;
    Some(Ending::new(&text, text.len()))
}

impl<'a> Block<'a> {
    fn starting(bytes: &'a [u8]) -> Option<Self> {
        let Header { time_stamp, block_bytes, .. } = Header::of(bytes)?;
        let stored = bytes.get(..block_bytes?)?;
        let text_len = Trailer::new(*stored.last_chunk()?).text_len as usize;
        (text_len <= MAX_BYTES).then_some(Self { stored, time_stamp, text_len })
    }

    fn inflate(&self, decoder: &mut Decoder, text: &mut Vec<u8>) -> Option<()> {
        let start = text.len();
        text.resize(start + self.text_len, 0);
        decoder.reset();
        let progress = decoder.decompress(self.stored, &mut text[start..], true).ok()?;
        (progress.done && progress.consumed == self.stored.len()).then_some(())
    }
}
