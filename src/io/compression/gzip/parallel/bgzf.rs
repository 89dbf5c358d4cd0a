//! Pieces of BGZF, whose blocks say where the next starts and need nothing before them.

use std::fs::File;
use std::mem;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use parking_lot::Mutex;
use sirocco::Format;
use sirocco::inflate::Decoder;

use super::block::{Block, MAX_BYTES};
use super::piece::{Handoff, Part, Piece, Plan, Start};
use crate::io::compression::gzip::ending::Ending;
use crate::io::compression::gzip::midstream::Stop;

struct Inflating {
    file: Arc<File>,
    plan: Plan,
    piece: Piece,
    /// The piece's bytes, and enough more for its last block. The buffer goes back to `spares`.
    stored: Vec<u8>,
    spares: Arc<Mutex<Vec<Vec<u8>>>>,
}

/// What inflates each piece of `file`.
pub fn inflater(file: &Arc<File>, plan: Plan) -> impl Fn(Piece, Handoff) + use<> {
    let (file, spares) = (Arc::clone(file), Arc::new(Mutex::new(Vec::<Vec<u8>>::new())));
    move |piece, start| {
        let end = plan.file_bytes.min(piece.bytes.end + MAX_BYTES as u64);
        let mut stored = spares.lock().pop().unwrap_or_default();
        stored.resize((end - piece.bytes.start) as usize, 0);
        if file.read_exact_at(&mut stored, piece.bytes.start).is_ok() {
            let (file, spares) = (Arc::clone(&file), Arc::clone(&spares));
            let inflating = Inflating { file, plan, piece, stored, spares };
            start.then(move |start| _ = inflating.begin(start.bit / 8));
        }
    }
}

impl Inflating {
    fn block_at(&self, byte: u64) -> Option<Block<'_>> {
        Block::starting(&self.stored[(byte - self.piece.bytes.start) as usize..])
    }

    fn begin(self, first_byte: u64) -> Option<()> {
        let mut end_byte = first_byte;
        while end_byte < self.piece.bytes.end {
            end_byte += self.block_at(end_byte)?.stored.len() as u64;
        }
        self.piece.to_next.give(Start { bit: 8 * end_byte, window: Vec::new() });
        self.send(first_byte)
    }

    /// Sends the text of the blocks from `end_byte` on, as far as it fits in a part.
    fn send(mut self, mut end_byte: u64) -> Option<()> {
        let mut decoder = Box::new(Decoder::new(Format::Gzip));
        let (mut text, mut stop) = (mem::take(&mut self.piece.spare), Stop::Goal);
        text.clear();
        while end_byte < self.piece.bytes.end {
            if text.len() >= self.plan.max_text_bytes() {
                stop = Stop::Full;
                break;
            }
            let block = self.block_at(end_byte)?;
            block.inflate(&mut decoder, &mut text)?;
            end_byte += block.stored.len() as u64;
            let is_sound = |ending: Ending| ending.allows(block.time_stamp, block.text_len);
            if end_byte == self.plan.file_bytes
                && ending(&self.file, self.plan).is_some_and(is_sound)
            {
                stop = Stop::EndOfFile;
            }
        }
        let mut part = Part { text, checksums: Vec::new(), stop, end_byte, rest: None };
        let to_reader = self.piece.to_reader.clone();
        match stop {
            Stop::Full => part.rest = Some(Box::new(move || _ = self.send(end_byte))),
            _ => self.spares.lock().push(self.stored),
        }
        to_reader.send(part).ok()
    }
}

fn ending(file: &File, plan: Plan) -> Option<Ending> {
    let mut stored = vec![0; MAX_BYTES.min(plan.file_bytes as usize)];
    file.read_exact_at(&mut stored, 0).ok()?;
    Some(Ending::of(&stored))
}
