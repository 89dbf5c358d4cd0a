// Decodes a run of deflate blocks on one warp.
//
// Each lane takes a segment of the bits, from a guess at where a word starts. Huffman codes fall
// into step by themselves, so it nearly always ends at a true word, where the next lane tries
// again.
#pragma once

#include "inflate_codes.cuh"

// A token stands at the first byte that it makes, with zeros after it. A match has its distance
// less one, and ends at the next token.
constexpr u32 LITERAL_TOKEN = 0x100, MATCH_TOKEN = 0x8000;
// Text is made of tokens in stretches of this size, each of which starts with one.
constexpr u32 STRETCH = 64 << 10;

// Odd, so that the lanes read different banks. Codes of 2, 3, 4, 6 or 8 bits stay in step.
constexpr u32 SEGMENT_WORDS = 33;
constexpr u32 MAX_RUN_TEXT = 32 << 20;

struct Workspace {
    Codes codes;
    u32 words[WARP * SEGMENT_WORDS + 4];
};

// Where a run's tokens go, if they are wanted.
struct NoTokens {
    static constexpr bool ARE_WANTED = false;
    __device__ void literal(u32, u32) {}
    __device__ void match(u32, u32, u32) {}
};

struct Tokens {
    static constexpr bool ARE_WANTED = true;
    u16* all;
    u32 first;
    u32 history;  // the member's text before the run, as far as a match could reach
    bool reaches_too_far = false;

    __device__ void literal(u32 at, u32 byte) { all[first + at] = LITERAL_TOKEN | byte; }

    __device__ void match(u32 at, u32 length, u32 distance) {
        reaches_too_far |= distance > history + at;
        const u32 start = first + at, last_stretch = (start + length - 1) / STRETCH * STRETCH;
        all[start] = MATCH_TOKEN | (distance - 1);
        if (last_stretch > start) all[last_stretch] = MATCH_TOKEN | (distance - 1);
    }
};

// What a lane has found in its segment.
struct Segment {
    u32 end_bit, text_len;
    u32 stop;  // END, INVALID or 0
};

template <typename Sink>
__device__ Segment decode_segment(const Workspace& space, u32 first_bit, u32 limit, u32 text_start,
                                  Sink& tokens) {
    Bits bits{space.words, first_bit};
    u32 at = text_start, stop = 0;
    while (bits.at < limit && stop == 0) {
        const Entry entry = space.codes.lengths.read(bits);
        stop = entry & (END | INVALID);
        if (entry & LITERAL) {
            tokens.literal(at++, entry >> 16);
        } else if (stop == 0) {
            const Entry distance = space.codes.distances.read(bits);
            tokens.match(at, entry >> 16, distance >> 16);
            at += entry >> 16, stop = distance & INVALID;
        }
    }
    return {bits.at, at - text_start, stop};
}

// Reads blocks. Whatever is wrong with them, it reads under 8 KiB past `end_bit`, and ends.
template <typename Sink>
struct BlockReader {
    Workspace& space;
    Bits bits;
    u32 end_bit;
    Sink tokens;
    u32 text_len = 0;
    bool has_ended_member = false;

    // False if the next block is not sound, or passes a limit.
    __device__ bool read_block() {
        has_ended_member = bits.take(1);
        const u32 kind = bits.take(2);
        if (kind == 0) return read_stored();
        return kind < 3 && space.codes.read(bits, kind == 1) && read_coded();
    }

private:
    __device__ bool is_within_limits() const {
        return bits.at <= end_bit && text_len <= MAX_RUN_TEXT;
    }

    __device__ bool read_stored() {
        bits.at = (bits.at + 7) / 8 * 8;
        const u32 length = bits.take(16), check = bits.take(16), text_start = text_len;
        const u8* const bytes = reinterpret_cast<const u8*>(bits.words) + bits.at / 8;
        bits.at += 8 * length, text_len += length;
        if ((length ^ check) != 0xffff || !is_within_limits()) return false;
        for (u32 at = threadIdx.x; Sink::ARE_WANTED && at < length; at += WARP)
            tokens.literal(text_start + at, bytes[at]);
        return true;
    }

    __device__ bool read_coded() {
        const u32 lane = threadIdx.x;
        u32 stop = 0;
        while (stop == 0 && is_within_limits()) {
            const u32 first_word = bits.at / 32;
            __syncwarp();
            for (u32 word = lane; word < sizeof space.words / 4; word += WARP)
                space.words[word] = bits.words[first_word + word];
            __syncwarp();

            u32 first_bit = bits.at % 32 + 32 * SEGMENT_WORDS * lane, last_lane;
            const u32 limit = first_bit + 32 * SEGMENT_WORDS;
            Segment own{};
            for (bool has_moved = true;;) {
                NoTokens none;
                if (has_moved) own = decode_segment(space, first_bit, limit, 0, none);
                last_lane = __ffs(__ballot_sync(ALL_LANES, own.stop != 0) | 1u << 31) - 1;
                const u32 due = __shfl_up_sync(ALL_LANES, own.stop ? limit : own.end_bit, 1);
                has_moved = lane > 0 && due != first_bit;
                if (has_moved) first_bit = due;
                if (!__any_sync(ALL_LANES, has_moved && lane <= last_lane)) break;
            }

            const u32 text_end = text_len + warp_prefix_sum(own.text_len);
            if (Sink::ARE_WANTED && lane <= last_lane)
                decode_segment(space, first_bit, limit, text_end - own.text_len, tokens);
            text_len = __shfl_sync(ALL_LANES, text_end, last_lane);
            bits.at = 32 * first_word + __shfl_sync(ALL_LANES, own.end_bit, last_lane);
            stop = __shfl_sync(ALL_LANES, own.stop, last_lane);
        }
        return stop == END && is_within_limits();
    }
};
