// Builds and probes the inverted index that src/genomes/search/index.rs describes.
// src/genomes/search/cuda/slab.rs launches these.

#include "search.cuh"

// A byte for each of these fills two thirds of the shared memory that any block may have.
constexpr u32 PART = 1 << 15;
constexpr u32 MAX_CELLS = 1 << 14;
constexpr u32 BUILD_THREADS = 256, PROBE_THREADS = 192;
// Enough for the lists of a warp's buckets, as a rule, to be one wait for memory.
constexpr u32 LOADS_AT_ONCE = 6;

struct Index {
    u16* starts;   // [part][bucket][cell, and one more]
    u16* members;  // [part][bucket][reference of the part]
    u16* keys;     // likewise, or null
    u32 cells;
};
static_assert(sizeof(Index) == 32);

// The part of a block, and the lists of its buckets.
struct Part {
    u32 first, count, buckets;

    __device__ Part(u32 number, u32 references, u32 buckets)
        : first(number * PART), count(min(PART, references - number * PART)), buckets(buckets) {}

    __device__ u16* starts(const Index& index, u32 bucket) const {
        return index.starts + (u64(first / PART) * buckets + bucket) * (index.cells + 1);
    }
    __device__ u64 entries(u32 bucket) const { return u64(first) * buckets + u64(bucket) * count; }
};

// A block sorts one bucket of one part by cell. Its neighbours read the same lines of the rows,
// which therefore come from the L2 cache.
extern "C" __global__ void __launch_bounds__(BUILD_THREADS)
    build_index(const u16* __restrict__ rows, u32 references, Index index) {
    // Two cells share a word, since atomics are no narrower. A part is too small for a carry.
    __shared__ u32 cursors[MAX_CELLS / 2];
    __shared__ u32 totals[BUILD_THREADS];
    const Part part(blockIdx.y, references, gridDim.x);
    const u32 bucket = blockIdx.x, words = index.cells / 2;
    const u16* const column = rows + u64(part.first) * part.buckets + bucket;
    const auto for_each_score = [&](auto visit) {
#pragma unroll 4
        for (u32 member = threadIdx.x; member < part.count; member += BUILD_THREADS) {
            if (const u32 score = __ldg(&column[u64(member) * part.buckets])) visit(member, score);
        }
    };
    const auto advance = [&](u32 score) {
        const u32 cell = score & (index.cells - 1), shift = cell % 2 * 16;
        return u16(atomicAdd(&cursors[cell / 2], 1u << shift) >> shift);
    };

    for (u32 word = threadIdx.x; word < words; word += BUILD_THREADS) cursors[word] = 0;
    __syncthreads();
    for_each_score([&](u32, u32 score) { advance(score); });
    __syncthreads();

    // Each thread turns the sizes of a run of cells into their starts.
    const u32 run = (words + BUILD_THREADS - 1) / BUILD_THREADS;
    const u32 first = threadIdx.x * run, end = min(first + run, words);
    u32 total = 0, start = 0;
#pragma unroll 1
    for (u32 word = first; word < end; ++word) total += u16(cursors[word]) + (cursors[word] >> 16);
    totals[threadIdx.x] = total;
    __syncthreads();
    for (u32 thread = 0; thread < threadIdx.x; ++thread) start += totals[thread];
#pragma unroll 1
    for (u32 word = first; word < end; ++word) {
        const u32 sizes = cursors[word], middle = start + u16(sizes);
        cursors[word] = start | middle << 16;
        start = middle + (sizes >> 16);
    }
    __syncthreads();

    const u64 entries = part.entries(bucket);
    for_each_score([&](u32 member, u32 score) {
        const u64 entry = entries + advance(score);
        index.members[entry] = member;
        if (index.keys) index.keys[entry] = score;
    });
    __syncthreads();

    // Each cursor has reached the start of the next cell.
    u16* const starts = part.starts(index, bucket);
    if (threadIdx.x == 0) starts[0] = 0;
    for (u32 cell = threadIdx.x; cell < index.cells; cell += BUILD_THREADS)
        starts[cell + 1] = cursors[cell / 2] >> cell % 2 * 16;
}

