// Writes BGZF, a warp for each block, with the bytes of src/io/output/bgzf/quick.rs.
// src/io/output/bgzf/cuda.rs launches these kernels.

#include "crc.cuh"
#include "deflate_matches.cuh"

constexpr u32 CHUNK_BLOCKS = 32;
constexpr u32 END_OF_BLOCK = 256, FIRST_DISTANCE = 286, SYMBOLS = FIRST_DISTANCE + 30;

struct Bits {
    u32 value, count;
};

// A symbol and its extra bits.
struct Token {
    u32 symbol;
    Bits extra;
};

// Lengths and distances are small floats: the symbol holds the exponent and the `leading` bits
// after the first.
__device__ inline Token split(u32 first, u32 value, u32 leading) {
    const u32 count = 31 - __clz(value | 1 << leading) - leading;
    return {first + (count << leading) + (value >> count), {value & ((1 << count) - 1), count}};
}

// Calls `body(token, is_token)` on all lanes, with 32 at a time of the tokens that a parser adds.
template <typename Body>
struct EachToken {
    Body body;

    __device__ void add(const u8* text, u32 first, u32 end, u32 length, u32 distance) {
        const u32 limit = length > 0 ? end + 2 : end;
#pragma unroll 1
        for (; first < limit; first += WARP) {
            const u32 at = first + threadIdx.x;
            const bool is_length = at == end;
            const Token of_match = split(is_length ? END_OF_BLOCK + 1 : FIRST_DISTANCE,
                                         is_length ? length - 3 : distance - 1, 1 + is_length);
            body(at < end ? Token{text[at], {0, 0}} : of_match, at < limit);
        }
    }
};

template <typename Body>
__device__ void parse(const u8* block, Layout layout, u16* latest, Body body) {
    EachToken<Body> tokens{body};
    Parser<EachToken<Body>>(block, latest, tokens).parse(layout);
}

// A warp counts the symbols of a chunk's first block.
extern "C" __global__ void __launch_bounds__(WARP)
    count_symbols(const u8* __restrict__ text, Layout layout, u32* all_counts) {
    __shared__ u16 latest[1 << TABLE_BITS];
    __shared__ u32 counts[SYMBOLS];
    for (u32 symbol = threadIdx.x; symbol < SYMBOLS; symbol += WARP) counts[symbol] = 0;
    parse(text + blockIdx.x * CHUNK_BLOCKS * BLOCK_BYTES, layout, latest,
          [](Token token, bool is_token) {
              if (is_token) atomicAdd(&counts[token.symbol], 1);
          });
    __syncwarp();
    for (u32 symbol = threadIdx.x; symbol < SYMBOLS; symbol += WARP)
        all_counts[blockIdx.x * SYMBOLS + symbol] = counts[symbol];
}

constexpr u32 SLOT_WORDS = (64 << 10) / 4;
constexpr u32 HEAD_PARTS = 384;

// What the blocks of a chunk share. Each word and part has its count of bits from bit 16.
struct ChunkCode {
    u32 words[SYMBOLS];
    u32 head[HEAD_PARTS];  // the headers of the member and of its deflate block
};
static_assert(sizeof(ChunkCode) == 2800);

__device__ inline Bits unpack(u32 bits) { return {bits & 0xffff, bits >> 16}; }

// Joins the bits of all lanes in a ring of shared memory, and stores that a half at a time. What
// does not fit in the slot is only counted.
struct Writer {
    u32* ring;
    u32* slot;
    u32 count = 0;

    __device__ void put(Bits bits) {
        const u32 end = count + warp_prefix_sum(bits.count), first = end - bits.count;
        const u64 shifted = u64(bits.value) << first % 32;
        if (u32(shifted)) atomicOr(&ring[first / 32 % (2 * WARP)], u32(shifted));
        if (shifted >> 32) atomicOr(&ring[(first / 32 + 1) % (2 * WARP)], u32(shifted >> 32));
        const u32 total = __shfl_sync(ALL_LANES, end, WARP - 1);
        if (total / (32 * WARP) != count / (32 * WARP)) store();
        count = total;
    }

    __device__ void store() {
        const u32 word = count / (32 * WARP) * WARP + threadIdx.x;
        __syncwarp();
        if (word < SLOT_WORDS) slot[word] = ring[word % (2 * WARP)];
        ring[word % (2 * WARP)] = 0;
        __syncwarp();
    }
};

// A warp writes a whole member to its slot, and its bytes to `sizes` even if they are too many.
extern "C" __global__ void __launch_bounds__(WARP)
    deflate_blocks(const u8* __restrict__ text, Layout layout, const ChunkCode* __restrict__ codes,
                   u32* slots, u32* sizes) {
    __shared__ __align__(4) u16 latest[1 << TABLE_BITS];
    __shared__ u32 words[SYMBOLS], ring[2 * WARP];
    const u32 lane = threadIdx.x;
    const u8* const block = text + blockIdx.x * BLOCK_BYTES;
    const ChunkCode& code = codes[blockIdx.x / CHUNK_BLOCKS];
    for (u32 symbol = lane; symbol < SYMBOLS; symbol += WARP) words[symbol] = code.words[symbol];
    ring[lane] = ring[WARP + lane] = 0;
    const u32 crc = crc32(block, BLOCK_BYTES, reinterpret_cast<u32*>(latest));
    __syncwarp();

    Writer writer{ring, slots + blockIdx.x * SLOT_WORDS};
#pragma unroll 1
    for (u32 part = lane; part < HEAD_PARTS; part += WARP) writer.put(unpack(code.head[part]));
    parse(block, layout, latest, [&](Token token, bool is_token) {
        const Bits word = unpack(words[is_token ? token.symbol : 0]);
        const Bits both{word.value | token.extra.value << word.count,
                        word.count + token.extra.count};
        writer.put(is_token ? both : Bits{0, 0});
    });
    Bits end = unpack(words[END_OF_BLOCK]);
    end.count += -(writer.count + end.count) % 8;
    writer.put(lane == 0 ? end
                         : Bits{lane == 1   ? crc
                                : lane == 2 ? BLOCK_BYTES
                                            : 0,
                                32u * (lane < 3)});
    writer.store();
    if (lane == 0) {
        sizes[blockIdx.x] = writer.count / 8;
        reinterpret_cast<u16*>(writer.slot)[8] = writer.count / 8 - 1;
    }
}

// A block of threads copies a member from its slot to its place.
extern "C" __global__ void __launch_bounds__(256)
    join_blocks(const u8* __restrict__ slots, const u32* __restrict__ places,
                u8* __restrict__ target) {
    const u32 place = places[blockIdx.x],
              size = min(places[blockIdx.x + 1] - place, 4 * SLOT_WORDS);
    for (u32 at = threadIdx.x; at < size; at += blockDim.x)
        target[place + at] = slots[blockIdx.x * 4 * SLOT_WORDS + at];
}
