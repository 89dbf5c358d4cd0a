// What every kernel uses. The integers have Rust's names, so that a struct reads alike on both
// sides. A struct that both use has a `static_assert` of its size, and an `assert_size!` in Rust.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i32 = int;

constexpr u32 WARP = 32;
constexpr u32 ALL_LANES = 0xffffffff;

__device__ inline u32 global_thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ inline u32 warp_sum(u32 value) {
    for (u32 distance = WARP / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

// Adds the values of all lanes to a total in global memory.
__device__ inline void warp_add(u32& total, u32 value) {
    const u32 sum = warp_sum(value);
    if (threadIdx.x % WARP == 0 && sum > 0) atomicAdd(&total, sum);
}

// The sum of `value` over this lane and the lower ones.
__device__ inline u32 warp_prefix_sum(u32 value) {
    for (u32 distance = 1; distance < WARP; distance *= 2) {
        const u32 lower = __shfl_up_sync(ALL_LANES, value, distance);
        if (threadIdx.x % WARP >= distance) value += lower;
    }
    return value;
}
