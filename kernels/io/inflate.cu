// Inflates gzip (RFC 1951 and 1952). src/io/compression/cuda/inflater.rs launches these kernels in
// the order in which they stand, and explains the method.

#include "crc.cuh"
#include "inflate_runs.cuh"

// A list has its length in its first word. That counts the items that did not fit, too.
__device__ inline void append(u32* list, u32 capacity, u32 item) {
    const u32 index = 1 + atomicAdd(list, 1);
    if (index < capacity) list[index] = item;
}

// Marks a start as the byte of a member's header, and not the bit of a block.
constexpr u32 IS_MEMBER = 1u << 31;

// A thread tries the bits of a word. `candidates` gets those where a dynamic block that is not the
// last could start, going by its counts and its first code. `starts` gets gzip's magic numbers.
extern "C" __global__ void __launch_bounds__(256)
    find_candidates(const u32* __restrict__ stored, u32 words, u32* candidates, u32 max_candidates,
                    u32* starts, u32 max_starts) {
    // The share of all words, in 128ths, that three lengths take.
    __shared__ u8 shares[512];
    for (u32 three = threadIdx.x; three < 512; three += blockDim.x) {
        const auto share = [=](u32 place) { return (128 >> (three >> 3 * place & 7)) % 128; };
        shares[three] = share(0) + share(1) + share(2);
    }
    __syncthreads();
    for (u32 word = global_thread(); word < words; word += gridDim.x * blockDim.x) {
        const u64 low = u64(stored[word + 1]) << 32 | stored[word];
        const u64 high = u64(stored[word + 3]) << 32 | stored[word + 2];
        for (u32 byte = 0; byte < 4; ++byte) {
            if ((low >> 8 * byte & 0xffffff) == 0x088b1f)
                append(starts, max_starts, IS_MEMBER | (4 * word + byte));
        }
        // A count of five bits is 30 or 31 if its upper four are set.
        const u64 is_over = low >> 1 & low >> 2 & low >> 3 & low >> 4;
        u32 places = ~low & ~(low >> 1) & low >> 2 & ~(is_over >> 3) & ~(is_over >> 8);
        for (; places != 0; places &= places - 1) {
            const u32 place = __ffs(places) - 1, given = 4 + (low >> (place + 13) & 15);
            const u64 lengths =
                (low >> (place + 17) | high << (47 - place)) & ~(~0ull << 3 * given);
            u32 filled = 0;
            for (u32 three = 0; three < 7; ++three) filled += shares[lengths >> 9 * three & 511];
            if (filled == 128) append(candidates, max_candidates, 32 * word + place);
        }
    }
}

// A thread reads the whole header of a candidate, and adds it to `starts` if it is sound.
extern "C" __global__ void __launch_bounds__(256)
    check_candidates(const u32* __restrict__ stored, const u32* __restrict__ candidates,
                     u32 max_candidates, u32* starts, u32 max_starts) {
    const u32 index = 1 + global_thread();
    if (index > candidates[0] || index >= max_candidates) return;
    Bits bits{stored, candidates[index] + 3};
    u32 count;
    if (read_lengths(bits, count, [](u32, u32, u32) {}) > 0)
        append(starts, max_starts, candidates[index]);
}

struct Run {
    u32 first_bit, end_bit;
    u32 text_start, text_len;
    u32 history;
    u32 ends_member;
};
static_assert(sizeof(Run) == 24);

// A warp finds how far the sound blocks from one of the sorted `starts` go: to another start, to
// the end of the member, or to a limit.
extern "C" __global__ void __launch_bounds__(WARP)
    measure_runs(const u32* __restrict__ stored, u32 stored_bits, u32 max_run_bits,
                 const u32* __restrict__ starts, Run* runs) {
    __shared__ Workspace space;
    const u32 first_bit = starts[blockIdx.x];
    BlockReader<NoTokens> reader{
        space, {stored, first_bit}, min(stored_bits, first_bit + max_run_bits), {}};
    Run run{first_bit, first_bit, 0, 0, 0, false};
    for (u32 next = blockIdx.x + 1; !run.ends_member && reader.read_block();) {
        run = {first_bit, reader.bits.at, 0, reader.text_len, 0, reader.has_ended_member};
        while (next < gridDim.x && starts[next] < run.end_bit) ++next;
        if (next < gridDim.x && starts[next] == run.end_bit) break;
    }
    if (threadIdx.x == 0) runs[blockIdx.x] = run;
}

struct Check {
    u32 crc, reaches_too_far;
};
static_assert(sizeof(Check) == 8);

// A warp reads a run that was measured, and writes its tokens among zeros.
extern "C" __global__ void __launch_bounds__(WARP)
    place_tokens(const u32* __restrict__ stored, const Run* __restrict__ runs, u16* tokens,
                 Check* checks) {
    __shared__ Workspace space;
    const Run run = runs[blockIdx.x];
    BlockReader<Tokens> reader{
        space, {stored, run.first_bit}, run.end_bit, {tokens, run.text_start, run.history}};
    while (reader.bits.at < run.end_bit && reader.read_block()) continue;
    const bool reaches_too_far = __any_sync(ALL_LANES, reader.tokens.reaches_too_far);
    if (threadIdx.x == 0) checks[blockIdx.x].reaches_too_far = reaches_too_far;
}

