// Exact membership by hash, on the tables that src/reads/blacklist/cpu.rs builds.
#pragma once

#include "../engine/common.cuh"

struct Blacklist {
    const u64* fingerprints;  // null if nothing is listed
    const u32* presence;
    const u32* starts;
    const u64* keys;
    u64 presence_shift;

    __device__ bool contains(u64 hash, u32 bucket) const {
        if (fingerprints == nullptr) return false;
        if ((__ldg(&fingerprints[bucket]) >> (hash >> 17 & 63) & 1) == 0) return false;
        const u64 place = hash * 0x9e3779b97f4a7c15 >> presence_shift;
        if ((__ldg(&presence[place / 32]) >> place % 32 & 1) == 0) return false;

        for (u32 low = __ldg(&starts[bucket]), high = __ldg(&starts[bucket + 1]); low < high;) {
            const u32 middle = low + (high - low) / 2;
            const u64 key = __ldg(&keys[middle]);
            if (key == hash) return true;
            if (key < hash) low = middle + 1;
            else high = middle;
        }
        return false;
    }
};
static_assert(sizeof(Blacklist) == 40);
