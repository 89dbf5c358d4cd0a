// The exact Gram matrix of a table's columns, on integer tensor cores. src/radseq/pca/cuda.rs
// launches these.
//
// A value is split into two bytes, so that every product is of 8-bit numbers. The last column is
// all ones, which makes its row of the matrix the sums of the others.

#include <mma.h>

#include "../engine/common.cuh"

using namespace nvcuda;

constexpr u32 FRAGMENT = 16;
constexpr u32 TILE = 2 * FRAGMENT;
// This many products of two bytes add up to less than 2^31.
constexpr u32 ROWS_PER_WARP = 2048;
constexpr u32 WARPS = 4;
constexpr u32 DEPTH = 0, PRESENCE = 1, CORRECTED = 2;
// As in src/radseq/pca/corrected.rs.
constexpr float UNIT = 8, MAX_VALUE = 127;

// A warp splits a row into bytes. A row with too few carriers, or that is past the last, becomes
// zeros; so does one too deep for two bytes, which is marked in `is_deep` for the host.
extern "C" __global__ void split_bytes(const u32* __restrict__ depths, u32 rows, u32 padded_rows,
                                       u32 columns, u32 width, u32 min_depth, u32 values,
                                       u32 min_carriers, u8* __restrict__ low,
                                       u8* __restrict__ high, u32* __restrict__ has_high,
                                       u8* __restrict__ is_deep) {
    const u32 row = global_thread() / WARP, lane = threadIdx.x % WARP;
    if (row >= padded_rows) return;
    const u32* const own = depths + u64(row) * columns;
    u32 deepest = 0, carriers = 0;
    u64 reads = 0;
    for (u32 column = lane; row < rows && column < columns; column += WARP)
        deepest = max(deepest, own[column]), carriers += own[column] >= min_depth,
        reads += own[column];
    for (u32 step = 1; step < WARP; step *= 2) {
        carriers += __shfl_xor_sync(ALL_LANES, carriers, step);
        reads += __shfl_xor_sync(ALL_LANES, reads, step);
    }
    const bool is_tested = carriers >= (values == CORRECTED ? min_carriers : 1);
    const bool is_too_deep =
        is_tested && values == DEPTH && __any_sync(ALL_LANES, deepest >> 16 != 0);
    // Each step is rounded on its own, as on the host.
    const float mean = __fdiv_rn(reads, columns);
    const float scale = __fdiv_rn(UNIT, __fsqrt_rn(__fmul_rn(mean, __fadd_rn(mean, 4))));
    const auto value_of = [&](u32 depth) -> u32 {
        if (values == CORRECTED) return rintf(min(__fmul_rn(depth, scale), MAX_VALUE));
        return values == PRESENCE ? depth >= min_depth : depth;
    };
    if (lane == 0 && row < rows) is_deep[row] = is_too_deep;

    for (u32 column = lane; column < width; column += WARP) {
        u32 value = 0;
        if (is_tested && !is_too_deep && column <= columns) {
            value = column == columns ? 1 : value_of(own[column]);
        }
        low[u64(row) * width + column] = value, high[u64(row) * width + column] = value >> 8;
        if (value >> 8 != 0) has_high[row / FRAGMENT] = 1;
    }
}

using Sums = wmma::fragment<wmma::accumulator, FRAGMENT, FRAGMENT, FRAGMENT, i32>[2][2];

// Adds the products of one tile's columns in `a` and `b`, over 16 rows.
__device__ inline void multiply(Sums& sums, const u8* a, const u8* b, u32 width) {
    wmma::fragment<wmma::matrix_a, FRAGMENT, FRAGMENT, FRAGMENT, u8, wmma::col_major> left[2];
    wmma::fragment<wmma::matrix_b, FRAGMENT, FRAGMENT, FRAGMENT, u8, wmma::row_major> right[2];
    for (u32 i = 0; i < 2; ++i) {
        wmma::load_matrix_sync(left[i], a + i * FRAGMENT, width);
        wmma::load_matrix_sync(right[i], b + i * FRAGMENT, width);
    }
    for (u32 i = 0; i < 2; ++i) {
        for (u32 j = 0; j < 2; ++j) wmma::mma_sync(sums[i][j], left[i], right[j], sums[i][j]);
    }
}

// A warp adds some rows to one tile on or under the diagonal. `totals` is the lower triangle of
// the `size` columns, row by row.
extern "C" __global__ void __launch_bounds__(WARPS* WARP)
    add_products(const u8* low, const u8* high, const u32* __restrict__ has_high, u32 padded_rows,
                 u32 size, u32 width, u64* totals) {
    __shared__ __align__(32) i32 staged[WARPS][TILE * TILE];
    const u32 warp = threadIdx.x / WARP, tiles = width / TILE, tile = blockIdx.x * WARPS + warp;
    const u32 top = tile / tiles * TILE, left = tile % tiles * TILE;
    if (top >= width || left > top) return;
    const u32 first = blockIdx.y * ROWS_PER_WARP, end = min(padded_rows, first + ROWS_PER_WARP);

    // Low by low, low by high, high by low, and high by high. Most rows have no high bytes.
#pragma unroll 1
    for (u32 part = 0; part < 4; ++part) {
        const u8 *const a = (part & 2 ? high : low) + top, *const b =
                                                               (part & 1 ? high : low) + left;
        Sums sums;
        for (auto& line : sums) {
            for (auto& sum : line) wmma::fill_fragment(sum, 0);
        }
        bool has_products = false;
#pragma unroll 1
        for (u32 row = first; row < end; row += FRAGMENT) {
            if (part != 0 && !has_high[row / FRAGMENT]) continue;
            multiply(sums, a + u64(row) * width, b + u64(row) * width, width);
            has_products = true;
        }
        if (!has_products) return;

        for (u32 i = 0; i < 2; ++i) {
            for (u32 j = 0; j < 2; ++j) {
                wmma::store_matrix_sync(&staged[warp][(i * TILE + j) * FRAGMENT], sums[i][j], TILE,
                                        wmma::mem_row_major);
            }
        }
        __syncwarp();
#pragma unroll 1
        for (u32 i = top, j = left + threadIdx.x % WARP; i < min(size, top + TILE); ++i) {
            const u64 sum = u64(staged[warp][(i - top) * TILE + j - left]) << 8 * __popc(part);
            if (j <= i && sum != 0) atomicAdd(&totals[u64(i) * (i + 1) / 2 + j], sum);
        }
        __syncwarp();
    }
}
