// A read's hits, the selection of their rows, and the places found. The structs and the rules are
// those of src/mapping/deque.rs and src/mapping/search.rs.
#pragma once

#include "align_band.cuh"
#include "../sequence/kmer.cuh"

constexpr u32 SLOTS_PER_WORD = 2, MAX_HITS = 100, KEPT = 6, MAX_RARE_ROWS = 3;
constexpr u64 STRIDE = 0xfffffffb;
constexpr i32 CERTAIN_LEAD = 3 * MISMATCH_COST;
constexpr u32 MAX_SPLIT = 1000, MIN_HALF = 20;

enum Selection : u32 { RANDOM, ORDERED };

struct Read {
    u64 key;
    u32 first_word;
    u16 len, max_points;

    __device__ u32 strand_words() const { return (len + CODES_PER_WORD - 1) / CODES_PER_WORD; }

    __device__ const u64* strand(const u64* words, u32 strand) const {
        return words + first_word + strand * strand_words();
    }

    __device__ u32 first_slot() const { return first_word * SLOTS_PER_WORD; }
};
static_assert(sizeof(Read) == 16);

struct Pass {
    u32 number, skipped_bases, seed_bases, narrow_rows, tries, max_draws;
    i32 enough_lead;

    __device__ bool is_repeat(u32 bases, u64 rows) const {
        return bases >= 2 * seed_bases && rows > 4 * narrow_rows;
    }
};
static_assert(sizeof(Pass) == 28);

struct Draw {
    u64 row;
    u16 offset;
    u8 strand;
    bool clears_seed, is_wide;
    u8 doublings;
};

struct Hit {
    u64 first_row, weight_sum;
    u32 rows, taken;
    u16 offset, strand;
    u16 is_uncleared, is_simple;

    __device__ u64 order() const {
        return u64(is_simple) << 63 | u64(rows) << 24 | strand << 16 | offset;
    }

    __device__ u64 weight() const {
        const u64 capped = min(u64(rows) << 8 * is_simple, 1ull << 24);
        return (1ull << 48) / (capped * capped);
    }

    __device__ Draw take(u64 key, const Pass& pass) {
        const u64 first = hash_kmer(first_row, key) >> 32, steps = taken++ * STRIDE;
        const u8 doublings = max(__clz(pass.tries) - __clz(rows), 0);
        return {first_row + (rows > 1 ? (first + steps) % rows : 0),
                offset,
                u8(strand),
                taken == rows && is_uncleared,
                rows > pass.narrow_rows || is_simple,
                doublings};
    }
};
static_assert(sizeof(Hit) == 32);

struct Deque {
    u64 total_weight;
    u16 len, top;
    u32 draws;

    // `hit` may be one of `hits` beyond the deque's end.
    __device__ void insert(Hit* hits, const Hit hit) {
        u32 slot = len++;
        for (; slot > 0 && hits[slot - 1].order() > hit.order(); --slot)
            hits[slot] = hits[slot - 1];
        hits[slot] = hit;
    }

    __device__ void open(Hit* hits) {
        len = min(u32(len), MAX_HITS);
        for (u32 node = 0; node < len; ++node) {
            const u64 weight = hits[node].weight();
            total_weight += weight;
            const u64 sum = hits[node].weight_sum += weight;
            if (const u32 parent = node | (node + 1); parent < len) hits[parent].weight_sum += sum;
        }
    }

    __device__ bool has_more(const Pass& pass) const {
        return total_weight > 0 && draws < pass.max_draws;
    }

    // The first hit at which the running sum of weights exceeds a random number.
    __device__ u32 descend(const Hit* hits, u64 key, const Pass& pass) const {
        u64 lot = __umul64hi(hash_kmer(u64(pass.number) << 32 | draws, ~key), total_weight);
        u32 passed = 0;
        for (u32 step = 1u << (31 - __clz(u32(len))); step > 0; step /= 2) {
            if (passed + step > len) continue;
            const u64 sum = hits[passed + step - 1].weight_sum;
            if (sum <= lot) lot -= sum, passed += step;
        }
        return passed;
    }

    __device__ Draw select(Hit* hits, u64 key, const Pass& pass, Selection order) {
        const u32 chosen = order == ORDERED ? top : descend(hits, key, pass);
        ++draws;
        Hit& hit = hits[chosen];
        const Draw draw = hit.take(key, pass);
        if (hit.taken == hit.rows) {
            const u64 weight = hit.weight();
            total_weight -= weight, ++top;
            for (u32 node = chosen; node < len; node |= node + 1) hits[node].weight_sum -= weight;
        }
        return draw;
    }
};
static_assert(sizeof(Deque) == 16);

__device__ inline u64 diagonal(const Locus& locus) { return locus.start + locus.last_cell; }

__device__ inline bool is_same_place(const Locus& a, const Locus& b, const Read& read) {
    const bool is_gapless = min(i32(a.points), i32(b.points)) + MISMATCH_COST >= read.max_points;
    const bool is_half = u32(abs(a.last_base - b.last_base)) >= MIN_HALF;
    const u64 reach = is_gapless ? 0 : is_half ? MAX_SPLIT : HALF_BAND;
    return a.strand == b.strand && diagonal(a) - diagonal(b) + reach <= 2 * reach;
}

__device__ inline bool outranks(const Locus& a, const Locus& b, u64 key) {
    if (a.points != b.points) return a.points > b.points;
    return hash_kmer(diagonal(a) << 1 | a.strand, key) >
           hash_kmer(diagonal(b) << 1 | b.strand, key);
}

struct Search {
    Locus kept[KEPT];
    Deque deque;
    i32 crowd_points, crowd_doublings;
    u16 cleared[2], differences, failures;

    __device__ void count_differences() {
        differences = max(u32(differences), min(u32(cleared[0]), u32(cleared[1])));
    }

    __device__ i32 unseen_points(const Read& read) const {
        return read.max_points - differences * MISMATCH_COST;
    }

    __device__ bool is_settled(const Read& read, i32 lead) const {
        const i32 best = kept[0].points, rival = kept[1].points, last = kept[KEPT - 1].points;
        const i32 unseen = unseen_points(read);
        return best > 0 &&
               (best >= unseen + lead || rival > unseen || (last == best && best >= unseen));
    }

    __device__ bool keep(const Locus& locus, const Read& read) {
        const u64 key = read.key;
        if (locus.points == 0 || locus.points < kept[KEPT - 1].points) return false;
        u32 same = 0;
        while (same < KEPT && !(kept[same].points > 0 && is_same_place(kept[same], locus, read)))
            ++same;
        u32 slot = min(same, KEPT - 1);
        const bool gains_points = locus.points > kept[slot].points;
        if (!gains_points && (same < KEPT || !outranks(locus, kept[slot], key))) return false;
        for (; slot > 0 && outranks(locus, kept[slot - 1], key); --slot)
            kept[slot] = kept[slot - 1];
        kept[slot] = locus;
        return gains_points && slot < 2;
    }

    __device__ bool reduce(const Read& read, const Pass& pass, const Draw& draw,
                           const Locus& locus) {
        const bool is_gain = keep(locus, read);
        if (draw.is_wide && locus.points + draw.doublings > crowd_points + crowd_doublings &&
            !is_same_place(kept[0], locus, read))
            crowd_points = locus.points, crowd_doublings = draw.doublings;
        if (draw.clears_seed) ++cleared[draw.strand], count_differences();
        failures = is_gain ? 0 : failures + draw.is_wide;
        return failures < pass.tries && !is_settled(read, CERTAIN_LEAD);
    }
};
static_assert(sizeof(Search) == 128);
