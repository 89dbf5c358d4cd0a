// Aligns pairs of genomes, a warp for each chunk. src/genomes/identity/cuda.rs launches these
// kernels, in this order.

#include "identity.cuh"

struct Genome {
    u64 first_slot;
    u32 first_plane_word, first_code_word, first_end;
    u32 stretches, bases;
    u32 slots;  // 0 unless it is indexed
    u32 cell_bases, key_mask;
};
static_assert(sizeof(Genome) == 40);

struct Pair {
    u32 walked, indexed;
    i32 mismatch_cost;
    u32 first_chunk, first_site;
};
static_assert(sizeof(Pair) == 20);

struct Segment {
    u32 pair, first_site, priority, differences;
    u16 walked_bases, sites;
    u32 indexed_bases : 30, open_ends : 2;
};
static_assert(sizeof(Segment) == 24);

struct Sums {
    u64 walked, indexed, length, differences, open_ends;
};
// Of the close segments, and of the diverged ones.
using Totals = Sums[2];
static_assert(sizeof(Totals) == 80);

struct Range {
    u32 start, end;
};

// The last of `count` items whose `start` is at most `value`.
template <typename Start>
__device__ inline u32 last_up_to(u32 count, u32 value, Start start) {
    u32 low = 0, high = count;
    while (high - low > 1) {
        const u32 middle = low + (high - low) / 2;
        if (start(middle) <= value) low = middle;
        else high = middle;
    }
    return low;
}

struct Batch {
    const Genome* genomes;
    const u32* ends;
    uint2* planes;
    // A key with the strand in its lowest bit, above a base. A key has MAX_PLACES + 1 at most.
    u64* slots;
    const Pair* pairs;
    u32* sites;
    Segment* segments;
    u32* segment_count;
    u32 genome_count, pair_count, plane_words, chunks;
    u64 max_segments;

    __device__ const Genome& genome_of(u32 plane_word) const {
        return genomes[last_up_to(genome_count, plane_word,
                                  [&](u32 genome) { return genomes[genome].first_plane_word; })];
    }

    __device__ const uint2* strand(const Genome& genome, u32 number) const {
        return planes + genome.first_plane_word + number * strand_words(genome.bases);
    }

    // The stretch that has this base of a strand. The warp narrows it down 32-fold at each step.
    __device__ Range stretch_at(const Genome& genome, u32 strand, u32 base) const {
        const u32* const own = ends + genome.first_end;
        const u32 forward = strand ? genome.bases - 1 - base : base;
        u32 index = 0;
        for (i32 shift = (31 - __clz(genome.stretches)) / 5 * 5; shift >= 0; shift -= 5) {
            const u64 passed = index + (u64(threadIdx.x + 1) << shift);
            const bool is_before = passed <= genome.stretches && own[passed - 1] <= forward;
            index += __popc(__ballot_sync(ALL_LANES, is_before)) << shift;
        }
        const u32 start = index > 0 ? own[index - 1] : 0, end = own[index];
        return strand ? Range{genome.bases - end, genome.bases - start} : Range{start, end};
    }

    __device__ u32 cut(const Genome& genome, u32 chunk) const {
        const u32 count = (genome.bases + CHUNK_BASES - 1) / CHUNK_BASES;
        const u32 even = u64(chunk) * genome.bases / count;
        if (chunk == count) return even;
        const Range stretch = stretch_at(genome, 0, even);
        if (even - stretch.start <= MAX_CUT_SHIFT) return stretch.start;
        return stretch.end - even <= MAX_CUT_SHIFT ? stretch.end : even;
    }

    // Calls `visit` with each slot of `key`.
    template <typename Visit>
    __device__ void for_each_place(const Genome& genome, u32 key, Visit visit) const {
        for (u32 slot = __umulhi(key, genome.slots);;
             slot = slot + 1 == genome.slots ? 0 : slot + 1) {
            const u64 stored = slots[genome.first_slot + slot];
            if (stored == 0) return;
            if (u32(stored >> 32 & ~1u) == key) visit(stored);
        }
    }
};
static_assert(sizeof(Batch) == 88);