// A symbol is a byte or, from UNKNOWN on, a place in the window before its stretch.
constexpr u32 WINDOW = 32 << 10, UNKNOWN = 0x8000;

// A warp turns the tokens of a stretch into symbols, in place, 32 at a time.
extern "C" __global__ void __launch_bounds__(WARP) copy_matches(u16* all_symbols) {
    // Marks a symbol as that of another lane.
    constexpr u32 PENDING = 0x4000;
    u16* const symbols = all_symbols + u64(blockIdx.x) * STRETCH;
    const u32 lane = threadIdx.x;
    u32 next = symbols[lane], last_token = LITERAL_TOKEN;
    for (u32 first = 0; first < STRETCH; first += WARP) {
        const u32 own = next, at = first + lane;
        if (first + WARP < STRETCH) next = symbols[at + WARP];
        const u32 begun = __ballot_sync(ALL_LANES, own != 0) << (WARP - 1 - lane);
        const u32 latest = __shfl_sync(ALL_LANES, own, lane - __clz(begun));
        const u32 token = begun ? latest : last_token;
        last_token = __shfl_sync(ALL_LANES, token, WARP - 1);

        u32 symbol = token & 255;
        if (token & MATCH_TOKEN) {
            const i32 source = at - (token - MATCH_TOKEN + 1);
            if (source < 0) symbol = UNKNOWN + WINDOW + source;
            else if (source < i32(first)) symbol = symbols[source];
            else symbol = PENDING | (source - first);
        }
        const auto is_pending = [&] { return (symbol & (UNKNOWN | PENDING)) == PENDING; };
        while (__any_sync(ALL_LANES, is_pending())) {
            const u32 other = __shfl_sync(ALL_LANES, symbol, symbol % WARP);
            if (is_pending()) symbol = other;
        }
        symbols[at] = symbol;
        __syncwarp();
    }
}

// Stretches in a group.
constexpr u32 GROUP = 32;

// `symbol`, looked up in the window before a stretch if it is unknown. The text has the first
// window.
__device__ inline u32 look_up(u32 symbol, const u16* symbols, const u8* text, u32 stretch) {
    if (symbol < UNKNOWN) return symbol;
    const u32 place = symbol - UNKNOWN;
    return stretch == 0 ? (text - WINDOW)[place] : symbols[stretch * STRETCH - WINDOW + place];
}

// Looks up the last window of every `stride`th stretch in that of the one before, in order.
//
// With a stride of 1, a block takes a group, whose windows then refer to the one before the group.
// With one of GROUP, a single block then makes the last window of each group known.
extern "C" __global__ void __launch_bounds__(1024)
    link_windows(u16* symbols, const u8* all_text, u32 text_start, u32 stretches, u32 stride) {
    constexpr u32 SHARE = WINDOW / 1024;
    const u32 first = stride == 1 ? blockIdx.x * GROUP + 1 : GROUP - 1;
    const u32 end = stride == 1 ? min(stretches, first + GROUP - 1) : stretches;
    for (u32 stretch = first; stretch < end; stretch += stride) {
        u16* const window = symbols + (stretch + 1) * STRETCH - WINDOW + threadIdx.x;
        // All loads come before the stores, so that they are in flight together.
        u32 own[SHARE];
#pragma unroll
        for (u32 at = 0; at < SHARE; ++at) own[at] = window[1024 * at];
#pragma unroll
        for (u32 at = 0; at < SHARE; ++at)
            own[at] = look_up(own[at], symbols, all_text + text_start, stretch + 1 - stride);
#pragma unroll
        for (u32 at = 0; at < SHARE; ++at) window[1024 * at] = own[at];
        __syncthreads();
    }
}

// A thread turns four symbols into text.
extern "C" __global__ void __launch_bounds__(256)
    resolve_symbols(const u16* __restrict__ symbols, u8* all_text, u32 text_start) {
    const u32 first = 4 * global_thread(), stretch = first / STRETCH;
    const bool is_linked = stretch % GROUP == 0 || first % STRETCH >= STRETCH - WINDOW;
    const u64 four = *reinterpret_cast<const u64*>(symbols + first);
    u8* const text = all_text + text_start;
    u32 bytes = 0;
#pragma unroll
    for (u32 at = 0; at < 4; ++at) {
        u32 symbol = u16(four >> 16 * at);
        if (!is_linked) symbol = look_up(symbol, symbols, text, stretch);
        bytes |= look_up(symbol, symbols, text, stretch / GROUP * GROUP) << 8 * at;
    }
    *reinterpret_cast<u32*>(text + first) = bytes;
}

// A warp sums the text of a run.
extern "C" __global__ void __launch_bounds__(WARP)
    sum_runs(const u8* __restrict__ all_text, u32 text_start, const Run* __restrict__ runs,
             Check* checks) {
    __shared__ u32 table[256];
    const Run run = runs[blockIdx.x];
    const u32 crc = crc32(all_text + text_start + run.text_start, run.text_len, table);
    if (threadIdx.x == 0) checks[blockIdx.x].crc = crc;
}
