// Marks the listed windows of packed reads. src/reads/filter/cuda.rs launches this.

#include "../sequence/kmer.cuh"
#include "kmer_set.cuh"

constexpr u64 LOW_BITS = 0x5555555555555555;

// A bit at each letter in which the two agree.
__device__ inline u64 equal_letters(u64 a, u64 b) { return ~((a ^ b) | (a ^ b) >> 1) & LOW_BITS; }

// See src/reads/filter/complexity.rs.
struct Complexity {
    u32 steps[29];
    u32 max_repetition;
    u32 longest_unit, repeat_score;

    __device__ bool admits(u64 kmer, u32 k) const {
#pragma unroll 1
        for (u32 unit = 1; unit <= longest_unit; ++unit) {
            if (has_repeat(kmer, k, unit)) return false;
        }
        const auto equals = [kmer](u32 index) {
            return equal_letters(kmer, (kmer >> 2 * index & 3) * LOW_BITS);
        };
        u32 repetition = 0;
        u64 first = equals(0), second = equals(1);
#pragma unroll 1
        for (u32 index = 0; index + 2 < k; ++index) {
            const u64 third = equals(index + 2), earlier = (1ull << 2 * index) - 1;
            repetition += steps[__popcll(first & second >> 2 & third >> 4 & earlier)];
            first = second, second = third;
        }
        return repetition <= max_repetition;
    }

    __device__ bool has_repeat(u64 kmer, u32 k, u32 unit) const {
        u64 equal = equal_letters(kmer, kmer >> 2 * unit) & ((1ull << 2 * (k - unit)) - 1);
        if (__popcll(equal) < repeat_score) return false;
        for (i32 score = 0; equal != 0; equal >>= 2) {
            score = equal & 1 ? score + 1 : max(0, score - 1);
            if (score == repeat_score) return true;
        }
        return false;
    }
};
static_assert(sizeof(Complexity) == 128);

// A lane rules out the windows of one word by their anchors. Few words have any left, so the whole
// warp then takes those in turn, a lane for each window.
//
// marks[word] gets the windows that count, and marks[words + word] those that the host must settle.
extern "C" __global__ void __launch_bounds__(256)
    mark_windows(const u64* __restrict__ codes, const u32* __restrict__ breaks, u32 words,
                 KmerSet set, const __grid_constant__ Complexity complexity, u32* marks) {
    const u32 word = global_thread(), lane = word % WARP;
    u32 candidates = 0;
    if (word < words) {
        candidates = unbroken_windows(breaks[word], breaks[word + 1], set.k);
        const Windows anchors(codes[word], codes[word + 1], set.k + 1 - set.stride);
#pragma unroll 1
        for (u32 first = 0; first < 32; first += set.stride) {
            const u32 group = ((1u << set.stride) - 1) << first;
            if (candidates & group && !set.may_hold(anchors.canonical(first + set.stride - 1)))
                candidates &= ~group;
        }
    }

    u32 hits = 0, unsettled = 0;
    for (u32 owners = __ballot_sync(ALL_LANES, candidates); owners != 0; owners &= owners - 1) {
        const u32 owner = __ffs(owners) - 1, shared_word = word - lane + owner;
        const bool is_candidate = __shfl_sync(ALL_LANES, candidates, owner) >> lane & 1;
        const u64 kmer = Windows(codes[shared_word], codes[shared_word + 1], set.k).canonical(lane);
        const u64 key = set.key_of(kmer);
        const bool is_here = set.has_slice_of(key);
        const bool counts =
            is_candidate && is_here && set.contains(key) && complexity.admits(kmer, set.k);
        const u32 all_hits = __ballot_sync(ALL_LANES, counts);
        const u32 all_unsettled = __ballot_sync(ALL_LANES, is_candidate && !is_here);
        if (lane == owner) hits = all_hits, unsettled = all_unsettled;
    }
    if (word < words) marks[word] = hits, marks[words + word] = unsettled;
}
