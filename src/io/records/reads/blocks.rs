//! An input in large blocks, read as they are needed or ahead of that.
//!
//! Where many threads or a GPU inflate an input, one thread cannot find its records as fast. So each
//! block's are then found by a task of its own, as far as they are FASTQ of four lines.

use std::{io, iter, mem};

use crossbeam_channel::{Receiver, Sender, bounded, unbounded};

use crate::engine::threads::{self, Ahead, Pool, Priority};
use crate::error::THREAD_PANICKED;
use crate::io::Input;
use crate::io::records::fastx::likely_records;
use crate::io::records::record::Record;

/// Left free before a block, for the start of the record that the block before has cut.
pub const HEADROOM: usize = 16 << 10;
const BLOCKS_AHEAD: usize = 6;

type Filled = (Vec<u8>, io::Result<Block>);

pub enum Blocks {
    OnDemand(Input),
    /// Takes spare buffers with the size that is wanted of each, and tells where filled ones will arrive.
    Ahead(Sender<(Vec<u8>, usize)>, Ahead<Receiver<Filled>>),
}

/// What a buffer has been filled with, from [`HEADROOM`] on. It has at least one byte to spare.
pub struct Block {
    pub end: usize,
    /// The bytes that were taken from the file for it.
    pub stored_bytes: u64,
    pub is_last: bool,
    /// Any records that follow each other in it, if a record does start where the first does.
    pub likely_records: Vec<Record>,
}

impl Blocks {
    /// From now on, reading and inflating overlap whatever is done with the blocks, if there are
    /// enough threads.
    pub fn ahead(self, mut bytes: usize) -> Self {
        let Self::OnDemand(mut input) = self else { return self };
        // The pipes of two mates can put two threads to sleep, and one has to be left.
        if threads::count() < if input.is_file() { 2 } else { 3 } {
            return Self::OnDemand(input);
        }
        let ((recycle, spares), mut has_more) = (unbounded(), true);
        let blocks = iter::from_fn(move || {
            has_more.then(|| {
                let mut buffer;
                (buffer, bytes) = spares.try_recv().unwrap_or((Vec::new(), bytes));
                let block = read(&mut input, &mut buffer, bytes);
                has_more = block.as_ref().is_ok_and(|block| !block.is_last);
                pass_on(
                    (buffer, block),
                    input.is_inflated_in_parallel() && input.head().starts_with(b"@"),
                )
            })
        });
        Self::Ahead(recycle, Ahead::new(blocks, BLOCKS_AHEAD))
    }

    /// Puts the next block into `buffer`. Its size is `bytes`, or what was asked for lately.
    pub fn next(&mut self, buffer: &mut Vec<u8>, bytes: usize) -> io::Result<Block> {
        match self {
            Self::OnDemand(input) => read(input, buffer, bytes),
            Self::Ahead(recycle, blocks) => {
                // After the last block, nothing takes it.
                drop(recycle.send((mem::take(buffer), bytes)));
                let filled = blocks.next().and_then(|arrival| threads::wait(&arrival));
                let block;
                (*buffer, block) = filled.ok_or_else(|| io::Error::other(THREAD_PANICKED))?;
                block
            }
        }
    }
}

fn read(input: &mut Input, buffer: &mut Vec<u8>, bytes: usize) -> io::Result<Block> {
    buffer.resize(buffer.len().max(HEADROOM + bytes + 1), 0);
    let count = input.read_fully(&mut buffer[HEADROOM..HEADROOM + bytes])?;
    let (end, stored_bytes) = (HEADROOM + count, input.take_progress());
    Ok(Block { end, stored_bytes, is_last: count < bytes, likely_records: Vec::new() })
}

/// Returns where a block will arrive: at once, or after a task that `finds_records`.
fn pass_on((buffer, block): Filled, finds_records: bool) -> Receiver<Filled> {
    let (sender, arrival) = bounded(1);
    match block {
        Ok(block) if finds_records => Pool::current().spawn(Priority::Piece, move || {
            let likely_records = likely_records(&buffer[..block.end], HEADROOM);
            drop(sender.send((buffer, Ok(Block { likely_records, ..block }))));
        }),
        block => drop(sender.send((buffer, block))),
    }
    arrival
}
