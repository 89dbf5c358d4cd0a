// Seeds, and the extension of an alignment by one warp. The numbers are those of rules.rs and
// seeds.rs in src/genomes/identity/, which explain them, and the steps those of cpu/extend.rs.
#pragma once

#include "../sequence/planes.cuh"

constexpr u32 CHUNK_BASES = 1 << 15, MAX_CUT_SHIFT = 1024, MAX_PLACES = 8, SITE_SPACING = 64;
constexpr i32 BASE_SCORE = 8, GAP_OPEN_COST = 32, GAP_BASE_COST = 4;
constexpr i32 X_DROP = 240, END_BONUS = 64;
constexpr u32 SUSPECT_MISMATCHES = 9, MAX_GAP = 16, END_SEARCH_BASES = 16;
constexpr u32 MAX_MISMATCHES_AFTER_GAP = 12, MIN_SAVED_MISMATCHES = 6;
constexpr u32 MIN_BASES_PER_DIFFERENCE = 5;
constexpr u32 NO_SEED = 0;

__device__ inline i32 min_score(u32 walked_bases) {
    return BASE_SCORE * min(max(walked_bases / 2, 20u), 80u);
}

struct Seed {
    u32 base, key;
};

// The seed of the cell that starts at base `first`.
__device__ inline Seed seed_of(const uint2* strand, u32 first, u32 cell_bases, u32 key_mask) {
    const uint2 word = strand[first / 32], next = strand[first / 32 + 1];
    const auto pyrimidines = [&](u32 offset) {
        return __funnelshift_r(word.x ^ word.y, next.x ^ next.y, offset);
    };
    u32 starts = low_bits(cell_bases) << first % 32;
    starts &= pyrimidines(0) & pyrimidines(1) & ~pyrimidines(3);
    if (cell_bases == 32) starts &= pyrimidines(4) & ~pyrimidines(6);
    if (starts == 0) return {0, NO_SEED};
    const u32 offset = __ffs(starts) - 1;
    const uint2 bases = funnel(word, next, offset);
    const u32 low = (bases.x & key_mask) * 0x9e3779b1;
    const u32 mixed = low ^ low >> 15 ^ (bases.y & key_mask);
    return {first / 32 * 32 + offset, (mixed * 0x85ebca6b & ~3u) | 2};
}

// The least `value` of the warp, which has `BITS` bits, and the lowest lane that has it.
template <u32 BITS>
__device__ inline uint2 least_of_warp(u32 value) {
    u32 lanes = ALL_LANES, least = 0;
    for (i32 bit = BITS - 1; bit >= 0; bit--) {
        const u32 without = lanes & ~__ballot_sync(ALL_LANES, value >> bit & 1);
        if (without == 0) least |= 1 << bit;
        else lanes = without;
    }
    return {least, u32(__ffs(lanes) - 1)};
}

// How far an extension has come. Every lane has the same.
struct Reach {
    u32 walked, indexed, differences;
    i32 score;
    u32 ungapped;
};

struct Extension {
    const uint2 *walked, *indexed;
    u32 walked_end, indexed_end;
    i32 mismatch_cost;

    __device__ Reach run(u32 walked_start, u32 indexed_start) const {
        Reach reach{walked_start, indexed_start, 0, 0, 0}, best = reach;
        while (true) {
            const u32 mask = cross_similar_words(reach), room = room_after(reach);
            if (reach.score > best.score) best = reach;
            if (room < 32) {
                advance(reach, room, __popc(mask & low_bits(room)));
                if (reach.score + END_BONUS >= best.score) return reach;
                break;
            }
            if (!cross_gap(reach, mask, room)) advance(reach, 32, __popc(mask));
            if (reach.score > best.score) best = reach;
            if (reach.score < best.score - X_DROP) break;
        }
        place_end(best);
        return best;
    }

    // Returns the mismatches of the word at which it stops.
    __device__ u32 cross_similar_words(Reach& reach) const {
        const u32 lane = threadIdx.x;
        while (true) {
            const u32 mask = mask_at(reach.walked + 32 * lane, reach.indexed + 32 * lane);
            const u32 count = __popc(mask);
            const bool stops = count >= SUSPECT_MISMATCHES || lane >= room_after(reach) / 32;
            const u32 words = __clz(__brev(__ballot_sync(ALL_LANES, stops)));
            advance(reach, 32 * words, warp_sum(lane < words ? count : 0));
            if (words < WARP) return __shfl_sync(ALL_LANES, mask, words);
        }
    }

    __device__ bool cross_gap(Reach& reach, u32 mask, u32 room) const {
        const u32 lane = threadIdx.x;
        const u32 ahead = __ffs(
            __ballot_sync(ALL_LANES, __popc(mask & low_bits(lane + 1)) >= SUSPECT_MISMATCHES));
        if (room < ahead + MAX_GAP + 32) return false;
        const u32 past_walked = reach.walked + ahead, past_indexed = reach.indexed + ahead;

        // Even lanes skip bases of the indexed genome, and odd ones of the walked.
        const u32 own_gap = lane / 2 + 1, own_skip = lane % 2 * own_gap;
        const u32 own_left =
            __popc(mask_at(past_walked + own_skip, past_indexed + own_gap - own_skip));
        if (!__any_sync(ALL_LANES, own_left <= MAX_MISMATCHES_AFTER_GAP)) return false;
        const uint2 least = least_of_warp<4>(min(own_left, 15u));
        if (least.x + MIN_SAVED_MISMATCHES > __popc(mask_at(past_walked, past_indexed)))
            return false;

        const u32 gap = least.y / 2 + 1, skip = least.y % 2 * gap;
        const u32 back = min(reach.ungapped + ahead, 32u);
        const u32 before = mask_at(past_walked - back, past_indexed - back) & low_bits(back);
        const u32 after =
            mask_at(past_walked - back + skip, past_indexed - back + gap - skip) & low_bits(back);
        const u32 split =
            least_of_warp<6>(__popc((before & low_bits(lane)) | (after & ~low_bits(lane)))).y;
        advance(reach, ahead + split - back, SUSPECT_MISMATCHES - __popc(before >> split));
        reach.walked += skip, reach.indexed += gap - skip, reach.differences += gap;
        reach.score -= GAP_OPEN_COST + GAP_BASE_COST * gap, reach.ungapped = 0;
        return true;
    }

    __device__ void place_end(Reach& best) const {
        const u32 lane = threadIdx.x, back = min(best.ungapped, END_SEARCH_BASES);
        const u32 mask = mask_at(best.walked - back, best.indexed - back);
        const i32 loss = mismatch_cost * __popc(mask & low_bits(lane)) - BASE_SCORE * i32(lane);
        // No gain reaches 256, and lane 0 has no loss.
        const bool fits = lane <= room_after(best) + back;
        const u32 bases = least_of_warp<8>(255 + (fits ? min(loss, 0) : 0)).y;
        advance(best, bases - back, __popc(mask & low_bits(bases)) - __popc(mask & low_bits(back)));
    }

    __device__ void advance(Reach& reach, i32 bases, i32 mismatches) const {
        reach.walked += bases, reach.indexed += bases, reach.ungapped += bases;
        reach.differences += mismatches;
        reach.score += BASE_SCORE * bases - mismatch_cost * mismatches;
    }

    __device__ u32 room_after(const Reach& reach) const {
        return min(walked_end - reach.walked, indexed_end - reach.indexed);
    }

    __device__ u32 mask_at(u32 walked_base, u32 indexed_base) const {
        return mismatches(word_at(walked, walked_base), word_at(indexed, indexed_base));
    }
};