extern "C" __global__ void split_planes(Batch batch, const u64* __restrict__ codes) {
    const u32 own = global_thread();
    if (own >= batch.plane_words) return;
    const Genome& genome = batch.genome_of(own);
    const u32 word = own - genome.first_plane_word, words = strand_words(genome.bases);
    batch.planes[own] =
        plane_word(codes + genome.first_code_word, genome.bases, word % words, word >= words);
}

extern "C" __global__ void index_seeds(Batch batch) {
    const u32 own = global_thread();
    if (own >= batch.plane_words) return;
    const Genome& genome = batch.genome_of(own);
    const u32 word = own - genome.first_plane_word, words = strand_words(genome.bases);
    const u32 strand = word >= words, start = 32 * (word % words);
    if (genome.slots == 0 || start >= genome.bases) return;

    for (u32 first = start; first < start + 32; first += genome.cell_bases) {
        const Seed seed =
            seed_of(batch.strand(genome, strand), first, genome.cell_bases, genome.key_mask);
        if (seed.key == NO_SEED || seed.base >= genome.bases) continue;
        // It passes every slot that its key already has, so the count is exact in any order.
        const u64 entry = u64(seed.key | strand) << 32 | seed.base;
        u32 slot = __umulhi(seed.key, genome.slots);
        for (u32 places = 0; places <= MAX_PLACES; slot = slot + 1 == genome.slots ? 0 : slot + 1) {
            const u64 stored = atomicCAS(&batch.slots[genome.first_slot + slot], 0, entry);
            if (stored == 0) break;
            places += u32(stored >> 32 & ~1u) == seed.key;
        }
    }
}

// An extended seed, with its bases of the indexed genome counted on the forward strand.
struct Candidate {
    Range walked, indexed;
    u32 differences, open_ends;
    i32 score;
    u64 slot;
};

// Extends both ways from a `seed` and the place in its `slot`, within the `rest` of the chunk.
__device__ inline Candidate extend_seed(const Batch& batch, const Pair& pair, u32 seed, u64 slot,
                                        Range rest) {
    const Genome &walked = batch.genomes[pair.walked], &indexed = batch.genomes[pair.indexed];
    const u32 strand = slot >> 32 & 1, base = slot;
    const Range own = batch.stretch_at(walked, 0, seed),
                other = batch.stretch_at(indexed, strand, base);
    Candidate found{{}, {}, 0, 0, 0, slot};
#pragma unroll 1
    for (u32 back = 0; back < 2; back++) {
        // Backwards is forwards on the other strands.
        const auto turn = [&](const Genome& genome, u32 at) {
            return back ? genome.bases - at : at;
        };
        const Extension extension{
            batch.strand(walked, back), batch.strand(indexed, strand ^ back),
            turn(walked, back ? max(own.start, rest.start) : min(own.end, rest.end)),
            turn(indexed, back ? other.start : other.end), pair.mismatch_cost};
        const Reach reach = extension.run(turn(walked, seed), turn(indexed, base));
        found.walked.start = turn(walked, reach.walked),
        found.indexed.start = turn(indexed, reach.indexed);
        if (!back) found.walked.end = reach.walked, found.indexed.end = reach.indexed;
        found.open_ends += found.walked.start == (back ? own.start : own.end) ||
                           reach.indexed == extension.indexed_end;
        found.differences += reach.differences, found.score += reach.score;
    }
    if (strand)
        found.indexed = {indexed.bases - found.indexed.end, indexed.bases - found.indexed.start};
    return found;
}

