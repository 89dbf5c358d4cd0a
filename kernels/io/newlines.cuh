// Finds line ends, 16 bytes at a time.
#pragma once

#include "../engine/common.cuh"

// A bit for each of the 16 bytes from `at` that is a line end in first..end. Their address has to
// be aligned, so `at` may be negative.
__device__ inline u32 newlines(const u8* text, i32 at, i32 first, i32 end) {
    if (at >= end || at + 16 <= first) return 0;
    const auto of = [](u32 word) {
        return (__vcmpeq4(word, 0x0a0a0a0a) & 0x01010101) * 0x01020408 >> 24;
    };
    const uint4 words = *reinterpret_cast<const uint4*>(text + at);
    const u32 all = of(words.x) | of(words.y) << 4 | of(words.z) << 8 | of(words.w) << 12;
    return all & ~0u << max(first - at, 0) & ~(~0u << min(end - at, 16));
}
