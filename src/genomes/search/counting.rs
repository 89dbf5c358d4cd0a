//! Comparing two rows of registers, bucket by bucket.

use super::Counts;

#[inline(always)]
pub(super) fn count(query: &[u16], reference: &[u16]) -> Counts {
    let (mut not_higher, mut same, mut both_empty) = (0, 0, 0);
    // Sums as narrow as the registers fill the vectors best, and cannot overflow in a chunk.
    for (query, reference) in query.chunks(1 << 15).zip(reference.chunks(1 << 15)) {
        let mut sums = [0u16; 3];
        for (&a, &b) in query.iter().zip(reference) {
            // AVX2 has no unsigned "less than", so these two tests are the cheapest.
            sums[0] += u16::from(a <= b);
            sums[1] += u16::from(a == b);
            sums[2] += u16::from(a | b == 0);
        }
        not_higher += u32::from(sums[0]);
        same += u32::from(sums[1]);
        both_empty += u32::from(sums[2]);
    }
    let (lower, higher) = (not_higher - same, query.len() as u32 - not_higher);
    Counts { lower, equal: same - both_empty, higher, both_empty }
}
