//! The one set of threads that computes.
//!
//! An engine owns a [`Pool`], and all computing is a task on it: the pipeline's batches, reading
//! [`Ahead`], pieces of gzip and of BGZF, and rayon's loops. Any other thread only writes, or sleeps
//! on a pipe, a signal or a GPU. The exception is zstd, which compresses on threads of its own.
//!
//! Code finds the pool through its thread, as it does with rayon. That holds for the pool's own
//! threads, for a run's writer and for its GPU threads. Elsewhere, rayon's global pool stands in.
//!
//! A pool may have a single thread, so a task must not sleep until another task has started. It uses
//! [`wait`] or [`Ahead`], which do that work themselves if no other thread is free.

mod ahead;
mod pool;
mod sleepers;
#[cfg(test)]
mod tests;

pub use ahead::Ahead;
pub use pool::{Pool, Priority, count, install, wait};
pub use sleepers::side_by_side;
