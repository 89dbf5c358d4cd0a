//! An input in large blocks, read as they are needed or ahead of that.

use std::{io, iter, mem};

use crossbeam_channel::{Sender, unbounded};

use crate::engine::threads::{self, Ahead};
use crate::error::THREAD_PANICKED;
use crate::io::Input;

/// Left free before a block, for the start of the record that the block before has cut.
pub const HEADROOM: usize = 16 << 10;
const BLOCKS_AHEAD: usize = 4;

pub enum Blocks {
    OnDemand(Input),
    /// Takes spare buffers with the size that is wanted of each, and gives filled ones.
    Ahead(Sender<(Vec<u8>, usize)>, Ahead<(Vec<u8>, io::Result<Block>)>),
}

/// What a buffer has been filled with, from [`HEADROOM`] on. It has at least one byte to spare.
pub struct Block {
    pub end: usize,
    /// The bytes that were taken from the file for it.
    pub stored_bytes: u64,
    pub is_last: bool,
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
                (buffer, block)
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
                let block;
                (*buffer, block) =
                    blocks.next().ok_or_else(|| io::Error::other(THREAD_PANICKED))?;
                block
            }
        }
    }
}

fn read(input: &mut Input, buffer: &mut Vec<u8>, bytes: usize) -> io::Result<Block> {
    buffer.resize(buffer.len().max(HEADROOM + bytes + 1), 0);
    let count = input.read_fully(&mut buffer[HEADROOM..HEADROOM + bytes])?;
    Ok(Block { end: HEADROOM + count, stored_bytes: input.take_progress(), is_last: count < bytes })
}
