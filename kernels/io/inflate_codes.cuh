// The header of a deflate block (RFC 1951), and its Huffman codes.
#pragma once

#include "../engine/common.cuh"

struct Bits {
    const u32* words;
    u32 at;

    __device__ u32 peek() const { return __funnelshift_r(words[at / 32], words[at / 32 + 1], at); }

    __device__ u32 take(u32 count) {
        const u32 value = peek() & ((1 << count) - 1);
        at += count;
        return value;
    }
};

// What a complete code's words add up to, if one of n bits counts for COMPLETE >> n.
constexpr u32 COMPLETE = 1 << 15;
constexpr u32 END_OF_BLOCK = 256;

// The code in which a header gives the lengths of the other two. It fits in a thread's registers.
class HeaderCode {
public:
    // False unless it is complete.
    __device__ bool read(Bits& bits, u32 given) {
        u32 filled = 0;
#pragma unroll 1
        for (u32 index = 0; index < given; ++index) {
            // 16, 17, 18, 0, 8, 7, 9, 6, 10, and so on outwards.
            const u32 outward = index % 2 ? 9 - index / 2 : 6 + index / 2;
            const u32 symbol = index < 3 ? 16 + index : index == 3 ? 0 : outward;
            const u32 length = bits.take(3);
            for (u32 bit = 0; bit < 3; ++bit) planes[bit] |= (length >> bit & 1) << symbol;
            filled += (COMPLETE >> length) % COMPLETE;
        }
        return filled == COMPLETE;
    }

    __device__ u32 symbol(Bits& bits) const {
        u32 next = bits.peek(), rank = 0, symbols;
#pragma unroll
        for (u32 length = 1; length < 8; ++length, next >>= 1) {
            symbols = ~0u;
            for (u32 bit = 0; bit < 3; ++bit)
                symbols &= length >> bit & 1 ? planes[bit] : ~planes[bit];
            rank = 2 * rank + (next & 1), ++bits.at;
            if (rank < __popc(symbols)) break;
            rank -= __popc(symbols);
        }
#pragma unroll 1
        for (; rank > 0; --rank) symbols &= symbols - 1;
        return __ffs(symbols) - 1;
    }

private:
    // For each bit of a length, the symbols that have it.
    u32 planes[3] = {};
};

// Reads the header of a dynamic block from its fourth bit on, and calls `keep(first, end, length)`
// for each run of symbols. Returns how many are not distances, or 0 if the codes are not sound.
template <typename Keep>
__device__ u32 read_lengths(Bits& bits, u32& count, Keep keep) {
    const u32 first_distance = 257 + bits.take(5);
    count = first_distance + 1 + bits.take(5);
    HeaderCode code;
    if (first_distance > 286 || count - first_distance > 30 || !code.read(bits, 4 + bits.take(4)))
        return 0;
    u32 filled = 0, distances_filled = 0;
#pragma unroll 1
    for (u32 at = 0, length = 0; at < count;) {
        const u32 symbol = code.symbol(bits);
        const u32 extra = symbol < 16 ? 0 : symbol == 16 ? 2 : symbol == 17 ? 3 : 7;
        const u32 end = at + (symbol < 16 ? 1 : symbol < 18 ? 3 : 11) + bits.take(extra);
        if (symbol != 16) length = symbol < 16 ? symbol : 0;
        const u32 share = (COMPLETE >> length) % COMPLETE;
        const u32 middle = min(max(at, first_distance), end);
        filled += (middle - at) * share, distances_filled += (end - middle) * share;
        const bool lacks_end = length == 0 && at <= END_OF_BLOCK && END_OF_BLOCK < end;
        if (end > count || (symbol == 16 && at == 0) || filled > COMPLETE || lacks_end) return 0;
        keep(at, end, length);
        at = end;
    }
    // Half of the code is filled by a lone word of one bit, which `Code::build` checks.
    const auto may_be_sound = [](u32 sum) { return sum == COMPLETE || sum == COMPLETE / 2; };
    const bool has_distances = distances_filled > 0;
    return may_be_sound(filled) && (!has_distances || may_be_sound(distances_filled))
               ? first_distance
               : 0;
}

// What a code stands for: its own bits, the extra bits after it, a kind, and a value from bit 16.
using Entry = u32;
enum Kind : u32 { COPY = 0, LITERAL = 1 << 8, END = 2 << 8, INVALID = 4 << 8, LONG_CODE = 8 << 8 };