// Lists a segment, and bids for its sites.
__device__ inline void keep(const Batch& batch, u32 pair, const Candidate& found) {
    const auto site = [](u32 base) { return (base + SITE_SPACING - 1) / SITE_SPACING; };
    const Segment segment{pair,
                          batch.pairs[pair].first_site + site(found.indexed.start),
                          u32(found.score / BASE_SCORE) << 16 | (found.walked.start >> 5 & 0xffff),
                          found.differences,
                          u16(found.walked.end - found.walked.start),
                          u16(site(found.indexed.end) - site(found.indexed.start)),
                          found.indexed.end - found.indexed.start,
                          found.open_ends};
    for (u32 own = threadIdx.x; own < segment.sites; own += WARP)
        atomicMax(&batch.sites[segment.first_site + own], segment.priority);
    if (threadIdx.x == 0) {
        const u32 number = atomicAdd(batch.segment_count, 1);
        if (number < batch.max_segments) batch.segments[number] = segment;
    }
}

extern "C" __global__ void __launch_bounds__(WARP, 32) walk_chunks(Batch batch) {
    if (blockIdx.x >= batch.chunks) return;
    const u32 number = last_up_to(batch.pair_count, blockIdx.x,
                                  [&](u32 pair) { return batch.pairs[pair].first_chunk; });
    const Pair& pair = batch.pairs[number];
    const Genome &walked = batch.genomes[pair.walked], &indexed = batch.genomes[pair.indexed];
    const u32 chunk = blockIdx.x - pair.first_chunk, cell_bases = indexed.cell_bases;
    Range rest{batch.cut(walked, chunk), batch.cut(walked, chunk + 1)};

    // Each lane looks up the seed of one cell, and the warp then extends the hits in order.
    for (u32 first = 0; (first = max(first, rest.start & -cell_bases)) < rest.end;
         first += WARP * cell_bases) {
        const Seed own = seed_of(batch.strand(walked, 0), first + threadIdx.x * cell_bases,
                                 cell_bases, indexed.key_mask);
        u32 places = 0;
        if (own.key != NO_SEED && own.base < rest.end)
            batch.for_each_place(indexed, own.key, [&](u64) { places++; });
        bool is_hit = places >= 1 && places <= MAX_PLACES;

        while (const u32 hits = __ballot_sync(ALL_LANES, is_hit && own.base >= rest.start)) {
            const u32 lane = __ffs(hits) - 1, seed = __shfl_sync(ALL_LANES, own.base, lane);
            is_hit &= threadIdx.x != lane;
            Candidate best{{}, {}, 0, 0, min_score(walked.bases), ~0ull};
            batch.for_each_place(indexed, __shfl_sync(ALL_LANES, own.key, lane), [&](u64 slot) {
                const Candidate found = extend_seed(batch, pair, seed, slot, rest);
                if (found.score > best.score || (found.score == best.score && slot < best.slot))
                    best = found;
            });
            if (best.slot == ~0ull) continue;
            keep(batch, number, best);
            rest.start = best.walked.end;
        }
    }
}

// Sums the segments that win at least half of their sites. Eight lanes share a segment.
extern "C" __global__ void tally_segments(Batch batch, Totals* totals) {
    constexpr u32 LANES = 8;
    const u32 count = min(u64(*batch.segment_count), batch.max_segments),
              lane = threadIdx.x % LANES;
    const u32 group = low_bits(LANES) << (threadIdx.x % WARP - lane);
    for (u32 number = global_thread() / LANES; number < count;
         number += gridDim.x * blockDim.x / LANES) {
        const Segment segment = batch.segments[number];
        u32 won = 0;
        for (u32 site = lane; site < segment.sites; site += LANES)
            won += batch.sites[segment.first_site + site] == segment.priority;
        for (u32 distance = 1; distance < LANES; distance *= 2)
            won += __shfl_xor_sync(group, won, distance);
        if (lane != 0 || won == 0 || 2 * won < segment.sites) continue;
        Sums& own = totals[segment.pair]
                          [MIN_BASES_PER_DIFFERENCE * segment.differences > segment.walked_bases];
        atomicAdd(&own.walked, segment.walked_bases);
        atomicAdd(&own.indexed, u64(segment.indexed_bases) * won / segment.sites);
        atomicAdd(&own.length, segment.walked_bases + segment.indexed_bases);
        atomicAdd(&own.differences, segment.differences);
        if (segment.open_ends > 0) atomicAdd(&own.open_ends, segment.open_ends);
    }
}
