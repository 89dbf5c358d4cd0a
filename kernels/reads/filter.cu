// Marks the listed windows of packed reads. src/reads/filter/cuda.rs launches this.

#include "kmer_set.cuh"

// A warp takes a word, and a lane one of its windows. Lanes with one minimizer read the same
// memory.
//
// marks[word] gets the listed windows, and marks[words + word] those that the host must look up.
extern "C" __global__ void __launch_bounds__(256)
    mark_windows(const u64* __restrict__ codes, const u32* __restrict__ breaks, u32 words,
                 KmerSet set, u32* marks) {
    const u32 word = global_thread() / WARP, lane = threadIdx.x % WARP;
    if (word >= words) return;
    bool is_listed = false, is_elsewhere = false;
    if (unbroken_windows(breaks[word], breaks[word + 1], set.k) >> lane & 1) {
        const Piece piece =
            set.piece_of(Windows(codes[word], codes[word + 1], set.k).canonical(lane));
        is_elsewhere = !set.has_slice_of(piece);
        is_listed = !is_elsewhere && set.contains(piece);
    }
    const u32 listed = __ballot_sync(ALL_LANES, is_listed);
    const u32 elsewhere = __ballot_sync(ALL_LANES, is_elsewhere);
    if (lane == 0) marks[word] = listed, marks[words + word] = elsewhere;
}
