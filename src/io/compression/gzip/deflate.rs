//! The numbers of the deflate format (RFC 1951), for both reading and writing it.

/// How far back a match can reach.
pub const WINDOW: usize = 32 << 10;
pub const END_OF_BLOCK: u16 = 256;
/// The symbols of the first code, with the end of the block, and those of the second.
pub const LITERALS_AND_LENGTHS: usize = 286;
pub const DISTANCES: usize = 30;
/// The order in which a header describes the code of its own lengths.
pub const ORDER: [usize; 19] = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];
