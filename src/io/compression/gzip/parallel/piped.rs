//! BGZF from a pipe, inflated on many threads.
//!
//! A pipe cannot be read again, so a piece's stored bytes are kept until its text has come back.
//! [`GzipReader`] gets the last block, or all from the first odd piece on, and so words every error.

use std::collections::VecDeque;
use std::io::{self, BufRead, Cursor, Read};
use std::sync::Arc;
use std::{iter, mem};

use crossbeam_channel::{Receiver, bounded};
use sirocco::Format;
use sirocco::inflate::Decoder;

use super::block::{Block, MAX_BYTES};
use crate::engine::threads::{self, Pool, Priority};
use crate::io::compression::gzip::ending::Ending;
use crate::io::compression::gzip::{GzipReader, Header};

const PIECE_BYTES: usize = 4 * MAX_BYTES;
/// Bounds the memory where the text is very repetitive.
const MAX_TEXT_BYTES: usize = 2 << 20;
/// More threads than this would only wait for the pipe.
const MAX_PIECES: usize = 16;

pub struct PipedReader {
    pipe: Box<dyn BufRead + Send>,
    /// What has been read and is in no piece. It starts with a member.
    undealt: Vec<u8>,
    can_deal: bool,
    /// Known once a piece has been dealt.
    ending: Option<Ending>,
    pieces: VecDeque<Piece>,
    max_pieces: usize,
    text: Cursor<Vec<u8>>,
    pub(super) rest: Option<GzipReader<'static>>,
}

struct Piece {
    stored: Arc<[u8]>,
    text: Receiver<Vec<u8>>,
}

impl PipedReader {
    /// Whether it is faster than [`GzipReader`], for a pipe that starts with `head`.
    pub fn is_worthwhile(head: &[u8], threads: usize) -> bool {
        threads > 1 && Header::of(head).is_some_and(|header| header.block_bytes.is_some())
    }

    pub fn new(pipe: impl BufRead + Send + 'static, threads: usize) -> Self {
        Self {
            pipe: Box::new(pipe),
            undealt: Vec::new(),
            can_deal: true,
            ending: None,
            pieces: VecDeque::new(),
            max_pieces: MAX_PIECES.min(2 * threads),
            text: Cursor::default(),
            rest: None,
        }
    }

    /// Moves on to the text of the next piece or, if there is none, to the plain reader.
    fn advance(&mut self) -> io::Result<()> {
        while self.can_deal && self.pieces.len() < self.max_pieces {
            let wanted = PIECE_BYTES - self.undealt.len();
            self.pipe.by_ref().take(wanted as u64).read_to_end(&mut self.undealt)?;
            self.can_deal = self.deal().is_some();
        }
        if let Some(text) = self.pieces.front().and_then(|piece| threads::wait(&piece.text)) {
            self.pieces.pop_front();
            self.text = Cursor::new(text);
            return Ok(());
        }
        let mut stored = Vec::new();
        self.pieces.drain(..).for_each(|piece| stored.extend(&*piece.stored));
        stored.append(&mut self.undealt);
        let pipe = mem::replace(&mut self.pipe, Box::new(io::empty()));
        self.rest = Some(GzipReader::resuming(Cursor::new(stored).chain(pipe), self.ending));
        Ok(())
    }

    /// Makes a piece of the blocks that are followed by another member, if there are any.
    fn deal(&mut self) -> Option<()> {
        let (mut end, mut text_len) = (0, 0);
        for block in blocks(&self.undealt) {
            let next = end + block.stored.len();
            if text_len >= MAX_TEXT_BYTES || Header::of(&self.undealt[next..]).is_none() {
                break;
            }
            self.ending.get_or_insert_with(|| Ending::of(block.stored));
            (end, text_len) = (next, text_len + block.text_len);
        }
        if end == 0 {
            return None;
        }
        let (stored, (sender, text)) = (Arc::<[u8]>::from(&self.undealt[..end]), bounded(1));
        self.undealt.drain(..end);
        self.pieces.push_back(Piece { stored: Arc::clone(&stored), text });
        let mut text = mem::take(&mut self.text).into_inner();
        Pool::current().spawn(Priority::Piece, move || {
            let mut decoder = Box::new(Decoder::new(Format::Gzip));
            text.clear();
            text.reserve(text_len);
            if blocks(&stored).all(|block| block.inflate(&mut decoder, &mut text).is_some()) {
                drop(sender.send(text));
            }
        });
        Some(())
    }
}

impl Read for PipedReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.text.fill_buf()?.is_empty() {
            match &mut self.rest {
                Some(reader) => return reader.read(buffer),
                None => self.advance()?,
            }
        }
        self.text.read(buffer)
    }
}

/// The whole blocks with which `stored` starts.
fn blocks(mut stored: &[u8]) -> impl Iterator<Item = Block<'_>> {
    iter::from_fn(move || {
        Block::starting(stored).inspect(|block| stored = &stored[block.stored.len()..])
    })
}
