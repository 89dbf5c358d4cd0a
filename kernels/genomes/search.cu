// Compares sketches by bit-sliced planes. src/genomes/search/cuda/slab.rs launches these.
//
// A group is 32 buckets. Its planes are 17 words: which buckets are empty, then one for each bit
// of the score, lowest first. In memory they run [tile of 64 sketches][group][plane][sketch].
// A block compares a tile of queries with a tile of references.

#include "search.cuh"

constexpr u32 TILE = 64;
constexpr u32 PLANES = 17;
constexpr u32 EMPTY = 0;
// The pairs that a thread keeps in registers.
constexpr u32 QUERIES = 8, REFERENCES = 4;
constexpr u32 THREADS = TILE * TILE / (QUERIES * REFERENCES);
// The groups staged in shared memory at a time. The smallest sketch has two.
constexpr u32 STAGE_GROUPS = 2;

extern "C" __global__ void __launch_bounds__(TILE)
    slice_planes(const uint4* __restrict__ rows, u32 count, u32 groups, u32* __restrict__ planes) {
    const u32 sketch = blockIdx.x * TILE + threadIdx.x, group = blockIdx.y;
    uint4 quads[4] = {};
    if (sketch < count) {
        for (u32 i = 0; i < 4; ++i) quads[i] = rows[(u64(sketch) * groups + group) * 4 + i];
    }
    const u32* const pairs = reinterpret_cast<const u32*>(quads);
    u32* const column = planes + (u64(blockIdx.x) * groups + group) * PLANES * TILE + threadIdx.x;
    u32 filled = 0;
#pragma unroll 1
    for (u32 bit = 0; bit < 16; ++bit) {
        // The order of buckets within a word is free, so two are moved at a time.
        u32 plane = 0;
        for (u32 i = 0; i < 16; ++i) plane |= (pairs[i] >> bit & 0x00010001) << i;
        column[(1 + bit) * TILE] = plane;
        filled |= plane;
    }
    column[EMPTY * TILE] = ~filled;
}

// One plane of the sketches that a thread compares.
template <u32 COUNT>
struct alignas(16) Words {
    u32 of[COUNT];
};

// A thread's place among all pairs, and its planes for one group.
struct Corner {
    u32 query, reference;
};

struct Group {
    const Words<QUERIES>* queries;
    const Words<REFERENCES>* references;

    __device__ Words<QUERIES> query_plane(u32 plane) const {
        return queries[plane * TILE / QUERIES];
    }
    __device__ Words<REFERENCES> reference_plane(u32 plane) const {
        return references[plane * TILE / REFERENCES];
    }
};

// Neighbouring blocks share their references, which then come from the L2 cache.
__device__ inline Corner block_corner(const Search& search) {
    const u32 query_tiles = u32(search.queries.count + TILE - 1) / TILE;
    return {blockIdx.x % query_tiles * TILE,
            (search.first_reference_tile + blockIdx.x / query_tiles) * TILE};
}

__device__ inline Corner thread_corner(Corner block, u32 thread) {
    constexpr u32 COLUMNS = TILE / REFERENCES;
    return {block.query + thread / COLUMNS * QUERIES,
            block.reference + thread % COLUMNS * REFERENCES};
}

template <typename Visit>
__device__ inline void for_each_pair(Visit visit) {
#pragma unroll
    for (u32 q = 0; q < QUERIES; ++q) {
#pragma unroll
        for (u32 r = 0; r < REFERENCES; ++r) visit(q, r);
    }
}

constexpr u32 GROUP_QUADS = PLANES * TILE / 4, STAGE_QUADS = STAGE_GROUPS * GROUP_QUADS;
__shared__ uint4 staged_queries[STAGE_QUADS], staged_references[STAGE_QUADS];

template <typename Visit>
__device__ inline void for_each_group(const Search& search, Corner block, Visit visit) {
    const auto tile_of = [&](const Sketches& sketches, u32 first) {
        return reinterpret_cast<const uint4*>(sketches.planes +
                                              u64(first) * search.groups * PLANES);
    };
    const uint4* queries = tile_of(search.queries, block.query) + threadIdx.x;
    const uint4* references = tile_of(search.references, block.reference) + threadIdx.x;
    const Corner own = thread_corner({0, 0}, threadIdx.x);
    for (u32 first = 0; first < search.groups; first += STAGE_GROUPS) {
        __syncthreads();
#pragma unroll
        for (u32 start = 0; start < STAGE_QUADS; start += THREADS) {
            if (start + THREADS <= STAGE_QUADS || start + threadIdx.x < STAGE_QUADS) {
                staged_queries[start + threadIdx.x] = __ldg(&queries[start]);
                staged_references[start + threadIdx.x] = __ldg(&references[start]);
            }
        }
        queries += STAGE_QUADS, references += STAGE_QUADS;
        __syncthreads();
#pragma unroll 1
        for (u32 quad = 0; quad < STAGE_QUADS; quad += GROUP_QUADS) {
            visit(Group{
                reinterpret_cast<const Words<QUERIES>*>(&staged_queries[quad + own.query / 4]),
                reinterpret_cast<const Words<REFERENCES>*>(
                    &staged_references[quad + own.reference / 4])});
        }
    }
}

// Left to itself, the compiler regroups these chains into forms that take more instructions.
template <u32 TRUTH_TABLE>
__device__ inline u32 logic(u32 a, u32 b, u32 c) {
    u32 result;
    asm("lop3.b32 %0, %1, %2, %3, %4;" : "=r"(result) : "r"(a), "r"(b), "r"(c), "n"(TRUTH_TABLE));
    return result;
}
constexpr u32 A = 0xf0, B = 0xcc, C = 0xaa;
// Whether a and b differ in this plane or, by c, in a lower one.
constexpr u32 DIFFERS = (A ^ B) | C;
// Whether a is under b, given that c says so of the lower planes.
constexpr u32 LESS = ((~A & B) | (~(A ^ B) & C)) & 0xff;

