// Finds, checks and gathers FASTQ records. src/io/records/reads/cuda launches these kernels.

#include "newlines.cuh"
#include "records.cuh"

constexpr u32 TILE_BYTES = 8 << 10;

// A warp counts the line ends of a tile that lie in first..end.
extern "C" __global__ void __launch_bounds__(256)
    count_lines(const u8* __restrict__ text, u32 first, u32 end, u32* counts) {
    const u32 tile = global_thread() / WARP, lane = threadIdx.x % WARP;
    if (tile * TILE_BYTES > end) return;
    u32 count = 0;
    for (u32 at = 16 * lane; at < TILE_BYTES; at += 16 * WARP)
        count += __popc(newlines(text, tile * TILE_BYTES + at, first, end));
    count = warp_sum(count);
    if (lane == 0) counts[tile] = count;
}

// A warp writes where the lines after those ends start, given how many come before each tile.
extern "C" __global__ void __launch_bounds__(256)
    place_lines(const u8* __restrict__ text, u32 first, u32 end, const u32* __restrict__ before,
                u32* line_starts) {
    const u32 tile = global_thread() / WARP, lane = threadIdx.x % WARP;
    if (tile * TILE_BYTES > end) return;
    if (global_thread() == 0) line_starts[0] = first;
    u32 done = 1 + before[tile];
    for (u32 at = tile * TILE_BYTES + 16 * lane; at < (tile + 1) * TILE_BYTES; at += 16 * WARP) {
        u32 own = newlines(text, at, first, end);
        const u32 own_end = done + warp_prefix_sum(__popc(own));
        for (; own != 0; own &= own - 1) line_starts[own_end - __popc(own)] = at + __ffs(own);
        done = __shfl_sync(ALL_LANES, own_end, WARP - 1);
    }
}

// MAX_HEADER_BYTES in src/io/records/fastx/syntax.rs.
constexpr u32 MAX_HEADER_BYTES = 4096;

__device__ inline Line name_in(Line header) {
    u32 end = 1;
    while (end < header.len && header.bytes[end] != ' ' && header.bytes[end] != '\t') ++end;
    return {header.bytes + 1, end - 1};
}

// Whether this lane's share of the bytes of a line all pass.
template <typename Test>
__device__ bool share_passes(Line line, Test passes) {
    bool all_pass = true;
#pragma unroll 2
    for (u32 at = threadIdx.x % WARP; at < line.len; at += WARP) all_pass &= passes(line.bytes[at]);
    return all_pass;
}

// A warp lowers `first_odd` to its record unless the host would take that for one of four lines.
extern "C" __global__ void __launch_bounds__(256)
    check_records(Records records, u32 count, u32* first_odd) {
    const u32 record = global_thread() / WARP;
    if (record >= count) return;
    const Line header = records.line(record, 0), letters = records.letters(record);
    const Line separator = records.line(record, 2), qualities = records.line(record, 3);
    const auto is_no_return = [](u8 byte) { return byte != '\r'; };
    bool is_usual = header.bytes[0] == '@' && header.bytes[1] > ' ' && separator.bytes[0] == '+';
    is_usual &= letters.len == qualities.len;
    is_usual &= header.len < MAX_HEADER_BYTES || name_in(header).len < MAX_HEADER_BYTES;
    is_usual &= share_passes(header, is_no_return) & share_passes(separator, is_no_return);
    is_usual &= share_passes(letters, [](u8 byte) { return u8((byte | 0x20) - 'a') < 26; });
    is_usual &= share_passes(qualities, [](u8 byte) { return byte > ' '; });
    if (!__all_sync(ALL_LANES, is_usual) && threadIdx.x % WARP == 0) atomicMin(first_odd, record);
}

__device__ inline Line without_suffix(Line name) {
    if (name.len < 2) return name;
    const u8 mark = name.bytes[name.len - 2], digit = name.bytes[name.len - 1];
    const bool has_suffix = (mark == '/' || mark == '.' || mark == '_') && u8(digit - '1') < 4;
    return {name.bytes, name.len - 2 * has_suffix};
}

// A thread lowers `first_odd` to its pair unless the names are equal but for a last /1 or the like.
extern "C" __global__ void __launch_bounds__(256) check_mates(Fragments pairs, u32* first_odd) {
    const u32 pair = global_thread();
    if (pair >= pairs.count) return;
    const Line own = without_suffix(name_in(pairs.first.line(pair, 0)));
    const Line other = without_suffix(name_in(pairs.second.line(pair, 0)));
    bool are_alike = own.len == other.len;
    for (u32 at = 0; are_alike && at < own.len; ++at) are_alike = own.bytes[at] == other.bytes[at];
    if (!are_alike) atomicMin(first_odd, pair);
}

// A thread writes the bytes in the first `lines` of a fragment's records, or 0 unless it has the
// `wanted` kind of mark: 1 for any, or 0 for none.
extern "C" __global__ void __launch_bounds__(256)
    size_fragments(Fragments fragments, u32 lines, const u32* __restrict__ marks, u32 wanted,
                   u32* sizes) {
    const u32 fragment = global_thread();
    if (fragment >= fragments.count) return;
    u32 size = 0;
    for (u32 mate = 0; mate < fragments.mates; ++mate)
        size += fragments.of_mate(mate).start_of(fragment, lines).len;
    sizes[fragment] = (marks != nullptr && marks[fragment] != 0) == wanted ? size : 0;
}

// A warp copies those lines of a fragment, if it has a size.
extern "C" __global__ void __launch_bounds__(256)
    gather_fragments(Fragments fragments, u32 lines, const u32* __restrict__ places,
                     u8* __restrict__ target) {
    const u32 fragment = global_thread() / WARP;
    if (fragment >= fragments.count || places[fragment] == places[fragment + 1]) return;
    target += places[fragment];
    for (u32 mate = 0; mate < fragments.mates; ++mate) {
        const Line own = fragments.of_mate(mate).start_of(fragment, lines);
#pragma unroll 4
        for (u32 at = threadIdx.x % WARP; at < own.len; at += WARP)
            target[at] = __ldg(&own.bytes[at]);
        target += own.len;
    }
}
