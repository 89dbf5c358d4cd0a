// Applies the thresholds and each query's limit to the pairs that were found.
// src/genomes/search/cuda/select.rs launches these.
//
// The arithmetic is that of src/genomes/search/statistics.rs. It has no sum of a product, which the
// compiler could fuse, so it rounds as the host's does.

#include "search.cuh"

constexpr u32 MIN_INFORMATIVE = 6;
constexpr u32 DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS;

// What is known of the key of a query's last hit to be kept.
struct Cutoff {
    u64 leading_digits;
    u64 keys_above;  // those that have higher leading digits
};
static_assert(sizeof(Cutoff) == 16);

struct Selection {
    const Hit* pairs;
    u64 count;
    const double* chance_exposures;
    Cutoff* cutoffs;
    u32 chance_exposure_count;
    float min_wkid;
    i32 own_offset;  // a reference this far past a query is that query itself
};
static_assert(sizeof(Selection) == 48);

__device__ inline float wkid(Counts counts) {
    const u32 informative = counts.equal + min(counts.lower, counts.higher);
    return float(counts.equal) / float(max(informative, MIN_INFORMATIVE));
}

__device__ inline double exposure(Counts counts) {
    const u32 query = counts.higher + counts.equal, reference = counts.lower + counts.equal;
    const double both = max(query + reference, 1u);
    return double(query) * double(reference) / (both * both) * double(query + counts.lower);
}

__device__ inline bool passes(const Selection& selection, Hit hit) {
    const Counts counts = hit.counts;
    return i32(hit.reference - hit.query) != selection.own_offset &&
           wkid(counts) >= selection.min_wkid &&
           (counts.equal >= selection.chance_exposure_count ||
            exposure(counts) < selection.chance_exposures[counts.equal]);
}

// Higher is better: the rank, whose bits sort as it does, and then the earlier reference.
__device__ inline u64 key(Hit hit) {
    const float rank = wkid(hit.counts) * sqrtf(float(hit.counts.equal));
    return u64(__float_as_uint(rank)) << 32 | ~hit.reference;
}

// For each query, counts the next digit of the keys that begin as its cutoff does.
extern "C" __global__ void tally_digits(Selection selection, u32 shift, u32* tallies) {
    if (global_thread() >= selection.count) return;
    const Hit hit = selection.pairs[global_thread()];
    const u64 digit = (key(hit) ^ selection.cutoffs[hit.query].leading_digits) >> shift;
    if (digit < DIGITS && passes(selection, hit))
        atomicAdd(&tallies[hit.query * DIGITS + digit], 1u);
}

// Adds a digit to each cutoff: the highest that leaves `top` keys, or else 0.
extern "C" __global__ void choose_digits(const u32* __restrict__ tallies, u32 queries, u32 shift,
                                         u64 top, Cutoff* cutoffs) {
    const u32 query = global_thread();
    if (query >= queries) return;
    const u32* const own = tallies + query * DIGITS;
    u64 above = cutoffs[query].keys_above, digit = DIGITS - 1;
    for (; digit > 0 && above + own[digit] < top; --digit) above += own[digit];
    cutoffs[query] = {cutoffs[query].leading_digits | digit << shift, above};
}

extern "C" __global__ void keep_hits(Selection selection, Hit* hits, u64* hit_count) {
    if (global_thread() >= selection.count) return;
    const Hit hit = selection.pairs[global_thread()];
    if (passes(selection, hit) && key(hit) >= selection.cutoffs[hit.query].leading_digits)
        hits[atomicAdd(hit_count, 1ull)] = hit;
}
