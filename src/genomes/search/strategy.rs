//! The ways to find the pairs that could be hits.

/// How pairs are found. All give the same hits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Strategy {
    /// Whichever is expected to be fastest
    #[default]
    Auto,
    /// Compare every pair, by bit planes
    Scan,
    /// Look each bucket up in an index that has a cell for every key
    Dense,
    /// Likewise, in an index that stores its keys, and is smaller for few references
    Sparse,
}
