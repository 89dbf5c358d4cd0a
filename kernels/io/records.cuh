// FASTQ records of four lines, and batches of single reads or pairs.
#pragma once

#include "../engine/common.cuh"

struct Line {
    const u8* bytes;
    u32 len;
};

struct Records {
    const u8* text;
    const u32* line_starts;  // and where the last line ends

    // Without its line end.
    __device__ Line line(u32 record, u32 number) const {
        const u32 start = line_starts[4 * record + number];
        const u32 len = line_starts[4 * record + number + 1] - start - 1;
        return {text + start, len - (len > 0 && text[start + len - 1] == '\r')};
    }

    __device__ Line letters(u32 record) const { return line(record, 1); }

    // So many lines from the start of a record, with their ends.
    __device__ Line start_of(u32 record, u32 lines) const {
        const u32 start = line_starts[4 * record];
        return {text + start, line_starts[4 * record + lines] - start};
    }
};

struct Fragments {
    Records first, second;
    u32 count;
    u32 mates;  // 1 or 2

    __device__ Records of_mate(u32 mate) const { return mate == 0 ? first : second; }
};
static_assert(sizeof(Fragments) == 40);
