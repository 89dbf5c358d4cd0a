// Packs letters on a warp, as src/sequence/pack.rs does.
#pragma once

#include "../io/records.cuh"

// The 32 letters from `first` on, one in each lane. Those past the end are breaks.
struct Word {
    u32 letter, breaks;

    __device__ Word(Line letters, u32 first) {
        const u32 at = first + threadIdx.x % WARP;
        letter = at < letters.len ? letters.bytes[at] % 32 : 0;
        constexpr u32 BASES = 1 << 'A' % 32 | 1 << 'C' % 32 | 1 << 'G' % 32 | 3 << 'T' % 32;
        breaks = __ballot_sync(ALL_LANES, !(BASES >> letter & 1));
    }

    // A lane supplies one bit of each half.
    __device__ u64 codes() const {
        const u32 lane = threadIdx.x % WARP;
        const auto half = [=](u32 first) {
            const u32 own = __shfl_sync(ALL_LANES, letter, first + lane / 2);
            return __ballot_sync(ALL_LANES, own >> (1 + lane % 2) & 1);
        };
        const u32 low = half(0), high = half(WARP / 2);
        return u64(high) << 32 | low;
    }
};
