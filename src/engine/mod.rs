//! Threads, GPUs, instruction sets and memory. Nothing here knows any biology.

pub mod gpu;
pub mod os;
pub mod pages;
pub mod pipeline;
pub mod simd;
pub mod spill;
pub mod stash;
pub mod threads;
