//! Inflating gzip, on the host and on the GPU.

pub mod cuda;
pub mod gzip;