// A bit for each of a thread's pairs that is wanted and has enough `equal` buckets.
template <typename Equal>
__device__ inline u32 passing_pairs(const Search& search, Corner own, Equal equal) {
    u32 passing = 0;
    for_each_pair([&](u32 q, u32 r) {
        passing |= u32(equal(q, r) >= search.min_equal) << (q * REFERENCES + r);
    });
    const Corner last{own.query + QUERIES - 1, own.reference + REFERENCES - 1};
    if (search.wants(last.query, own.reference) && search.wants(last.query, last.reference))
        return passing;
    for (u32 rest = passing; rest != 0; rest &= rest - 1) {
        const u32 place = __ffs(rest) - 1;
        if (!search.wants(own.query + place / REFERENCES, own.reference + place % REFERENCES))
            passing ^= 1u << place;
    }
    return passing;
}

// Counts everything for every pair: two logic instructions a plane.
extern "C" __global__ void __launch_bounds__(THREADS, 3) count_pairs(Search search) {
    const Corner block = block_corner(search);
    if (i32(block.reference + TILE - 1 - block.query) <= search.diagonal) return;

    u32 lower[QUERIES][REFERENCES] = {}, unequal[QUERIES][REFERENCES] = {},
        both_empty[QUERIES][REFERENCES] = {};
    for_each_group(search, block, [&](Group group) {
        u32 less[QUERIES][REFERENCES] = {}, differs[QUERIES][REFERENCES] = {};
#pragma unroll
        for (u32 plane = 1; plane < PLANES; ++plane) {
            const auto a = group.query_plane(plane);
            const auto b = group.reference_plane(plane);
            for_each_pair([&](u32 q, u32 r) {
                less[q][r] = logic<LESS>(a.of[q], b.of[r], less[q][r]);
                differs[q][r] = logic<DIFFERS>(a.of[q], b.of[r], differs[q][r]);
            });
        }
        for_each_pair([&](u32 q, u32 r) {
            lower[q][r] += __popc(less[q][r]), unequal[q][r] += __popc(differs[q][r]);
        });
    });
    if (search.has_empty_pairs) {
        for_each_group(search, block, [&](Group group) {
            const auto a = group.query_plane(EMPTY);
            const auto b = group.reference_plane(EMPTY);
            for_each_pair([&](u32 q, u32 r) { both_empty[q][r] += __popc(a.of[q] & b.of[r]); });
        });
    }

    const Corner own = thread_corner(block, threadIdx.x);
    const auto equal = [&](u32 q, u32 r) {
        return 32 * search.groups - unequal[q][r] - both_empty[q][r];
    };
    const u32 passing = passing_pairs(search, own, equal), lane = threadIdx.x % WARP;
    const u32 total = warp_sum(__popc(passing));
    if (total == 0) return;
    u64 next = __shfl_sync(ALL_LANES, lane == 0 ? atomicAdd(search.hit_count, u64(total)) : 0, 0);
    if (next + total > search.hit_capacity) return;
    // Lanes write side by side, so that the stores coalesce.
    for_each_pair([&](u32 q, u32 r) {
        const bool passes = passing >> (q * REFERENCES + r) & 1;
        const u32 lanes = __ballot_sync(ALL_LANES, passes);
        const Counts counts{lower[q][r], equal(q, r), unequal[q][r] - lower[q][r],
                            both_empty[q][r]};
        if (passes)
            search.hits[next + __popc(lanes & ((1u << lane) - 1))] = {own.query + q,
                                                                      own.reference + r, counts};
        next += __popc(lanes);
    });
}

// Bounds the equal buckets from the low planes, at one logic instruction a plane, and counts in
// full only the pairs that could reach `min_equal`.
extern "C" __global__ void __launch_bounds__(THREADS, 4) filter_pairs(Search search) {
    const Corner block = block_corner(search);
    if (i32(block.reference + TILE - 1 - block.query) <= search.diagonal) return;

    u32 unequal[QUERIES][REFERENCES] = {};
    for_each_group(search, block, [&](Group group) {
        u32 differs[QUERIES][REFERENCES];
        const auto empty = group.query_plane(EMPTY);
        for_each_pair([&](u32 q, u32 r) { differs[q][r] = empty.of[q]; });
#pragma unroll
        for (u32 plane = 1; plane < PLANES; ++plane) {
            if (plane == 13 && search.filter_planes <= 12) break;
            const auto a = group.query_plane(plane);
            const auto b = group.reference_plane(plane);
            for_each_pair([&](u32 q, u32 r) {
                differs[q][r] = logic<DIFFERS>(a.of[q], b.of[r], differs[q][r]);
            });
        }
        for_each_pair([&](u32 q, u32 r) { unequal[q][r] += __popc(differs[q][r]); });
    });

    const Corner own = thread_corner(block, threadIdx.x);
    u32 survivors = passing_pairs(search, own,
                                  [&](u32 q, u32 r) { return 32 * search.groups - unequal[q][r]; });
    while (const u32 lanes = __ballot_sync(ALL_LANES, survivors != 0)) {
        const u32 owner = __ffs(lanes) - 1,
                  place = __ffs(__shfl_sync(ALL_LANES, survivors, owner)) - 1;
        if (threadIdx.x % WARP == owner) survivors &= survivors - 1;
        const Corner corner = thread_corner(block, threadIdx.x / WARP * WARP + owner);
        recount(search, corner.query + place / REFERENCES, corner.reference + place % REFERENCES);
    }
}
