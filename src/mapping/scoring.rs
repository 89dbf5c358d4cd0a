//! How an alignment is scored: with BWA-MEM's costs, in a band about a seed's diagonal.
//! `kernels/mapping/align_band.cuh` has the same numbers.
//!
//! A match is worth 1 *point*, a mismatch -4, an N of the read -1, and a gap of k bases -(6 + k).
//! Each end of the read that is not clipped earns 5. A gap has an aligned base on either side.

use super::MOST_BASES;
use super::codes::{UNKNOWN, VOID};

pub const HALF_BAND: usize = 15;
pub const BAND: usize = 2 * HALF_BAND + 1;
/// What a base loses against a match, if it is another base,
pub const MISMATCH_COST: u16 = 5;
/// an N of the read,
pub const UNKNOWN_COST: u16 = 2;
/// or off its contig. No read gains enough to cross the void between two.
pub const VOID_COST: u16 = 128;
pub const GAP_OPEN_COST: u16 = 6;
pub const END_POINTS: u16 = 5;
/// A read with fewer is unmapped. 30 bases with one mismatch have this many.
pub const MIN_SCORE: u16 = 35;
/// A seed's diagonal with no more differences is taken as it is, since a gap costs more.
pub const MAX_GAPLESS_EDITS: u32 = 1;

/// What an unrelated place can reach, and so the rival of a read that has no other.
pub const CHANCE_POINTS: i32 = 28;

/// The points that an alignment is lent while its band is filled. A band clips where points fall to 0,
/// so with more than any read can earn, a clipped alignment is left with nothing once they are repaid.
pub fn head_start(end_to_end: bool) -> u16 {
    if end_to_end { MOST_BASES as u16 } else { 0 }
}

/// What aligning two codes loses against a match.
pub fn cost(read: u8, genome: u8) -> u16 {
    match () {
        () if genome == VOID => VOID_COST,
        () if read & UNKNOWN != 0 => UNKNOWN_COST,
        () => MISMATCH_COST * u16::from(read != genome),
    }
}
