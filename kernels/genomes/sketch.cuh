// What the kernels that sift hashes share.
#pragma once

#include "../sequence/kmer.cuh"

constexpr u32 THREADS = 256;

// A bit for each window whose hash has a high half from `lowest` to `highest`. Few do, so they are
// only noted here, and the warp stays together.
__device__ inline u32 windows_in_band(const Windows& windows, u64 seed, u32 lowest, u32 highest) {
    u32 found = 0;
#pragma unroll
    for (u32 window = 0; window < 32; ++window) {
        const u32 high = hash_kmer(windows.canonical(window), seed) >> 32;
        if (high - lowest <= highest - lowest) found |= 1u << window;
    }
    return found;
}
