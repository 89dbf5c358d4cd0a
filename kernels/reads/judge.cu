// Decides which fragments of FASTQ match a list. src/reads/filter/judge.rs launches these kernels.

#include "../sequence/letters.cuh"
#include "complexity.cuh"
#include "kmer_set.cuh"

// src/reads/filter/rule.rs explains these.
struct Rule {
    Complexity complexity;
    u32 hits_of_few, hits_of_more, parts;

    __device__ u32 hits_needed(u32 windows) const {
        constexpr u32 PARTS = 1000000000, FEW_WINDOWS = 8;
        const u32 by_share = (u64(windows) * parts + PARTS - 1) / PARTS;
        return max(by_share, windows > FEW_WINDOWS ? hits_of_more : hits_of_few);
    }
};
static_assert(sizeof(Rule) == 144);

// Calls `body(word, next, unbroken)` for the words of a fragment's reads, until it returns false.
template <typename Body>
__device__ void for_words(const Fragments& fragments, u32 fragment, u32 k, Body body) {
#pragma unroll 1
    for (u32 mate = 0; mate < fragments.mates; ++mate) {
        const Line letters = fragments.of_mate(mate).letters(fragment);
        Word word(letters, 0);
#pragma unroll 1
        for (u32 first = 0; first + k <= letters.len; first += WARP) {
            const Word next(letters, first + WARP);
            if (!body(word, next, unbroken_windows(word.breaks, next.breaks, k))) return;
            word = next;
        }
    }
}

// A warp takes a fragment, and a lane a window at a time. If it matches, it gets the `list` bit in
// `matches`.
extern "C" __global__ void __launch_bounds__(128)
    judge_fragments(Fragments fragments, KmerSet set, const __grid_constant__ Rule rule, u32 list,
                    u32* matches) {
    const u32 fragment = global_thread() / WARP, lane = threadIdx.x % WARP;
    if (fragment >= fragments.count) return;
    u32 windows = 0;
    for_words(fragments, fragment, set.k, [&](Word, Word, u32 unbroken) {
        windows += __popc(unbroken);
        return true;
    });
    const u32 needed = rule.hits_needed(windows);

    u32 hits = 0, complex_hits = 0;
    for_words(fragments, fragment, set.k, [&](Word word, Word next, u32 unbroken) {
        const u64 own_codes = word.codes(), next_codes = next.codes();
        const u64 kmer = Windows(own_codes, next_codes, set.k).canonical(lane);
        const bool is_hit = unbroken >> lane & 1 && set.contains(set.piece_of(kmer));
        hits += __popc(__ballot_sync(ALL_LANES, is_hit));
        complex_hits += __popc(__ballot_sync(ALL_LANES, is_hit && rule.complexity.admits(kmer)));
        return complex_hits < needed;
    });

    bool is_match = hits >= needed;
    for (u32 mate = 0; is_match && complex_hits < needed && mate < fragments.mates; ++mate)
        is_match = is_repeat(fragments.of_mate(mate).letters(fragment));
    if (is_match && lane == 0) matches[fragment] |= 1 << list;
}

// Fragments are counted whole.
struct Tally {
    u32 bases, matching, bases_matching, too_short;
    u32 matching_list[32];
};
static_assert(sizeof(Tally) == 144);

// A thread adds a fragment to the tally.
extern "C" __global__ void __launch_bounds__(256)
    tally_fragments(Fragments fragments, const u32* __restrict__ matches, u32 lists, u32 min_k,
                    Tally* tally) {
    const u32 fragment = global_thread();
    const bool is_fragment = fragment < fragments.count;
    u32 bases = 0, longest = 0;
    for (u32 mate = 0; is_fragment && mate < fragments.mates; ++mate) {
        const u32 len = fragments.of_mate(mate).letters(fragment).len;
        bases += len, longest = max(longest, len);
    }
    const u32 own = is_fragment ? matches[fragment] : 0;
    warp_add(tally->bases, bases);
    warp_add(tally->matching, own != 0);
    warp_add(tally->bases_matching, own != 0 ? bases : 0);
    warp_add(tally->too_short, is_fragment && longest < min_k);
    for (u32 list = 0; list < lists; ++list) warp_add(tally->matching_list[list], own >> list & 1);
}
