//! What passes between the reader and the pieces of a file.
//!
//! A piece is a task that never waits: what it cannot do yet, it leaves as a closure for whoever
//! supplies what is missing. It gives up by dropping its sender.

use std::mem;
use std::ops::Range;
use std::sync::Arc;

use crossbeam_channel::Sender;
use parking_lot::Mutex;

use crate::engine::simd::Simd;
use crate::engine::threads::{Pool, Priority};
use crate::io::compression::gzip::Checksum;
use crate::io::compression::gzip::midstream::Stop;

#[derive(Clone, Copy)]
pub struct Plan {
    pub file_bytes: u64,
    pub threads: usize,
    /// What a piece should hold.
    pub text_bytes: usize,
    pub simd: Simd,
}

impl Plan {
    /// A piece with more is handed over in parts, and holds up those after it.
    pub fn max_text_bytes(self) -> usize {
        4 * self.text_bytes
    }
}

/// The blocks that start within some bytes of the file.
pub struct Piece {
    pub bytes: Range<u64>,
    pub to_next: Handoff,
    pub to_reader: Sender<Part>,
    /// A used buffer for its text.
    pub spare: Vec<u8>,
}

/// Carries a [`Start`] from one piece to the next, whichever of them gets there first.
#[derive(Clone, Default)]
pub struct Handoff(Arc<Mutex<Slot>>);

#[derive(Default)]
enum Slot {
    #[default]
    Empty,
    Start(Start),
    Waiting(Box<dyn FnOnce(Start) + Send>),
}

impl Handoff {
    pub fn give(&self, start: Start) {
        let mut slot = self.0.lock();
        match mem::take(&mut *slot) {
            Slot::Waiting(rest) => Pool::current().spawn(Priority::Piece, || rest(start)),
            _ => *slot = Slot::Start(start),
        }
    }

    /// Calls `rest` at once if the start is known, and otherwise as a new task when it is.
    pub fn then(self, rest: impl FnOnce(Start) + Send + 'static) {
        let mut slot = self.0.lock();
        match mem::take(&mut *slot) {
            Slot::Start(start) => {
                drop(slot);
                rest(start)
            }
            _ => *slot = Slot::Waiting(Box::new(rest)),
        }
    }
}

/// Where a piece's first block starts, and the text before it. BGZF needs none.
pub struct Start {
    pub bit: u64,
    pub window: Vec<u8>,
}

/// Some of a piece's text, and usually all.
pub struct Part {
    pub text: Vec<u8>,
    /// The reader combines and checks these, since a member can reach over many parts.
    pub checksums: Vec<Checksum>,
    pub stop: Stop,
    pub end_byte: u64,
    /// After [`Stop::Full`], the task that sends the next part. The reader starts it, which bounds
    /// the memory.
    pub rest: Option<Box<dyn FnOnce() + Send>>,
}
