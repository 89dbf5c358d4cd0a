//! Sex-linked RAD-seq markers: their tables, their tests, their components and their places.

pub mod assoc;
mod eigen;
pub mod markers;
pub mod pca;
pub mod placing;
