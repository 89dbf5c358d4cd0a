// Whether a k-mer is complex enough to count. src/reads/filter/complexity.rs explains this.
#pragma once

#include "../io/records.cuh"

constexpr u32 LONGEST_UNIT = 6;

struct Complexity {
    u32 steps[29];
    u32 max_repetition, longest_unit, max_pairs;
    u8 k;

    __device__ bool admits(u64 kmer) const {
        constexpr u32 REPEAT_SCORE = 16;
        if (longest_unit == 0) return true;
#pragma unroll 1
        for (u32 unit = 1; unit <= longest_unit; ++unit) {
            const u64 equal = zero_codes(kmer ^ kmer >> 2 * unit) & ~(~0ull << 2 * (k - unit));
            if (__popcll(equal) < REPEAT_SCORE) continue;
#pragma unroll 1
            for (u32 index = 0, score = 0; index < k - unit; ++index) {
                score = equal >> 2 * index & 1 ? score + 1 : max(score, 1u) - 1;
                if (score == REPEAT_SCORE) return false;
            }
        }
        const auto like = [=](u32 index) {
            return zero_codes(kmer ^ (kmer >> 2 * index & 3) * LOW_BITS);
        };
        u32 repetition = 0;
        u64 first = like(0), second = like(1);
#pragma unroll 1
        for (u32 index = 0; index + 2 < k; ++index) {
            const u64 third = like(index + 2);
            repetition += steps[__popcll(first & second >> 2 & third >> 4 & ~(~0ull << 2 * index))];
            first = second, second = third;
        }
        return repetition <= max_repetition;
    }

private:
    static constexpr u64 LOW_BITS = 0x5555555555555555;

    __device__ static u64 zero_codes(u64 codes) { return ~(codes | codes >> 1) & LOW_BITS; }
};

// Whether a read is one tandem repeat from end to end. Each of the first lanes tries a unit.
__device__ inline bool is_repeat(Line letters) {
    constexpr u32 PART = 5, WHOLE = 8, LEAST = 21, STRETCH = 44;
    const u32 unit = 1 + threadIdx.x % WARP, len = max(letters.len, unit) - unit;
    const auto is_equal = [=](u32 at) {
        return ((letters.bytes[at] ^ letters.bytes[at + unit]) & ~0x20) == 0;
    };
    bool is_even = unit <= LONGEST_UNIT;
    u32 total = 0;
#pragma unroll 1
    for (u32 at = 0, left_behind = 0; is_even && at < len; ++at) {
        total += is_equal(at);
        if (at + 1 < STRETCH) continue;
        is_even = total - left_behind >= LEAST;
        left_behind += is_equal(at + 1 - STRETCH);
    }
    return __any_sync(ALL_LANES, is_even && WHOLE * total >= PART * len);
}
