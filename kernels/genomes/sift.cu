// Marks the windows of packed reads that a sample's table keeps. src/genomes/screen/cuda.rs
// launches this.

#include "sketch.cuh"

// A thread takes a word. marks[word] gets its unbroken windows whose hash has a high half up to
// `highest`.
extern "C" __global__ void __launch_bounds__(THREADS)
    mark_small_hashes(const u64* __restrict__ codes, const u32* __restrict__ breaks, u32 words,
                      u64 seed, u32 k, u32 highest, u32* marks) {
    const u32 word = global_thread();
    if (word >= words) return;
    marks[word] = windows_in_band(Windows(codes[word], codes[word + 1], k), seed, 0, highest) &
                  unbroken_windows(breaks[word], breaks[word + 1], k);
}
