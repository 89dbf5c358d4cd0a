// The text of a marker table, parsed into depths. src/radseq/markers/cuda.rs launches these.

#include "../engine/common.cuh"

constexpr u32 MAX_DIGITS = 10;
constexpr u32 ROWS_PER_SUM = 64;

// A warp parses a row, and each lane the cell that ends at its byte. `cells` has where each row's
// depths start and end. Anything that the host's parser would refuse sets `has_fault`.
extern "C" __global__ void parse_rows(const u8* __restrict__ text, const uint2* __restrict__ cells,
                                      u32 rows, u32 columns, u32* __restrict__ depths,
                                      u32* has_fault) {
    const u32 row = global_thread() / WARP, lane = threadIdx.x % WARP;
    if (row >= rows) return;
    const u32 start = cells[row].x, end = cells[row].y;
    u32 count = 0;
    bool is_valid = true;
    for (u32 first = start; first <= end; first += WARP) {
        const u32 at = first + lane;
        const bool ends_cell = at == end || (at < end && text[at] == '\t');
        const u32 ends = __ballot_sync(ALL_LANES, ends_cell);
        if (ends_cell) {
            u64 depth = 0, scale = 1;
            u32 digits = 0;
            // A tab always comes before the first cell.
            for (u8 byte; digits <= MAX_DIGITS && (byte = text[at - 1 - digits]) != '\t';
                 ++digits, scale *= 10) {
                is_valid &= u8(byte - '0') < 10;
                depth += scale * u8(byte - '0');
            }
            is_valid &= digits >= 1 && digits <= MAX_DIGITS && depth >> 32 == 0;
            const u32 column = count + __popc(ends & ((1u << lane) - 1));
            if (column < columns) depths[u64(row) * columns + column] = depth;
        }
        count += __popc(ends);
    }
    if (!is_valid || count != columns) *has_fault = 1;
}

// A thread adds some rows of one column to `sums`.
extern "C" __global__ void sum_columns(const u32* __restrict__ depths, u32 rows, u32 columns,
                                       u64* sums) {
    const u32 column = global_thread() % columns, first = global_thread() / columns * ROWS_PER_SUM;
    u64 sum = 0;
    for (u32 row = first; row < min(rows, first + ROWS_PER_SUM); ++row)
        sum += depths[u64(row) * columns + column];
    if (sum != 0) atomicAdd(&sums[column], sum);
}
