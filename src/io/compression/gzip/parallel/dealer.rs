//! Deals a file out to the pool in pieces, and takes their text back in order.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Cursor;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crossbeam_channel::{Receiver, bounded};

use super::piece::{Handoff, Part, Piece, Plan, Start};
use super::{bgzf, stream};
use crate::engine::threads::{self, Pool, Priority};
use crate::io::compression::gzip::deflate::WINDOW;
use crate::io::compression::gzip::midstream::Stop;
use crate::io::compression::gzip::{Checksum, Header};

pub struct Dealer {
    plan: Plan,
    inflate: Arc<dyn Fn(Piece, Handoff) + Send + Sync>,
    /// Where the parts of each piece in flight will come from, in order.
    pieces: VecDeque<Receiver<Part>>,
    next_start: Handoff,
    dealt_bytes: u64,
    /// Follows how well the file is compressed.
    piece_bytes: u64,
    text: Cursor<Vec<u8>>,
    /// Why that text ends, and at which byte of the file.
    stop: Stop,
    end_byte: u64,
    /// The checksum of the text since the last trailer.
    pub unchecked: Checksum,
    stored_bytes: Arc<AtomicU64>,
}

impl Dealer {
    pub fn start(
        file: &Arc<File>,
        header: &Header,
        plan: Plan,
        stored_bytes: &Arc<AtomicU64>,
    ) -> Self {
        let is_bgzf = header.block_bytes.is_some();
        let inflate: Arc<dyn Fn(_, _) + Send + Sync> = match is_bgzf {
            true => Arc::new(bgzf::inflater(file, plan)),
            false => Arc::new(stream::inflater(file, plan)),
        };
        let (first_byte, next_start) =
            (if is_bgzf { 0 } else { header.bytes as u64 }, Handoff::default());
        next_start.give(Start { bit: 8 * first_byte, window: vec![0; WINDOW] });
        let mut dealer = Self {
            plan,
            inflate,
            pieces: VecDeque::new(),
            next_start,
            dealt_bytes: first_byte,
            piece_bytes: plan.text_bytes as u64 / 16,
            text: Cursor::default(),
            stop: Stop::Full,
            end_byte: 0,
            unchecked: Checksum::default(),
            stored_bytes: Arc::clone(stored_bytes),
        };
        (0..plan.threads * 3 / 2).for_each(|_| dealer.deal());
        dealer
    }

    /// Text that is yet to be read, unless the file has ended. Returns nothing if a piece gave up.
    pub fn text(&mut self) -> Option<&mut Cursor<Vec<u8>>> {
        while self.text.position() == self.text.get_ref().len() as u64 {
            match self.stop {
                Stop::EndOfFile => break,
                Stop::Full => {}
                Stop::Goal => {
                    self.pieces.pop_front()?;
                    self.deal();
                }
            }
            // Whatever fails from here on leaves no piece, so that no later call can skip one.
            let (pieces, unchecked) = (mem::take(&mut self.pieces), self.unchecked.clone());
            let Part { text, checksums, stop, end_byte, rest } = threads::wait(pieces.front()?)?;
            self.unchecked = checksums.iter().try_fold(unchecked, Checksum::followed_by)?;
            self.pieces = pieces;
            rest.into_iter().for_each(|rest| Pool::current().spawn(Priority::Piece, rest));
            let (stored, due) = (end_byte - self.end_byte, self.plan.text_bytes as u64);
            self.stored_bytes.fetch_add(stored, Relaxed);
            if let Some(bytes) = (due * stored).checked_div(text.len() as u64) {
                self.piece_bytes = bytes.clamp(due / 256, due / 2);
            }
            (self.text, self.stop, self.end_byte) = (Cursor::new(text), stop, end_byte);
        }
        Some(&mut self.text)
    }

    /// Deals the next piece, if there is one, with the buffer of the text that has been read.
    fn deal(&mut self) {
        let bytes = self.dealt_bytes..self.plan.file_bytes.min(self.dealt_bytes + self.piece_bytes);
        if bytes.is_empty() {
            return;
        }
        self.dealt_bytes = bytes.end;
        let (to_next, (to_reader, parts)) = (Handoff::default(), bounded(1));
        let start = mem::replace(&mut self.next_start, to_next.clone());
        let spare = mem::take(&mut self.text).into_inner();
        let (piece, inflate) =
            (Piece { bytes, to_next, to_reader, spare }, Arc::clone(&self.inflate));
        Pool::current().spawn(Priority::Piece, move || inflate(piece, start));
        self.pieces.push_back(parts);
    }
}
