// The hashes that a sample's counts need, from packed sequence. src/genomes/sketch/cuda/collect.rs launches
// this.

#include "../reads/blacklist.cuh"
#include "sketch.cuh"

// One block's share of a piece of sequence.
struct Tile {
    u32 first_word, end_word;
    u32 piece, piece_first_word;
    u32 lowest, highest;  // of the high halves of the hashes that are wanted
};
static_assert(sizeof(Tile) == 24);

// Appends the tile's wanted hashes, in no fixed order, to its piece's: those start at the place of
// the piece's first window, so there is room for all, and `lengths[piece]` counts them.
extern "C" __global__ void __launch_bounds__(THREADS)
    collect_hashes(const u64* __restrict__ codes, const u32* __restrict__ breaks,
                   const Tile* __restrict__ tiles, u64 seed, u32 k, u32 buckets,
                   Blacklist blacklist, u32* lengths, u64* hashes) {
    const Tile tile = tiles[blockIdx.x];
    u64* const piece_hashes = hashes + 32 * u64(tile.piece_first_word);

    for (u32 word = tile.first_word + threadIdx.x; word < tile.end_word; word += THREADS) {
        const Windows windows(codes[word], codes[word + 1], k);
        u32 wanted = windows_in_band(windows, seed, tile.lowest, tile.highest) &
                     unbroken_windows(breaks[word], breaks[word + 1], k);
        for (; wanted != 0; wanted &= wanted - 1) {
            const u64 hash = hash_kmer(windows.canonical(__ffs(wanted) - 1), seed);
            if (!blacklist.contains(hash, hash & (buckets - 1)))
                piece_hashes[atomicAdd(&lengths[tile.piece], 1)] = hash;
        }
    }
}
