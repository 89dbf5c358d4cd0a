//! An input in large blocks, read as they are needed or by a thread that keeps ahead.

use std::io;
use std::mem;
use std::thread;

use crossbeam_channel::{Receiver, Sender, bounded};

use crate::io::Input;

/// Left free before a block, for the start of the record that the block before has cut.
pub const HEADROOM: usize = 16 << 10;
const BLOCKS_AHEAD: usize = 3;

pub enum Blocks {
    OnDemand(Input),
    /// Takes buffers with the size that is wanted of each, and gives them back filled.
    Ahead(Sender<(Vec<u8>, usize)>, Receiver<(Vec<u8>, io::Result<Block>)>),
}

/// What a buffer has been filled with, from [`HEADROOM`] on. It has at least one byte to spare.
pub struct Block {
    pub end: usize,
    /// The bytes that were taken from the file for it.
    pub stored_bytes: u64,
    pub is_last: bool,
}

impl Blocks {
    /// From now on, reading and inflating overlap whatever is done with the blocks.
    pub fn ahead(self, bytes: usize) -> io::Result<Self> {
        let Self::OnDemand(mut input) = self else { return Ok(self) };
        let ((to_fill, empty), (filled, to_take)) = (bounded(BLOCKS_AHEAD), bounded(BLOCKS_AHEAD));
        (0..BLOCKS_AHEAD).for_each(|_| drop(to_fill.send((Vec::new(), bytes))));
        thread::Builder::new().name("reader".into()).spawn(move || {
            for (mut buffer, bytes) in empty {
                let block = read(&mut input, &mut buffer, bytes);
                let has_more = block.as_ref().is_ok_and(|block| !block.is_last);
                if filled.send((buffer, block)).is_err() || !has_more {
                    break;
                }
            }
        })?;
        Ok(Self::Ahead(to_fill, to_take))
    }

    /// Puts the next block into `buffer`. Its size is `bytes`, or what was asked for lately.
    pub fn next(&mut self, buffer: &mut Vec<u8>, bytes: usize) -> io::Result<Block> {
        match self {
            Self::OnDemand(input) => read(input, buffer, bytes),
            Self::Ahead(to_fill, to_take) => {
                let (filled, block) = to_take.recv().map_err(io::Error::other)?;
                // After the last block, the thread has ended and takes nothing.
                drop(to_fill.send((mem::replace(buffer, filled), bytes)));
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
