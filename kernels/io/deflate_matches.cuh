// Finds the matches of a block on one warp: exactly those that src/io/output/bgzf/matches.rs finds,
// and with its names. All lanes take every step together.
#pragma once

#include "newlines.cuh"

constexpr u32 BLOCK_BYTES = 0xff00;
constexpr u32 PROBE = 8, TABLE_BITS = 12, MAX_LENGTH = 257, ECHO_BYTES = 128, MIN_ECHO = 3;
constexpr u32 WINDOW = 32 << 10;

enum Layout : u32 { LINES, BAM };

// It reads the three aligned words of 32 bits around these bytes.
__device__ inline u64 word_at(const u8* bytes) {
    const u32* const words = reinterpret_cast<const u32*>(u64(bytes) & ~3ull);
    const u32 low = __ldg(words), middle = __ldg(words + 1), high = __ldg(words + 2);
    const u32 shift = 8 * u64(bytes);
    return u64(__funnelshift_r(middle, high, shift)) << 32 | __funnelshift_r(low, middle, shift);
}

// Where the parts of a record of BAM would start. `end` is 0 unless it is a whole, short one.
struct Parts {
    static constexpr u32 FIXED_BYTES = 36, SHORT_BYTES = 4096;
    u32 sequence = 0, qualities = 0, tags = 0, end = 0;

    __device__ Parts(const u8* text, u32 len, u32 start) {
        if (start + FIXED_BYTES > len) return;
        const u32 size = word_at(text + start);
        const u64 counts = word_at(text + start + 16);
        const u32 bases = counts >> 32;
        if (size > SHORT_BYTES - 4 || bases > SHORT_BYTES) return;
        sequence = start + FIXED_BYTES + text[start + 12] + 4 * u16(counts);
        qualities = sequence + (bases + 1) / 2, tags = qualities + bases;
        if (tags <= start + 4 + size && start + 4 + size <= len) end = start + 4 + size;
    }
};

// Calls `tokens.add(text, first, end, length, distance)` for some literals and the match after
// them. The last call has a length of 0.
template <typename Tokens>
class Parser {
public:
    // `latest` is shared memory.
    __device__ Parser(const u8* text, u16* latest, Tokens& tokens)
        : text(text), latest(latest), tokens(tokens) {}

    __device__ void parse(Layout layout) {
        for (u32 slot = threadIdx.x; slot < 1 << TABLE_BITS; slot += WARP) latest[slot] = PROBE;
        __syncwarp();
        probe(layout == LINES ? parse_lines() : parse_bam(), LAST);
        tokens.add(text, done, BLOCK_BYTES, 0, 0);
    }

private:
    static constexpr u32 FIRST = PROBE + 1, LAST = BLOCK_BYTES - 3 * PROBE;
    const u8* text;
    u16* latest;
    Tokens& tokens;
    u32 done = 0;

    // Returns where the last line starts.
    __device__ u32 parse_lines() {
        u32 start = FIRST;
        for (i32 tile = -i32(u64(text) % 16); tile < i32(LAST); tile += 16 * WARP) {
            u32 own = newlines(text, tile + 16 * threadIdx.x, 0, LAST);
            while (const u32 lanes = __ballot_sync(ALL_LANES, own != 0)) {
                const u32 owner = __ffs(lanes) - 1;
                const u32 end = tile + 16 * owner + __shfl_sync(ALL_LANES, __ffs(own), owner);
                if (threadIdx.x == owner) own &= own - 1;
                probe(start, end);
                start = max(start, end);
            }
        }
        return start;
    }

    // Returns where the tags of the last record start.
    __device__ u32 parse_bam() {
        constexpr u32 LEN = LAST - ECHO_BYTES;
        u32 record = LEN, start = FIRST;
        for (u32 first = 0; record == LEN && first < Parts::SHORT_BYTES; first += WARP) {
            u32 end = first + threadIdx.x, count = 0;
#pragma unroll 1
            while (count < 4 && (end = Parts(text, LEN, end).end) != 0) ++count;
            if (const u32 lanes = __ballot_sync(ALL_LANES, count == 4))
                record = first + __ffs(lanes) - 1;
        }
        for (u32 previous = record;;) {
            const Parts parts(text, LEN, record);
            if (parts.end == 0) return start;
            probe(start, record);
            if (previous != record) echo(record, parts.sequence, record - previous);
            for (u32 at = parts.qualities; at < parts.tags; at += ECHO_BYTES)
                echo(at, parts.tags, 1);
            start = parts.tags, previous = record, record = parts.end;
        }
    }

