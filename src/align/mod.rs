//! Placing reads and markers on a genome.
