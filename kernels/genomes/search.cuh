// What the kernels that find and select hits share.
#pragma once

#include "../engine/common.cuh"

struct Counts {
    u32 lower, equal, higher, both_empty;
};
static_assert(sizeof(Counts) == 16);

struct alignas(8) Hit {
    u32 query, reference;
    Counts counts;
};
static_assert(sizeof(Hit) == 24);

struct Sketches {
    const u32* rows;  // two registers a word
    const u32* planes;
    u64 count;
};
static_assert(sizeof(Sketches) == 24);

struct Search {
    Sketches queries, references;
    Hit* hits;
    u64* hit_count;  // goes on counting when `hits` is full
    u64 hit_capacity;
    u32 groups;
    u32 first_reference_tile;
    i32 diagonal;  // a pair counts if its reference is more than this past its query
    u32 min_equal;
    u32 filter_planes;
    u32 has_empty_pairs;

    __device__ bool wants(u32 query, u32 reference) const {
        return query < queries.count && reference < references.count &&
               i32(reference - query) > diagonal;
    }
};
static_assert(sizeof(Search) == 96);

// A whole warp compares one pair's registers, and stores the pair if it has enough equal buckets.
__device__ inline void recount(const Search& search, u32 query, u32 reference) {
    const u32 words = 16 * search.groups;
    const u32* const query_row = search.queries.rows + u64(query) * words;
    const u32* const reference_row = search.references.rows + u64(reference) * words;
    u32 lower = 0, higher = 0, both_empty = 0;
#pragma unroll 4
    for (u32 word = threadIdx.x % WARP; word < words; word += WARP) {
        const u32 a = __ldg(&query_row[word]), b = __ldg(&reference_row[word]);
        lower += (u16(a) < u16(b)) + (a >> 16 < b >> 16);
        higher += (u16(a) > u16(b)) + (a >> 16 > b >> 16);
        both_empty += (u16(a | b) == 0) + ((a | b) >> 16 == 0);
    }
    lower = warp_sum(lower), higher = warp_sum(higher), both_empty = warp_sum(both_empty);
    const Counts counts{lower, 2 * words - lower - higher - both_empty, higher, both_empty};
    if (threadIdx.x % WARP == 0 && counts.equal >= search.min_equal) {
        const u64 next = atomicAdd(search.hit_count, 1ull);
        if (next < search.hit_capacity) search.hits[next] = {query, reference, counts};
    }
}
