// Packs FASTA text as src/sequence/packed.rs does, a warp for each tile. src/genomes/sketch/cuda/gzip.rs
// launches this. It only says that a file is out of the ordinary, and the host then reads that one.

#include "../engine/common.cuh"

// A tile's letters are followed by enough of the next one's to complete its windows, and then by
// breaks, which is why its place in the output does not depend on the other tiles.
constexpr u32 TILE_BYTES = 32 << 10;
constexpr u32 LEAD_OUT = 30;
// Under the host's limit for a name.
constexpr u32 LONGEST_HEADER = 2048;

struct Tile {
    u32 text_start, text_len;  // of its file
    u32 first_byte;            // within that
    u32 first_word, end_word;
    u32 file;
};
static_assert(sizeof(Tile) == 24);

struct Census {
    u32 records, letters, acgt, gc;
    u32 is_odd;
};
static_assert(sizeof(Census) == 20);

__device__ inline bool is_line_end(u8 byte) { return byte == '\n' || byte == '\r'; }

// Collects letters, and writes each 32 as a word.
struct Packer {
    u8* pending;  // 64, in shared memory
    u64* codes;
    u32* breaks;
    u32 letters;

    __device__ void add(u8 byte, u32 kept) {
        const u32 lane = threadIdx.x, word = letters / 32;
        if (kept >> lane & 1) pending[(letters + __popc(kept & ((1u << lane) - 1))) % 64] = byte;
        letters += __popc(kept);
        if (letters / 32 == word) return;
        __syncwarp();
        const u8 letter = pending[word % 2 * 32 + lane];
        const u32 low = __ballot_sync(ALL_LANES, letter & 2), high = __ballot_sync(ALL_LANES, letter & 4);
        const u32 bases = __ballot_sync(ALL_LANES, is_base(letter));
        if (lane == 0) codes[word] = spread(low) | spread(high) << 1, breaks[word] = ~bases;
        __syncwarp();
    }

    __device__ static bool is_base(u8 letter) {
        letter &= ~0x20;
        return letter == 'A' || letter == 'C' || letter == 'G' || letter == 'T' || letter == 'U';
    }

    // Bit i goes to bit 2i.
    __device__ static u64 spread(u64 x) {
        x = (x | x << 16) & 0x0000ffff0000ffff;
        x = (x | x << 8) & 0x00ff00ff00ff00ff;
        x = (x | x << 4) & 0x0f0f0f0f0f0f0f0f;
        x = (x | x << 2) & 0x3333333333333333;
        return (x | x << 1) & 0x5555555555555555;
    }
};

// How far `at` is into a header, or 0. A longer header is noticed by the tile that it starts in.
__device__ inline u32 header_before(const u8* text, u32 at) {
    for (u32 back = 0; back < 2 * LONGEST_HEADER; back += WARP) {
        const u32 own = back + threadIdx.x;
        const u32 starts = __ballot_sync(ALL_LANES, own >= at || is_line_end(text[at - own - 1]));
        if (starts == 0) continue;
        const u32 length = back + __ffs(starts) - 1;
        return text[at - length] == '>' ? length : 0;
    }
    return 0;
}

extern "C" __global__ void __launch_bounds__(WARP)
    pack_fasta(const u8* __restrict__ texts, const Tile* __restrict__ tiles, u64* codes, u32* breaks,
               Census* censuses, u32* tile_letters) {
    __shared__ u8 pending[64];
    const Tile tile = tiles[blockIdx.x];
    const u8* const text = texts + tile.text_start;
    Packer packer{pending, codes + tile.first_word, breaks + tile.first_word, 0};
    Census census{0, 0, 0, 0, text[0] != '>'};
    u32 header_length = header_before(text, tile.first_byte), lead_out = 0;
    u32 starts_line = tile.first_byte == 0 || is_line_end(text[tile.first_byte - 1]);

    for (u32 first = tile.first_byte; first < tile.text_len && lead_out < LEAD_OUT; first += WARP) {
        const u8 byte = first + threadIdx.x < tile.text_len ? text[first + threadIdx.x] : ' ';
        const auto where = [](bool holds) { return __ballot_sync(ALL_LANES, holds); };
        const u32 line_ends = where(is_line_end(byte)), marks = where(byte == '>');
        const u32 blanks = line_ends | where(byte == ' ' || byte == '\t');
        const u32 symbols = where(u8((byte | 0x20) - 'a') < 26 || byte == '-' || byte == '.' || byte == '*');

        // A carry runs from each mark to the end of its line.
        const u32 is_in_header = header_length > 0, seeds = (marks | is_in_header) & ~line_ends;
        const u32 headers = (((~line_ends + seeds) ^ ~line_ends) | seeds) & ~line_ends;
        const u32 records = marks & ~(headers << 1 | is_in_header), letters = symbols & ~headers;
        header_length = headers == ALL_LANES ? header_length + WARP : __clz(~headers);
        census.is_odd |= (records & ~(line_ends << 1 | starts_line)) | ~(headers | blanks | symbols);
        census.is_odd |= header_length > LONGEST_HEADER || (header_length > 0 && first + WARP >= tile.text_len);
        starts_line = line_ends >> 31;

        packer.add(byte, letters | records);
        if (first - tile.first_byte >= TILE_BYTES) {
            lead_out += __popc(letters | records);
            continue;
        }
        const u32 bases = letters & where(Packer::is_base(byte));
        census.records += __popc(records), census.letters += __popc(letters);
        census.acgt += __popc(bases), census.gc += __popc(bases & where(byte & 2));
    }

    packer.add('N', ALL_LANES);
    for (u32 word = tile.first_word + packer.letters / 32 + threadIdx.x; word < tile.end_word; word += WARP)
        codes[word] = 0, breaks[word] = ~0u;
    if (threadIdx.x == 0) {
        tile_letters[blockIdx.x] = census.records + census.letters;
        Census& all = censuses[tile.file];
        atomicAdd(&all.records, census.records), atomicAdd(&all.letters, census.letters);
        atomicAdd(&all.acgt, census.acgt), atomicAdd(&all.gc, census.gc);
        atomicOr(&all.is_odd, census.is_odd);
    }
}
