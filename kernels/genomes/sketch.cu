// DynamicDemiLog registers from packed sequence. src/genomes/sketch/cuda/mod.rs launches this.

#include "../reads/blacklist.cuh"
#include "sketch.cuh"

// One block's share of a piece of sequence.
struct Tile {
    u32 first_word, end_word;
    u32 row;
    u32 limit;  // hashes whose high half is larger cannot reach the floor
};
static_assert(sizeof(Tile) == 16);

struct Settings {
    u64 seed;
    u32 k, exponent, buckets;
    u32 has_shared_registers;
};
static_assert(sizeof(Settings) == 24);

// The score, and below it 16 more bits of the hash.
__device__ inline u32 wide_score(u64 hash, u32 exponent) {
    const u32 mantissa_bits = 16 - exponent;
    const u32 zeros = __clzll(hash) & ((1 << exponent) - 1);
    const u32 mantissa = ~hash >> ((63 - mantissa_bits - zeros) & 63) & ((1 << mantissa_bits) - 1);
    const u32 used = (zeros + 1 + mantissa_bits) & 63;
    const u32 extra_bits = (~hash << used | ~hash >> 1 >> (63 - used)) >> 48;
    return max(1u, zeros << mantissa_bits | mantissa) << 16 | extra_bits;
}

// Raises `rows[tile.row]` by every window of the tile that gets under the tile's limit.
extern "C" __global__ void __launch_bounds__(THREADS)
    sketch_tiles(const u64* __restrict__ codes, const u32* __restrict__ breaks,
                 const Tile* __restrict__ tiles, Settings settings, Blacklist blacklist,
                 u32* rows) {
    extern __shared__ u32 shared_registers[];
    const Tile tile = tiles[blockIdx.x];
    u32* const row = rows + u64(tile.row) * settings.buckets;
    u32* const registers = settings.has_shared_registers ? shared_registers : row;
    const u32 shared_buckets = settings.has_shared_registers ? settings.buckets : 0;

    for (u32 bucket = threadIdx.x; bucket < shared_buckets; bucket += THREADS)
        shared_registers[bucket] = 0;
    __syncthreads();

    for (u32 word = tile.first_word + threadIdx.x; word < tile.end_word; word += THREADS) {
        const Windows windows(codes[word], codes[word + 1], settings.k);
        const u32 unbroken = unbroken_windows(breaks[word], breaks[word + 1], settings.k);

        u32 candidates = windows_in_band(windows, settings.seed, 0, tile.limit);
        for (candidates &= unbroken; candidates != 0; candidates &= candidates - 1) {
            const u64 hash = hash_kmer(windows.canonical(__ffs(candidates) - 1), settings.seed);
            const u32 bucket = hash & (settings.buckets - 1);
            if (!blacklist.contains(hash, bucket))
                atomicMax(&registers[bucket], wide_score(hash, settings.exponent));
        }
    }

    __syncthreads();
    for (u32 bucket = threadIdx.x; bucket < shared_buckets; bucket += THREADS) {
        if (shared_registers[bucket] != 0) atomicMax(&row[bucket], shared_registers[bucket]);
    }
}
