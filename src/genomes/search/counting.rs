//! Comparing two rows of registers, bucket by bucket.

use super::Counts;

#[inline(always)]
pub(super) fn count(query: &[u16], reference: &[u16]) -> Counts {
    let (mut lower, mut higher, mut both_empty) = (0, 0, 0);
    // Sums as narrow as the registers fill the vectors best, and cannot overflow in a chunk.
    for (query, reference) in query.chunks(1 << 15).zip(reference.chunks(1 << 15)) {
        let mut sums = [0u16; 3];
        for (&a, &b) in query.iter().zip(reference) {
            sums[0] += u16::from(a < b);
            sums[1] += u16::from(a > b);
            sums[2] += u16::from(a | b == 0);
        }
        lower += u32::from(sums[0]);
        higher += u32::from(sums[1]);
        both_empty += u32::from(sums[2]);
    }
    Counts { lower, equal: query.len() as u32 - lower - higher - both_empty, higher, both_empty }
}
