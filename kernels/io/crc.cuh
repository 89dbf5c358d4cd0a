// The CRC-32 of gzip, summed by a warp.
#pragma once

#include "../engine/common.cuh"

// Polynomials modulo that of CRC-32, with the lowest power in the highest bit.
__host__ __device__ constexpr u32 times(u32 a, u32 b) {
    u32 product = 0;
    for (; b != 0; b <<= 1, a = a >> 1 ^ (a & 1 ? 0xedb88320 : 0)) product ^= b >> 31 ? a : 0;
    return product;
}

struct CrcTables {
    u32 bytes[256] = {};
    u32 powers[32] = {};  // multiplying a sum by powers[n] moves it past 2^n bytes

    constexpr CrcTables() {
        powers[0] = 0x80000000 >> 8;
        for (u32 n = 1; n < 32; ++n) powers[n] = times(powers[n - 1], powers[n - 1]);
        for (u32 byte = 0; byte < 256; ++byte) bytes[byte] = times(byte, powers[0]);
    }
};
__device__ const CrcTables CRC_TABLES;

// Each lane sums a 32nd, and moves its sum past the bytes that follow. `table` is 256 words of
// shared memory.
__device__ inline u32 crc32(const u8* text, u32 len, u32* table) {
    const u32 lane = threadIdx.x % WARP;
    __syncwarp();
    for (u32 byte = lane; byte < 256; byte += WARP) table[byte] = CRC_TABLES.bytes[byte];
    __syncwarp();
    const u32 end = u64(len) * (lane + 1) / WARP;
    u32 at = u64(len) * lane / WARP, crc = ~0u;
    const auto add = [&](u32 bytes, u32 count) {
        crc ^= bytes, at += count;
        for (u32 byte = 0; byte < count; ++byte) crc = crc >> 8 ^ table[crc & 255];
    };
#pragma unroll 1
    while (at < end) {
        if (u64(text + at) % 16 == 0 && end - at >= 16) {
            const uint4 words = *reinterpret_cast<const uint4*>(text + at);
            add(words.x, 4), add(words.y, 4), add(words.z, 4), add(words.w, 4);
        } else {
            add(text[at], 1);
        }
    }
    crc = ~crc;
#pragma unroll 1
    for (u32 after = len - end; after != 0; after &= after - 1)
        crc = times(crc, CRC_TABLES.powers[__ffs(after) - 1]);
    for (u32 distance = WARP / 2; distance > 0; distance /= 2)
        crc ^= __shfl_xor_sync(ALL_LANES, crc, distance);
    return crc;
}
