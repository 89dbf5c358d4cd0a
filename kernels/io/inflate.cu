// Inflates gzip members (RFC 1951), a warp for each. src/io/compression/cuda/mod.rs launches this.
//
// Huffman codes can only be read in order, so all lanes read them alike, and each keeps one of 32
// symbols. The lanes then write those side by side. Whatever is wrong with the data, every access
// stays within the member's own bytes, and every loop ends.

#include "../engine/common.cuh"

struct Member {
    u32 first_byte, end_byte;  // of its deflate stream
    u32 text_start, text_len;
    u32 crc;
};
static_assert(sizeof(Member) == 20);

class Bits {
public:
    __device__ Bits(const u32* words, u32 first_byte, u32 end_byte)
        : words(words), end_byte(end_byte) {
        seek(first_byte);
    }

    __device__ void seek(u32 byte) {
        index = byte / 4, buffer = 0, count = 0, next = load();
        peek();
        skip(byte % 4 * 8);
    }

    // At least 32 bits.
    __device__ u32 peek() {
        if (count < 32) {
            buffer |= u64(next) << count;
            count += 32, ++index, next = load();
        }
        return buffer;
    }

    __device__ void skip(u32 bits) { buffer >>= bits, count -= bits; }

    __device__ u32 take(u32 bits) {
        const u32 value = peek() & ((1 << bits) - 1);
        skip(bits);
        return value;
    }

    // The first byte of which no bit has been taken.
    __device__ u32 byte() const { return 4 * index - count / 8; }

private:
    const u32* words;
    u32 end_byte, index, next, count;
    u64 buffer;

    __device__ u32 load() const { return __ldg(&words[min(index, end_byte / 4)]); }
};

// What a code stands for: its own bits, the extra bits after it, a kind, and a value from bit 16.
using Entry = u32;
enum Kind : u32 { COPY = 0, LITERAL = 1 << 8, END = 2 << 8, INVALID = 4 << 8, LONG_CODE = 8 << 8 };

struct Plain {
    __device__ static Entry meaning(u32 symbol) { return symbol << 16; }
};

