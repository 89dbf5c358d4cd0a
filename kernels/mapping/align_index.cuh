// The FM-index and the genome's codes, as src/mapping/index/fm.rs and src/mapping/codes.rs lay them
// out.
#pragma once

#include "../engine/common.cuh"

constexpr u32 CODES_PER_WORD = 16;
constexpr u64 EACH_CODE = 0x1111111111111111;
constexpr u32 COMPLEMENT = 2, UNKNOWN = 4, VOID = 7;
constexpr u32 BLOCK_ROWS = 128;

__device__ inline u64 bits_from(const u64* words, u64 bit) {
    const u32 shift = bit % 64;
    return __ldg(&words[bit / 64]) >> shift | __ldg(&words[bit / 64 + 1]) << 1 << (63 - shift);
}

__device__ inline u64 codes_from(const u64* words, u64 place) {
    return bits_from(words, place * 4);
}

__device__ inline u32 code_at(const u64* words, u64 place) {
    return __ldg(&words[place / CODES_PER_WORD]) >> (place % CODES_PER_WORD * 4) & 15;
}

__device__ inline u64 first_codes(u32 count) {
    return ~0ull >> 4 * (CODES_PER_WORD - min(count, CODES_PER_WORD));
}

__device__ inline u32 squeeze(u64 word) {
    u64 x = (word & 0x0303030303030303) | (word >> 2 & 0x0c0c0c0c0c0c0c0c);
    x = (x | x >> 4) & 0x00ff00ff00ff00ff;
    x = (x | x >> 8) & 0x0000ffff0000ffff;
    return x | x >> 16;
}

struct alignas(16) Planes {
    u64 low, high;
};

struct Block {
    u64 leads_to[4];
    Planes planes[2];
};
static_assert(sizeof(Block) == 64);

struct Rows {
    u64 start, end;
};

// Rows and positions are kept in range here, whatever the file holds.
struct Fm {
    const u64* genome;
    const Block* blocks;
    const u64* prefixes;
    const u64* samples;
    u64 whole_row, bits, prefix_bases, sampling_shift, rows;

    __device__ u64 number(const u64* words, u64 index) const {
        return bits_from(words, index * bits) & ((1ull << bits) - 1);
    }

    __device__ Rows rows_of(u64 prefix) const {
        return {number(prefixes, prefix), min(number(prefixes, prefix + 1), rows)};
    }

    __device__ u64 step(u64 row, u32 base) const {
        const Block& block = blocks[row / BLOCK_ROWS];
        const u64 low_flip = u64(base & 1) - 1, high_flip = u64(base >> 1) - 1;
        const Planes early = block.planes[0], late = block.planes[1];
        const u64 before = (1ull << row % 64) - 1;
        const bool is_late = row % BLOCK_ROWS >= 64;
        const u32 count =
            __popcll((early.low ^ low_flip) & (early.high ^ high_flip) &
                     (is_late ? ~0ull : before)) +
            __popcll((late.low ^ low_flip) & (late.high ^ high_flip) & (is_late ? before : 0));
        return min(block.leads_to[base] + count - (base == 0 && row > whole_row), rows);
    }

    __device__ u64 locate(u64 row) const {
        u64 steps = 0;
        for (; (row & ((1ull << sampling_shift) - 1)) && steps < rows - 1; ++steps) {
            if (row == whole_row) return steps;
            const Planes planes = blocks[row / BLOCK_ROWS].planes[row / 64 % 2];
            const u32 base = (planes.low >> row % 64 & 1) | (planes.high >> row % 64 & 1) << 1;
            row = min(step(row, base), rows - 1);
        }
        return min(number(samples, row >> sampling_shift) + steps, rows - 1);
    }
};
static_assert(sizeof(Fm) == 72);
