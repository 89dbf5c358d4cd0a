// Banded alignment and its traceback, by the rules of src/mapping/scoring.rs. A thread holds a
// whole row of the band in registers.
#pragma once

#include "align_index.cuh"

constexpr u32 HALF_BAND = 15, BAND = 2 * HALF_BAND + 1;
constexpr i32 MISMATCH_COST = 5, UNKNOWN_COST = 2, VOID_COST = 128, GAP_OPEN_COST = 6;
constexpr i32 END_POINTS = 5;
constexpr u32 MAX_GAPLESS_EDITS = 1;
constexpr u32 INSERTED = 1 << 5;

struct alignas(8) Locus {
    u64 start;
    u16 strand, points, last_base, last_cell;

    __device__ bool has_band_of(const Locus& other) const {
        return start == other.start && strand == other.strand;
    }

    __device__ u64 position(u32 base, u32 cell) const { return start + base + cell - HALF_BAND; }
};
static_assert(sizeof(Locus) == 16);

struct Trace {
    u64 position;
    u16 first_base, last_base, edits, gaps;
};
static_assert(sizeof(Trace) == 16);

struct Gapless {
    i32 points;
    u32 edits;
};

__device__ inline Gapless gapless(const u64* strand, u32 len, const u64* genome, u64 start) {
    u32 edits = 0, unknown = 0;
    u64 is_void = 0;
    for (u32 base = 0; base < len; base += CODES_PER_WORD) {
        const u64 read = strand[base / CODES_PER_WORD], text = codes_from(genome, start + base);
        const u64 unequal = read ^ text, within = first_codes(len - base) & EACH_CODE;
        edits += __popcll((unequal | unequal >> 1 | unequal >> 2) & within);
        unknown += __popcll(read >> 2 & within);
        is_void |= text >> 1 & text >> 2 & within;
    }
    const i32 lost = (edits - unknown) * MISMATCH_COST + unknown * UNKNOWN_COST;
    return {is_void ? 0 : i32(len) + 2 * END_POINTS - lost, edits};
}

// Calls `visit(base, cell, points)` for each cell with the best alignment that ends by aligning
// that base, and `end_row(base)` after each row. Points below 0 count as 0.
template <typename Visit, typename EndRow>
__device__ inline void fill_band(const u64* strand, u32 len, const u64* genome, i32 head_start,
                                 const Locus& locus, Visit visit, EndRow end_row) {
    constexpr u32 EACH_BYTE = 0x01010101;
    i32 above[BAND], inserting[BAND + 1] = {};
#pragma unroll
    for (u32 cell = 0; cell < BAND; ++cell) above[cell] = END_POINTS + head_start;
    const u64 first = locus.position(0, 0);
    u64 left = codes_from(genome, first), right = codes_from(genome, first + CODES_PER_WORD);
    u64 read = 0, ahead = 0;
#pragma unroll 1
    for (u32 base = 0; base < len; ++base) {
        if (base % CODES_PER_WORD == 0) {
            read = strand[base / CODES_PER_WORD];
            ahead = codes_from(genome, first + base + 2 * CODES_PER_WORD);
        }
        // The points against each of the genome's eight codes, as signed bytes.
        const u32 code = read & 15;
        const u32 unequal = u8(1 - (code & UNKNOWN ? UNKNOWN_COST : MISMATCH_COST)) * EACH_BYTE;
        const u32 bases =
            unequal ^ (code & UNKNOWN ? 0 : u32(u8(1 - MISMATCH_COST) ^ 1) << 8 * code);
        const u32 others = unequal >> 8 | u32(u8(1 - VOID_COST)) << 24;
        i32 deleting = 0, four_points = 0;
#pragma unroll
        for (u32 cell = 0; cell < BAND; ++cell) {
            const u32 codes = (cell < CODES_PER_WORD ? left : right) >> (cell % CODES_PER_WORD * 4);
            if (cell % 4 == 0) four_points = __byte_perm(bases, others, codes);
            const i32 aligned = __dp4a(four_points, 1 << (cell % 4 * 8), above[cell]);
            const i32 opened = aligned - GAP_OPEN_COST - 1, inserted = inserting[cell + 1];
            above[cell] = max(max(max(aligned, inserted), deleting), 0);
            inserting[cell] = max(inserted - 1, opened);
            deleting = max(deleting - 1, opened);
            visit(base, cell, aligned);
        }
        end_row(base);
        left = left >> 4 | right << 60;
        right = right >> 4 | ahead << 60;
        ahead >>= 4;
        read >>= 4;
    }
}

// Completes `locus` with the best alignment in its band. Points are compared times 32, plus a
// preference for the middle of the band; of equal rows the last wins.
__device__ inline void score_band(const u64* strand, u32 len, const u64* genome, i32 head_start,
                                  Locus& locus) {
    constexpr i32 POINT = 32, NOTHING = POINT - 1;
    i32 most = NOTHING, best = 0, best_base = 0;
    const auto visit = [&](u32, u32 cell, i32 points) {
        const i32 rank = cell < HALF_BAND ? 2 * (HALF_BAND - cell) : 2 * (cell - HALF_BAND) + 1;
        most = max(most, points * POINT + (POINT - rank));
    };
    const auto end_row = [&](u32 base) {
        if (base + 1 == len) most += END_POINTS * POINT;
        const bool may_end = head_start == 0 || base + 1 == len;
        if (may_end && (most | NOTHING) >= best) best = most, best_base = base;
        most = NOTHING;
    };
    fill_band(strand, len, genome, head_start, locus, visit, end_row);
    const u32 rank = POINT - best % POINT;
    locus.points = max(best / POINT - head_start, 0);
    locus.last_base = best_base;
    locus.last_cell = rank % 2 ? HALF_BAND + rank / 2 : HALF_BAND - rank / 2;
}

// `cells` has room for the band, at every `stride`-th item.
__device__ inline Trace trace_back(const u64* strand, const u64* genome, i32 head_start,
                                   const Locus& locus, u16* cells, u32 stride, u16* gaps) {
    const auto aligned = [&](u32 base, u32 cell) -> u16& {
        return cells[(base * BAND + cell) * stride];
    };
    const auto visit = [&](u32 base, u32 cell, i32 points) {
        aligned(base, cell) = max(points, 0);
    };
    fill_band(strand, locus.last_base + 1, genome, head_start, locus, visit, [](u32) {});

    Trace trace = {0, 0, locus.last_base, 0, 0};
    u32 base = locus.last_base, cell = locus.last_cell;
    for (i32 points = aligned(base, cell);;) {
        const u32 code = code_at(strand, base), text = code_at(genome, locus.position(base, cell));
        const i32 unequal_cost = code & UNKNOWN ? UNKNOWN_COST : MISMATCH_COST;
        points += (text == VOID ? VOID_COST : code == text ? 0 : unequal_cost) - 1;
        trace.edits += code != text;
        if (base == 0 || points == 0) break;
        if (aligned(--base, cell) == points) continue;
        points += GAP_OPEN_COST;
        for (u32 len = 1; len < BAND; ++len) {
            ++points;
            const bool is_deletion = len <= cell && aligned(base, cell - len) == points;
            if (is_deletion) {
                cell -= len;
            } else if (len <= base && cell + len < BAND &&
                       aligned(base - len, cell + len) == points) {
                base -= len, cell += len;
            } else {
                continue;
            }
            gaps[trace.gaps++] = (base + 1) << 6 | (is_deletion ? 0 : INSERTED) | len;
            trace.edits += len;
            break;
        }
    }
    trace.position = locus.position(base, cell);
    trace.first_base = base;
    return trace;
}
