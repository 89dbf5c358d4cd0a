// Both strands of a genome as bit planes, as in src/sequence/planes.rs. A word is the low and the
// high bits of 32 codes.
#pragma once

#include "../engine/common.cuh"

// Zeros after the last base, so that a warp can read its words from anywhere.
constexpr u32 SPARE_WORDS = 36;

// The words of one strand with so many bases.
__device__ inline u32 strand_words(u32 bases) { return (bases + 31) / 32 + SPARE_WORDS; }

__device__ inline u32 low_bits(u32 count) { return __funnelshift_lc(~0u, 0, count); }

__device__ inline uint2 funnel(uint2 word, uint2 next, u32 shift) {
    return {__funnelshift_r(word.x, next.x, shift), __funnelshift_r(word.y, next.y, shift)};
}

// The 32 bases from `place` on.
__device__ inline uint2 word_at(const uint2* strand, u32 place) {
    return funnel(__ldg(strand + place / 32), __ldg(strand + place / 32 + 1), place);
}

// A bit for each base in which two words differ.
__device__ inline u32 mismatches(uint2 a, uint2 b) { return (a.x ^ b.x) | (a.y ^ b.y); }

__device__ inline u32 even_bits(u64 x) {
    x &= 0x5555555555555555;
    x = (x | x >> 1) & 0x3333333333333333;
    x = (x | x >> 2) & 0x0f0f0f0f0f0f0f0f;
    x = (x | x >> 4) & 0x00ff00ff00ff00ff;
    x = (x | x >> 8) & 0x0000ffff0000ffff;
    return x | x >> 16;
}

// A word of either strand of the genome with these two-bit codes.
__device__ inline uint2 plane_word(const u64* codes, u32 bases, u32 word, bool is_reverse) {
    if (32 * word >= bases) return {0, 0};
    const u32 count = min(bases - 32 * word, 32u);
    const u32 first = is_reverse ? bases - 32 * word - count : 32 * word, shift = 2 * (first % 32);
    u64 own = codes[first / 32] >> shift;
    if (first % 32 + count > 32) own |= codes[first / 32 + 1] << (64 - shift);
    const u32 low = even_bits(own), high = even_bits(own >> 1);
    if (is_reverse) return {__brev(low) >> (32 - count), __brev(~high) >> (32 - count)};
    return {low & low_bits(count), high & low_bits(count)};
}
