// Prefix sums. src/engine/gpu/sums.rs launches this.

#include "common.cuh"

// One block replaces each of `count` numbers by the sum of those before it, and puts the sum of all
// after them.
extern "C" __global__ void __launch_bounds__(1024) sum_earlier(u32* numbers, u32 count) {
    constexpr u32 SHARE = 8;
    __shared__ u32 warp_sums[WARP];
    const u32 lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    for (u32 done = 0, total = 0; done <= count; done += 1024 * SHARE) {
        const u32 first = done + threadIdx.x * SHARE;
        u32 own[SHARE], sum = 0;
#pragma unroll
        for (u32 at = 0; at < SHARE; ++at) {
            own[at] = sum;
            sum += first + at < count ? numbers[first + at] : 0;
        }
        const u32 in_warp = warp_prefix_sum(sum);
        if (lane == WARP - 1) warp_sums[warp] = in_warp;
        __syncthreads();
        const u32 before = total + warp_sum(lane < warp ? warp_sums[lane] : 0) + in_warp - sum;
        total += warp_sum(warp_sums[lane]);
#pragma unroll
        for (u32 at = 0; at < SHARE; ++at) {
            if (first + at <= count) numbers[first + at] = before + own[at];
        }
        __syncthreads();
    }
}