struct Lengths {
    __device__ static Entry meaning(u32 symbol) {
        if (symbol <= END_OF_BLOCK) return symbol == END_OF_BLOCK ? END : symbol << 16 | LITERAL;
        if (symbol >= 285) return symbol == 285 ? 258 << 16 : INVALID;
        const u32 code = symbol - 257, extra = code < 4 ? 0 : code / 4 - 1;
        return (3 + (code < 4 ? code : (4 + code % 4) << extra)) << 16 | extra << 4;
    }
};

struct Distances {
    __device__ static Entry meaning(u32 code) {
        if (code >= 30) return INVALID;
        const u32 extra = code < 2 ? 0 : code / 2 - 1;
        return (1 + (code < 2 ? code : (2 + code % 2) << extra)) << 16 | extra << 4;
    }
};

// A canonical Huffman code, with a table for its words of up to TABLE_BITS. A warp builds it.
template <typename Alphabet, u32 TABLE_BITS, u32 SYMBOLS>
struct Code {
    Entry table[1 << TABLE_BITS];
    // For each length: the end of its words, aligned to 15 bits, and the symbols that it ends
    // after.
    u16 word_ends[16], symbol_ends[16];
    u16 symbols[SYMBOLS];  // in order of their words

    // False unless the code is complete, or has at most one symbol, of one bit.
    __device__ bool build(const u8* lengths, u32 count) {
        __syncwarp();
        // Lane n sees to the words of n bits.
        const u32 lane = threadIdx.x;
        const auto is_own = [=](u32 symbol) { return lane > 0 && lengths[symbol] == lane; };
        u32 own = 0;
#pragma unroll 4
        for (u32 symbol = 0; symbol < count; ++symbol) own += is_own(symbol);
        const u32 symbol_end = warp_prefix_sum(own);
        const u32 word_end = warp_prefix_sum(own * (COMPLETE >> lane));
        if (lane < 16) symbol_ends[lane] = symbol_end, word_ends[lane] = word_end;
#pragma unroll 4
        for (u32 symbol = 0, at = symbol_end - own; symbol < count; ++symbol) {
            if (is_own(symbol)) symbols[at++] = symbol;
        }
        __syncwarp();
#pragma unroll 1
        for (u32 bits = lane; bits < 1 << TABLE_BITS; bits += WARP)
            table[bits] = search(bits, 1, TABLE_BITS, LONG_CODE);
        __syncwarp();
        return word_ends[15] == COMPLETE || word_ends[15] == word_ends[1];
    }

    // Takes a word and its extra bits. Returns its kind, and its value from bit 16.
    __device__ Entry read(Bits& bits) const {
        const u32 next = bits.peek();
        Entry entry = table[next % (1 << TABLE_BITS)];
        if (entry & LONG_CODE) entry = search(next, TABLE_BITS + 1, 15, INVALID);
        const u32 length = entry & 15, extra = entry >> 4 & 15;
        bits.at += length + extra;
        return entry + ((next >> length & ((1 << extra) - 1)) << 16);
    }

private:
    __device__ Entry search(u32 bits, u32 shortest, u32 longest, Kind otherwise) const {
        const u32 word = __brev(bits) >> 17;
#pragma unroll 1
        for (u32 length = shortest; length <= longest; ++length) {
            if (word >= word_ends[length]) continue;
            const u32 rank = (word - word_ends[length - 1]) >> (15 - length);
            return Alphabet::meaning(symbols[symbol_ends[length - 1] + rank]) | length;
        }
        return otherwise;
    }
};

struct Codes {
    Code<Lengths, 10, 288> lengths;
    Code<Distances, 8, 32> distances;
    u8 word_lengths[288 + 32];

    // Reads the rest of a block's header. All lanes read it alike.
    __device__ bool read(Bits& bits, bool is_fixed) {
        const auto keep = [this](u32 first, u32 end, u32 length) {
#pragma unroll 1
            for (u32 at = first + threadIdx.x; at < end; at += WARP) word_lengths[at] = length;
        };
        __syncwarp();
        u32 first_distance = 288, count = 288 + 32;
        if (is_fixed) {
            keep(0, 144, 8), keep(144, 256, 9), keep(256, 280, 7), keep(280, 288, 8);
            keep(288, count, 5);
        } else {
            first_distance = read_lengths(bits, count, keep);
        }
        return first_distance > 0 && lengths.build(word_lengths, first_distance) &&
               distances.build(word_lengths + first_distance, count - first_distance);
    }
};