// A warp visits the members of its lanes' lists, in consecutive buckets. The lists are laid end to
// end and dealt out evenly, so that each is read in one piece and a long one keeps no lane waiting.
template <typename Visit>
__device__ inline void for_each_member(const Index& index, Part part, u32 bucket, u32 score,
                                       Visit visit) {
    const u32 lane = threadIdx.x % WARP;
    const u16* const cell = part.starts(index, bucket) + (score & (index.cells - 1));
    const u32 start = __ldg(&cell[0]), length = score == 0 ? 0 : __ldg(&cell[1]) - start;
    const u32 end = warp_prefix_sum(length), total = __shfl_sync(ALL_LANES, end, WARP - 1);
    const u32 origin = lane * part.count + start - (end - length);
    const u64 entries = part.entries(bucket - lane);
    for (u32 first = lane; first - lane < total; first += LOADS_AT_ONCE * WARP) {
        u32 members[LOADS_AT_ONCE];
#pragma unroll
        for (u32 load = 0; load < LOADS_AT_ONCE; ++load) {
            const u32 place = first + load * WARP;
            u32 owner = 0;
            for (u32 step = WARP / 2; step > 0; step /= 2)
                owner += __shfl_sync(ALL_LANES, end, owner + step - 1) <= place ? step : 0;
            const u64 entry = entries + (__shfl_sync(ALL_LANES, origin, owner) + place);
            const u32 key = __shfl_sync(ALL_LANES, score, owner);
            const bool is_match =
                place < total && (!index.keys || __ldg(&index.keys[entry]) == key);
            members[load] = is_match ? __ldg(&index.members[entry]) : PART;
        }
#pragma unroll
        for (const u32 member : members) {
            if (member < PART) visit(member);
        }
    }
}

// A block looks one query up in one part, and counts in full the references that turn up often.
extern "C" __global__ void __launch_bounds__(PROBE_THREADS)
    probe_index(Search search, Index index, u32 first_part) {
    // Four counters share a word. One that is full is counted down again at once, so it is never
    // over by more than the number of threads, and never carries.
    __shared__ u32 counters[PART / 4];
    const u32 full = min(search.min_equal, 255 - PROBE_THREADS);
    const u32 query = blockIdx.x;
    const Part part(first_part + blockIdx.y, search.references.count, 32 * search.groups);
    if (!search.wants(query, part.first + part.count - 1)) return;
    const u32 words = (part.count + 4 * WARP - 1) / (4 * WARP) * WARP;
    for (u32 word = threadIdx.x; word < words; word += PROBE_THREADS) counters[word] = 0;
    __syncthreads();

    const u16* const scores =
        reinterpret_cast<const u16*>(search.queries.rows) + u64(query) * part.buckets;
    for (u32 bucket = threadIdx.x; bucket < part.buckets; bucket += PROBE_THREADS) {
        for_each_member(index, part, bucket, __ldg(&scores[bucket]), [&](u32 member) {
            const u32 shift = member % 4 * 8;
            if (search.wants(query, part.first + member) &&
                u8(atomicAdd(&counters[member / 4], 1u << shift) >> shift) >= full)
                atomicSub(&counters[member / 4], 1u << shift);
        });
    }
    __syncthreads();

    for (u32 word = threadIdx.x; word < words; word += PROBE_THREADS) {
        // The top bit of each counter that is full.
        u32 found = (counters[word] + (0x80 - full) * 0x01010101) & 0x80808080;
        while (const u32 lanes = __ballot_sync(ALL_LANES, found != 0)) {
            const u32 owner = __ffs(lanes) - 1;
            const u32 member = __shfl_sync(ALL_LANES, 4 * word + (__ffs(found) - 1) / 8, owner);
            if (threadIdx.x % WARP == owner) found &= found - 1;
            recount(search, query, part.first + member);
        }
    }
}