struct Lengths {
    __device__ static Entry meaning(u32 symbol) {
        if (symbol <= 256) return symbol == 256 ? END : symbol << 16 | LITERAL;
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

// A canonical Huffman code, with a table for its codes of up to TABLE_BITS.
template <typename Alphabet, u32 TABLE_BITS, u32 SYMBOLS>
struct Code {
    Entry table[1 << TABLE_BITS];
    u16 counts[16];
    u16 symbols[SYMBOLS];  // in order of their codes

    // False unless the code is complete, or has at most one symbol, of one bit.
    __device__ bool build(const u8* lengths, u32 count) {
        __syncwarp();
        // Lane n sees to the codes of n bits.
        const u32 lane = threadIdx.x;
        const auto is_own = [=](u32 symbol) { return lane > 0 && lengths[symbol] == lane; };
        u32 own = 0;
#pragma unroll 1
        for (u32 symbol = 0; symbol < count; ++symbol) own += is_own(symbol);
        if (lane < 16) counts[lane] = own;
#pragma unroll 1
        for (u32 symbol = 0, at = warp_prefix_sum(own) - own; symbol < count; ++symbol) {
            if (is_own(symbol)) symbols[at++] = symbol;
        }
        const u32 filled = warp_sum(lane < 16 ? own << (15 - lane) : 0);
        __syncwarp();
#pragma unroll 1
        for (u32 bits = lane; bits < 1 << TABLE_BITS; bits += WARP)
            table[bits] = search(bits, TABLE_BITS, LONG_CODE);
        __syncwarp();
        return filled == 1 << 15 || filled == 0 || (filled == 1 << 14 && counts[1] == 1);
    }

    // Takes a code and its extra bits. Returns its kind, and its value from bit 16.
    __device__ Entry read(Bits& bits) const {
        const u32 next = bits.peek();
        Entry entry = table[next % (1 << TABLE_BITS)];
        if (entry & LONG_CODE) entry = search(next, 15, INVALID);
        const u32 length = entry & 15, extra = entry >> 4 & 15;
        bits.skip(length + extra);
        return entry + ((next >> length & ((1 << extra) - 1)) << 16);
    }

private:
    __device__ Entry search(u32 bits, u32 longest, Kind otherwise) const {
#pragma unroll 1
        for (u32 length = 1, rank = 0, shorter = 0; length <= longest; ++length, bits >>= 1) {
            rank = 2 * rank + (bits & 1);
            if (rank < counts[length]) return Alphabet::meaning(symbols[shorter + rank]) | length;
            rank -= counts[length], shorter += counts[length];
        }
        return otherwise;
    }
};

struct Codes {
    Code<Lengths, 10, 288> lengths;
    Code<Distances, 9, 32> distances;
    Code<Plain, 7, 19> header;
    u8 sizes[288 + 32];

    // Reads the rest of a block's header.
    __device__ bool read(Bits& bits, bool is_fixed) {
        __syncwarp();
        u32 first_distance = 288, count = 288 + 32;
        if (is_fixed) {
            for (u32 symbol = threadIdx.x; symbol < count; symbol += WARP)
                sizes[symbol] = symbol < 144 ? 8 : symbol < 256 ? 9 : symbol < 280 ? 7 : symbol < 288 ? 8 : 5;
        } else {
            first_distance = 257 + bits.take(5), count = first_distance + 1 + bits.take(5);
            if (first_distance > 286 || count - first_distance > 30 || !read_sizes(bits, count))
                return false;
        }
        return lengths.build(sizes, first_distance) &&
               distances.build(sizes + first_distance, count - first_distance);
    }

private:
    __device__ bool read_sizes(Bits& bits, u32 count) {
        const u32 given = 4 + bits.take(4);
#pragma unroll 1
        for (u32 index = 0; index < 19; ++index) {
            // 16, 17, 18, 0, 8, 7, 9, 6, 10, and so on outwards.
            const u32 symbol = index < 3 ? 16 + index : index == 3 ? 0 : index % 2 ? 9 - index / 2 : 6 + index / 2;
            const u32 size = index < given ? bits.take(3) : 0;
            if (threadIdx.x == 0) sizes[symbol] = size;
        }
        if (!header.build(sizes, 19)) return false;
        for (u32 at = 0, size = 0; at < count;) {
            const Entry entry = header.read(bits);
            const u32 symbol = entry >> 16;
            const u32 extra = symbol < 16 ? 0 : symbol == 16 ? 2 : symbol == 17 ? 3 : 7;
            const u32 end = at + (symbol < 16 ? 1 : symbol < 18 ? 3 : 11) + bits.take(extra);
            if (entry & INVALID || end > count || (symbol == 16 && at == 0)) return false;
            if (symbol != 16) size = symbol < 16 ? symbol : 0;
            for (at += threadIdx.x; at < end; at += WARP) sizes[at] = size;
            at = end;
        }
        return true;
    }
};

struct Text {
    u8* bytes;
    u32 written, len;

    // Writes a symbol from each lane: `length` bytes from `distance` back or, where that is 0,
    // `length` times the `literal`.
    __device__ bool write(u32 length, u32 distance, u8 literal) {
        const u32 end = written + warp_prefix_sum(length), start = end - length;
        if (__any_sync(ALL_LANES, end > len || distance > start)) return false;

        // A lane copies a short match of earlier batches by itself, with its loads in flight together.
        const bool is_alone = distance == 0 || (length <= 16 && end - distance <= written);
        if (distance == 0 && length > 0) bytes[start] = literal;
        const u32 own = is_alone && distance > 0 ? length : 0;
        u8 copied[16];
#pragma unroll
        for (u32 at = 0; at < 16; ++at) copied[at] = at < own ? (bytes + start - distance)[at] : 0;
#pragma unroll
        for (u32 at = 0; at < 16; ++at) {
            if (at < own) (bytes + start)[at] = copied[at];
        }
        __syncwarp();

        for (u32 rest = __ballot_sync(ALL_LANES, !is_alone); rest != 0; rest &= rest - 1) {
            const u32 owner = __ffs(rest) - 1, period = __shfl_sync(ALL_LANES, distance, owner);
            u8* const target = bytes + __shfl_sync(ALL_LANES, start, owner);
            const u32 count = __shfl_sync(ALL_LANES, length, owner);
#pragma unroll 1
            for (u32 at = threadIdx.x; at < count; at += WARP) target[at] = (target - period)[at % period];
            __syncwarp();
        }
        written = __shfl_sync(ALL_LANES, end, WARP - 1);
        return true;
    }
};

__device__ inline bool inflate_coded(Bits& bits, const Codes& codes, Text& text) {
    for (Entry entry = 0; !(entry & END);) {
        Entry own = END, own_distance = 0;
#pragma unroll 1
        for (u32 lane = 0; lane < WARP && !(entry & (END | INVALID)); ++lane) {
            entry = codes.lengths.read(bits);
            const Entry distance = entry & (LITERAL | END | INVALID) ? 0 : codes.distances.read(bits);
            if (lane == threadIdx.x) own = entry, own_distance = distance;
        }
        if (__any_sync(ALL_LANES, (own | own_distance) & INVALID)) return false;
        const u32 length = own & END ? 0 : own & LITERAL ? 1 : own >> 16;
        if (!text.write(length, own_distance >> 16, own >> 16)) return false;
    }
    return true;
}

__device__ inline bool copy_stored(Bits& bits, const u8* stored, u32 end_byte, Text& text) {
    bits.seek(bits.byte());
    const u32 length = bits.take(16), check = bits.take(16), first = bits.byte();
    if ((length ^ check) != 0xffff || first + length > end_byte || length > text.len - text.written)
        return false;
#pragma unroll 1
    for (u32 at = threadIdx.x; at < length; at += WARP) text.bytes[text.written + at] = stored[first + at];
    __syncwarp();
    text.written += length;
    bits.seek(first + length);
    return true;
}

// Polynomials modulo that of CRC-32, with the lowest power in the highest bit.
__device__ inline u32 times_x(u32 a) { return a >> 1 ^ (a & 1 ? 0xedb88320 : 0); }

__device__ inline u32 times(u32 a, u32 b) {
    u32 product = 0;
    for (; b != 0; b <<= 1, a = times_x(a)) product ^= b >> 31 ? a : 0;
    return product;
}

// Each lane sums a 32nd, and moves its sum past the bytes that follow.
__device__ inline u32 crc32(const Text& text, u32* table) {
    constexpr u32 X_TO_THE_8 = 0x80000000 >> 8;
    __syncwarp();
#pragma unroll 1
    for (u32 byte = threadIdx.x; byte < 256; byte += WARP) table[byte] = times(byte, X_TO_THE_8);
    __syncwarp();
    const u32 start = u64(text.len) * threadIdx.x / WARP, end = u64(text.len) * (threadIdx.x + 1) / WARP;
    u32 crc = ~0u;
#pragma unroll 8
    for (u32 at = start; at < end; ++at) crc = crc >> 8 ^ table[(crc ^ text.bytes[at]) & 255];
    crc = ~crc;
    for (u32 after = text.len - end, power = X_TO_THE_8; after != 0; after /= 2) {
        if (after % 2) crc = times(crc, power);
        power = times(power, power);
    }
    for (u32 distance = WARP / 2; distance > 0; distance /= 2)
        crc ^= __shfl_xor_sync(ALL_LANES, crc, distance);
    return crc;
}

// is_whole[member] becomes 1 if its stream ends where it should, with the right length and CRC.
extern "C" __global__ void __launch_bounds__(WARP)
    inflate_members(const u8* __restrict__ stored, const Member* __restrict__ members, u8* texts,
                    u32* is_whole) {
    __shared__ Codes codes;
    const Member member = members[blockIdx.x];
    Bits bits(reinterpret_cast<const u32*>(stored), member.first_byte, member.end_byte);
    Text text{texts + member.text_start, 0, member.text_len};
    bool is_sound = true;
    for (bool is_last = false; is_sound && !is_last;) {
        is_last = bits.take(1);
        const u32 kind = bits.take(2);
        is_sound = kind == 0 ? copy_stored(bits, stored, member.end_byte, text)
                             : kind < 3 && codes.read(bits, kind == 1) && inflate_coded(bits, codes, text);
        is_sound &= bits.byte() <= member.end_byte;
    }
    is_sound = is_sound && bits.byte() == member.end_byte && text.written == text.len &&
               crc32(text, codes.lengths.table) == member.crc;
    if (threadIdx.x == 0) is_whole[blockIdx.x] = is_sound;
}
