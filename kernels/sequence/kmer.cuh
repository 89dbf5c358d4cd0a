// K-mers of packed sequence and their hash: the device's side of src/sequence.
#pragma once

#include "../engine/common.cuh"

// Thomas Wang's 64-bit mix.
__device__ inline u64 hash_kmer(u64 kmer, u64 seed) {
    u64 x = (kmer ^ seed) * ((1ull << 21) - 1) - 1;
    x = (x ^ x >> 24) * 265;
    x = (x ^ x >> 14) * 21;
    return (x ^ x >> 28) * ((1ull << 31) + 1);
}

__device__ inline u64 reverse_codes(u64 word) {
    constexpr u64 LOW_BITS = 0x5555555555555555;
    const u64 bits = __brevll(word);
    return (bits >> 1 & LOW_BITS) | (bits & LOW_BITS) << 1;
}

__device__ inline u64 reverse_complement(u64 kmer, u32 k) {
    return reverse_codes(kmer ^ 0xaaaaaaaaaaaaaaaa) >> (64 - 2 * k);
}

// The 32 windows that start in one word. Both strands are laid out once, so that a funnel shift
// brings any window to the top of 64 bits.
class Windows {
public:
    __device__ Windows(u64 own, u64 next, u32 k) : spare_bits(64 - 2 * k) {
        constexpr u64 COMPLEMENT = 0xaaaaaaaaaaaaaaaa;
        split(reverse_codes(own), reverse_codes(next), forward);
        split((next << spare_bits | own >> 2 * k) ^ COMPLEMENT, own << spare_bits ^ COMPLEMENT,
              reverse);
    }

    __device__ u64 canonical(u32 window) const {
        // Funnel shifts take their distance modulo 32.
        const u32 shift = 2 * window;
        const bool is_late = window >= 16;
        const u32 f2 = is_late ? forward[2] : forward[3], r2 = is_late ? reverse[3] : reverse[2];
        const u32 f1 = is_late ? forward[1] : forward[2], r1 = is_late ? reverse[2] : reverse[1];
        const u32 f0 = is_late ? forward[0] : forward[1], r0 = is_late ? reverse[1] : reverse[0];
        const u64 f = join(__funnelshift_l(f1, f2, shift), __funnelshift_l(f0, f1, shift));
        const u64 r = join(__funnelshift_r(r1, r2, shift), __funnelshift_r(r0, r1, shift));
        // The bits below the k-mer can only decide between strands that are equal.
        return max(f, r) >> spare_bits;
    }

private:
    u32 forward[4], reverse[4];  // lowest word first
    u32 spare_bits;

    __device__ static u64 join(u32 high, u32 low) { return u64(high) << 32 | low; }

    __device__ static void split(u64 high, u64 low, u32 (&words)[4]) {
        words[0] = low, words[1] = low >> 32, words[2] = high, words[3] = high >> 32;
    }
};

// A bit for each window that starts in the word of `own` breaks and holds none.
__device__ inline u32 unbroken_windows(u32 own, u32 next, u32 k) {
    u64 broken = u64(next) << 32 | own;
    for (u32 covered = 1; broken != 0 && covered < k;) {
        const u32 step = min(covered, k - covered);
        broken |= broken >> step;
        covered += step;
    }
    return ~u32(broken);
}
