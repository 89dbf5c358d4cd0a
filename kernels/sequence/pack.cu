// Packs single reads, each from the start of a word and up to at least one break.
// src/sequence/cuda.rs launches these kernels.

#include "letters.cuh"

struct Tally {
    u32 bases, windows, acgt, gc;
};
static_assert(sizeof(Tally) == 16);

// A thread counts the words of a read, and its bases and windows.
extern "C" __global__ void __launch_bounds__(256)
    size_reads(Fragments reads, u32 k, u32* words, Tally* tally) {
    const u32 read = global_thread();
    const u32 len = read < reads.count ? reads.first.letters(read).len : 0;
    if (read < reads.count) words[read] = len / 32 + 1;
    warp_add(tally->bases, len);
    warp_add(tally->windows, max(len + 1, k) - k);
}

// A warp packs a read. One word of breaks comes before all.
extern "C" __global__ void __launch_bounds__(256)
    pack_reads(Fragments reads, const u32* __restrict__ places, u64* codes, u32* breaks,
               Tally* tally) {
    const u32 read = global_thread() / WARP;
    if (read >= reads.count) return;
    if (global_thread() == 0) codes[0] = 0, breaks[0] = ~0u;
    const Line letters = reads.first.letters(read);
    const bool is_leader = threadIdx.x % WARP == 0;
    u32 acgt = 0, gc = 0;
    for (u32 first = 0, place = 1 + places[read]; first <= letters.len; first += WARP, ++place) {
        const Word word(letters, first);
        const u64 own = word.codes();
        if (is_leader) codes[place] = own, breaks[place] = word.breaks;
        // C and G have the odd codes.
        acgt += __popc(~word.breaks);
        gc += __popc(~word.breaks & __ballot_sync(ALL_LANES, word.letter & 2));
    }
    if (is_leader) atomicAdd(&tally->acgt, acgt), atomicAdd(&tally->gc, gc);
}
