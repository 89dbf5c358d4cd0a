// Looks k-mers up in the tables of a .kbl file. src/reads/blacklist/set explains them.
#pragma once

#include "../sequence/kmer.cuh"

// One k-mer, as its minimizer's key and the letters on either side, the nearest lowest.
struct Piece {
    u64 key;
    u32 left, right, left_len, right_len;
};

struct KmerSet {
    const u64* all_records;
    const u64* directories;
    const u64* places;  // where each slice starts in those two
    u32 held_slices;    // the others are on the host
    u32 k, m, w;

    static constexpr u32 END_LETTERS = 8, KEY_BITS = 40, OWN_BITS = 28, TAG_BITS = 17;
    static constexpr u32 FLANK_BITS = 23, GROUP = 4;

    __device__ Piece piece_of(u64 kmer) const {
        const u64 other = reverse_complement(kmer, k);
        const auto hash = [=](u32 offset) {
            const u32 forward = kmer >> 2 * (k - END_LETTERS - offset) & 0xffff;
            return max(forward, u32(other >> 2 * offset & 0xffff)) * 0x9e37 & 0xfff0;
        };
        u32 least = w > 1 ? ~0u : 0;
        for (u32 offset = 0; w > 1 && offset < w; ++offset)
            least = min(least, min(hash(offset), hash(offset + m - END_LETTERS)) | offset);

        const u32 before = least & 15, after = w - 1 - before;
        const u64 forward = letters(kmer >> 2 * after, m),
                  reverse = letters(other >> 2 * before, m);
        const u64 key =
            max(forward, reverse) * 0x9e3779b97f4a7c15 << (64 - 2 * m) >> (64 - KEY_BITS);
        const u32 left = kmer >> 2 * (after + m), right = other >> 2 * (before + m);
        if (forward < reverse) return {key, right, left, after, before};
        return {key, left, right, before, after};
    }

    __device__ bool has_slice_of(const Piece& piece) const {
        return piece.key >> OWN_BITS < held_slices;
    }

    __device__ bool contains(const Piece& piece) const {
        const Outcome outcome = search(piece, piece.key, false);
        if (outcome != SCATTERED) return outcome == LISTED;
        const u32 first = piece.right_len / GROUP * GROUP;
        const u64 left = letters(piece.left, max(0, i32(w - first - GROUP)));
        const u64 common = (left << 16 | letters(piece.right, first)) << 4 | first;
        return search(piece, piece.key ^ common * 0xbf58476d1ce4e5b9 >> (64 - OWN_BITS), true) ==
               LISTED;
    }

private:
    enum Outcome { ABSENT, LISTED, SCATTERED };

    __device__ static u64 letters(u64 codes, u32 count) {
        return codes & ((1ull << 2 * count) - 1);
    }

    // Whether a stored flank starts with these `count` letters.
    __device__ static bool starts_with(u32 flank, u32 wanted, u32 count) {
        return flank >> 2 * count != 0 && letters(flank, count) == wanted;
    }

    __device__ Outcome search(const Piece& piece, u64 key, bool is_scattered) const {
        const u64* const place = places + 2 * (key >> OWN_BITS);
        const u64* const directory = directories + __ldg(&place[1]);
        const u32 buckets = __ldg(&place[3]) - __ldg(&place[1]) - 1,
                  own = key & ((1u << OWN_BITS) - 1);
        const u32 bucket = u64(own) * buckets >> OWN_BITS;
        const u64 entry = __ldg(&directory[bucket]), hash = key * 0x94d049bb133111eb;
        const u32 bits = 1u << (hash >> 59) | 1u << (hash >> 54 & 31) | 1u << (hash >> 49 & 31);
        if (bits & ~u32(entry >> 32)) return ABSENT;

        const u64* const records = all_records + __ldg(&place[0]);
        const u32 tag = (own & ((1u << TAG_BITS) - 1)) << 1 | is_scattered;
        const u32 end = __ldg(&directory[bucket + 1]);
#pragma unroll 1
        for (u32 index = entry; index < end; ++index) {
            const u64 record = __ldg(&records[index]);
            if (record >> 2 * FLANK_BITS != tag) continue;
            if (buckets < 1u << (OWN_BITS - TAG_BITS)) {
                const u64* const middles = records + u32(__ldg(&directory[buckets]));
                if ((__ldg(&middles[index / 4]) >> index % 4 * 16 & 0xffff) != own >> TAG_BITS)
                    continue;
            }
            const u32 left = record & ((1u << FLANK_BITS) - 1);
            const u32 right = record >> FLANK_BITS & ((1u << FLANK_BITS) - 1);
            if (left == 0) return SCATTERED;
            if (starts_with(left, piece.left, piece.left_len) &&
                starts_with(right, piece.right, piece.right_len))
                return LISTED;
        }
        return ABSENT;
    }
};
static_assert(sizeof(KmerSet) == 40);