    // The lanes try the next 32 probes, and those up to the first match count.
    __device__ void probe(u32 start, u32 end) {
        const u32 lane = threadIdx.x, lower_lanes = (1u << lane) - 1;
        for (u32 next = max(start, done); next < end;) {
            const u32 last_place = max(i32(end - PROBE), i32(start));
            const auto place = [=](u32 number) { return min(next + PROBE * number, last_place); };
            const u32 count = min((end - next + PROBE - 1) / PROBE, WARP);
            const u32 at = place(min(lane, count - 1));
            const u64 word = word_at(text + at);
            const u32 slot = word * 0x9e3779b97f4a7c15 >> (64 - TABLE_BITS);
            const u32 alike = __match_any_sync(ALL_LANES, slot);
            const u32 earlier =
                alike & lower_lanes ? place(31 - __clz(alike & lower_lanes)) : latest[slot];
            const bool is_match = lane < count && at - earlier - 1 < WINDOW && at >= done &&
                                  word_at(text + earlier) == word;
            const u32 matches = __ballot_sync(ALL_LANES, is_match);
            const u32 last = matches ? __ffs(matches) - 1 : count - 1;
            __syncwarp();
            if (31 - __clz(alike & ~0u >> (31 - last)) == lane) latest[slot] = at;
            __syncwarp();
            next = matches ? extend(place(last), __shfl_sync(ALL_LANES, at - earlier, last))
                           : next + PROBE * WARP;
        }
    }

    // Returns the end of the match around a probe. Lane 0 compares the word before that, and the
    // others those after it.
    __device__ u32 extend(u32 at, u32 distance) {
        const u32 lane = threadIdx.x, own = lane == 0 ? at - PROBE : at + PROBE * lane;
        const u64 differences =
            own + PROBE <= BLOCK_BYTES ? word_at(text + own) ^ word_at(text + own - distance) : 1;
        const u32 alike = (lane == 0 ? __clzll(differences) : __ffsll(differences) - 1) / 8;
        const u32 first = at - min(__shfl_sync(ALL_LANES, alike, 0), at - done);

        // The host compares 16 bytes at a time, until it has passed `furthest`.
        const u32 furthest = min(BLOCK_BYTES - 16, first + MAX_LENGTH - 16);
        u32 end = furthest + 16 - (furthest - at - PROBE) % 16;
        if (const u32 lanes = __ballot_sync(ALL_LANES, lane > 0 && differences != 0))
            end = min(end, __shfl_sync(ALL_LANES, own + alike, __ffs(lanes) - 1));
        repeat(first, end, distance);
        return end;
    }

    __device__ void echo(u32 start, u32 end, u32 distance) {
        using u128 = unsigned __int128;
        const auto trailing_zeros = [](u128 bits) {
            return u64(bits) ? __ffsll(u64(bits)) - 1 : 63 + __ffsll(u64(bits >> 64));
        };
        u128 alike = 0;
        for (u32 first = 0; first < ECHO_BYTES; first += WARP) {
            const u32 at = start + first + threadIdx.x;
            const bool is_alike = at >= done && at < end && text[at] == text[at - distance];
            alike |= u128(__ballot_sync(ALL_LANES, is_alike)) << first;
        }
        static_assert(MIN_ECHO == 3);
        for (u128 runs = alike & alike >> 1 & alike >> 2; runs != 0;) {
            const u32 first = trailing_zeros(runs), after = trailing_zeros(~(runs >> first));
            repeat(start + first, start + first + after + MIN_ECHO - 1, distance);
            runs &= runs + (u128(1) << first);
        }
    }

    __device__ void repeat(u32 first, u32 end, u32 distance) {
        tokens.add(text, done, first, end - first, distance);
        done = end;
    }
};
