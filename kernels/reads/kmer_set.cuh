// Looks k-mers up in the tables of a .kbl file. src/reads/blacklist/set explains them.
#pragma once

#include "../engine/common.cuh"

struct KmerSet {
    const u64* slices;
    const u64* places;
    const u64* presence;
    u32 presence_words;
    u32 held_slices;  // the others are on the host
    u32 k, stride;

    static constexpr u32 SLICE_BITS = 12;

    __device__ bool may_hold(u64 anchor) const {
        const u64 x = anchor * 0xbf58476d1ce4e5b9;
        const u64 hash = (x ^ x >> 32) * 0x94d049bb133111eb;
        u64 bits = 0;
        for (u32 shift = 8; shift < 32; shift += 6) bits |= 1ull << (hash >> shift & 63);
        return (bits & ~__ldg(&presence[__umulhi(hash >> 32, presence_words)])) == 0;
    }

    __device__ u64 key_of(u64 kmer) const { return kmer * 0x9e3779b97f4a7c15 << (64 - 2 * k); }

    __device__ bool has_slice_of(u64 key) const { return key >> (64 - SLICE_BITS) < held_slices; }

    __device__ bool contains(u64 key) const {
        const u64 place = __ldg(&places[key >> (64 - SLICE_BITS)]);
        const u64* const slice = slices + (place >> 8) / 8;
        const u32 bucket_bits = place & 255;
        const u32 width = max(8, i32(2 * k - SLICE_BITS - bucket_bits));
        const u64 bucket = key << SLICE_BITS >> 1 >> (63 - bucket_bits);
        const u64 remainder = key << (SLICE_BITS + bucket_bits) >> (64 - width);

        const u32* const starts = reinterpret_cast<const u32*>(slice) + bucket;
        const u32 first_bit = 8 * __ldg(&starts[0]), end_bit = 8 * __ldg(&starts[1]);
        for (u32 low = 0, high = (end_bit - first_bit) / width; low < high;) {
            const u32 middle = (low + high) / 2, bit = first_bit + middle * width;
            const u64* const words = slice + bit / 64;
            const u64 bits = __ldg(&words[0]) >> bit % 64 | __ldg(&words[1]) << 1 << (63 - bit % 64);
            const u64 stored = bits & ((1ull << width) - 1);
            if (stored == remainder) return true;
            if (stored < remainder) low = middle + 1;
            else high = middle;
        }
        return false;
    }
};
static_assert(sizeof(KmerSet) == 40);
