// Read alignment in rounds, after nvBowtie: seed, then select, locate, score and reduce over a
// queue of reads that shrinks. Mates are sought in windows, and at last alignments are traced back.
// src/mapping/cuda.rs launches these.
//
// Atomics only hand out slots in queues, on which no result depends.

#include "align_search.cuh"

constexpr u32 LOOK_BACK = 16;
constexpr u32 MAX_SCANNED_BASES = 240, MIN_EXCESS = 12, MAX_SHORTFALL = 8;

struct Candidate {
    Draw draw;
    Locus locus;
};
static_assert(sizeof(Candidate) == 32);

struct Window {
    u64 first;
    u32 starts, expected, read, strand;
    Locus found[2];
};
static_assert(sizeof(Window) == 56);

struct Tracing {
    Locus locus;
    Trace trace;
    u32 read, first_gap;
};
static_assert(sizeof(Tracing) == 40);

// What a batch keeps on the device.
struct Work {
    const Read* reads;
    const u64* words;
    Search* searches;
    Hit* hits;
    // For each read in the queue, room for a round's rows, and how many it has taken.
    Candidate* candidates;
    u32* taken;
    // How far back the candidate with the same band is, or 0.
    u8* twins;
    // The candidates, or the tracings, that need their band filled in.
    u32* banded;
    u32* banded_len;
    // The reads of this round, and of the next.
    const u32* queue;
    u32* next_queue;
    u32* next_len;
    // 0 unless reads align from end to end.
    u64 head_start;
};
static_assert(sizeof(Work) == 104);

__device__ inline void push(u32* queue, u32* len, u32 item) { queue[atomicAdd(len, 1)] = item; }

// How many bases of a seed differ from the next but one.
__device__ inline u32 count_breaks(const u64* strand, u32 start, u32 end) {
    u32 breaks = 0;
    for (u32 base = start; base < end - 2; base += CODES_PER_WORD) {
        const u64 unequal = codes_from(strand, base) ^ codes_from(strand, base + 2);
        breaks += __popcll((unequal | unequal >> 1) & EACH_CODE & first_codes(end - 2 - base));
    }
    return breaks;
}

// Cuts a strand into seeds, as src/mapping/cpu/seed.rs does. Returns how many hits it has put into
// `hits`, and counts the seeds that occur nowhere.
__device__ inline u32 seed_strand(const Fm& fm, const Pass& pass, const Read& read,
                                  const u64* words, u32 strand, Hit* hits, u32& cleared) {
    const u64* opposite = read.strand(words, 1 - strand);
    const u32 prefix_bases = fm.prefix_bases;
    u32 count = 0, start = 0, end = pass.skipped_bases;
    Rows rows = {};
    const auto add_hit = [&](bool is_uncleared) {
        const u32 size = min(rows.end - rows.start, 0xffffffffull);
        const bool is_simple =
            size > MAX_RARE_ROWS && count_breaks(opposite, start, end) <= 2 + (end - start) / 16;
        const u16 offset = read.len - end;
        hits[count++] = {rows.start, 0, size, 0, offset, u16(strand), is_uncleared, is_simple};
    };
    // One loop for starting and for growing keeps the lanes of a warp together.
    for (bool is_growing = false; is_growing || end + prefix_bases <= read.len;) {
        Rows next;
        u32 next_end = end + 1;
        if (is_growing) {
            const u32 base = code_at(opposite, end) ^ COMPLEMENT;
            next = {fm.step(rows.start, base), fm.step(rows.end, base)};
        } else {
            const u64 prefix =
                (codes_from(opposite, end) ^ EACH_CODE * COMPLEMENT) & first_codes(prefix_bases);
            if (prefix & EACH_CODE * UNKNOWN) {
                ++end;
                continue;
            }
            next = fm.rows_of(squeeze(prefix));
            start = end, next_end = end + prefix_bases;
        }
        const bool occurs = next.start < next.end;
        if (is_growing && occurs && next.end - next.start <= pass.narrow_rows &&
            pass.is_repeat(end - start, rows.end - rows.start))
            add_hit(false);
        if (occurs) rows = next, end = next_end;
        const bool is_long = end - start >= pass.seed_bases;
        is_growing = occurs && !(is_long && rows.end - rows.start <= pass.narrow_rows) &&
                     end < read.len && !(code_at(opposite, end) & UNKNOWN);
        if (!is_growing && is_long) add_hit(occurs);
        cleared += !occurs;
        end = next_end;
    }
    return count;
}

// Two neighbouring threads seed a read that needs this pass, and the first makes its deque.
extern "C" __global__ void seed(const Fm fm, const Work work, const Pass pass, const u32* active,
                                u32 reads) {
    const u32 index = active[min(global_thread() / 2, reads - 1)], strand = global_thread() % 2;
    const Read read = work.reads[index];
    Search& search = work.searches[index];
    const bool is_active =
        global_thread() / 2 < reads && !search.is_settled(read, pass.enough_lead);
    Hit* const hits = work.hits + read.first_slot();
    Hit* const reverse_hits = hits + read.strand_words() * SLOTS_PER_WORD;
    u32 count = 0, cleared = 0;
    if (is_active)
        count =
            seed_strand(fm, pass, read, work.words, strand, strand ? reverse_hits : hits, cleared);
    __syncwarp();
    const u32 reverse_count = __shfl_xor_sync(ALL_LANES, count, 1);
    const u32 reverse_cleared = __shfl_xor_sync(ALL_LANES, cleared, 1);
    if (!is_active || strand == 1) return;

    Deque deque = {};
    for (u32 hit = 0; hit < count + reverse_count; ++hit)
        deque.insert(hits, hit < count ? hits[hit] : reverse_hits[hit - count]);
    deque.open(hits);
    search.deque = deque;
    search.crowd_points = search.crowd_doublings = 0;
    search.cleared[0] = cleared, search.cleared[1] = reverse_cleared, search.failures = 0;
    search.count_differences();
    if (deque.has_more(pass)) push(work.next_queue, work.next_len, index);
}

// A thread takes up to `each` rows of a read, but no more of wide seeds than it has tries left.
extern "C" __global__ void select_rows(const Work work, const Pass pass, Selection order, u32 reads,
                                       u32 each) {
    const u32 slot = global_thread();
    if (slot >= reads) return;
    if (slot == 0) *work.banded_len = *work.next_len = 0;
    const Read read = work.reads[work.queue[slot]];
    Search& search = work.searches[work.queue[slot]];
    Deque deque = search.deque;
    u32 taken = 0;
    for (u32 tries = search.failures; taken < each && tries < pass.tries && deque.has_more(pass);
         ++taken) {
        const Draw draw = deque.select(work.hits + read.first_slot(), read.key, pass, order);
        work.candidates[slot * each + taken].draw = draw;
        tries += draw.is_wide;
    }
    search.deque = deque;
    work.taken[slot] = taken;
}

__device__ inline bool is_taken(const Work& work, u32 reads, u32 each) {
    return global_thread() / each < reads &&
           global_thread() % each < work.taken[global_thread() / each];
}

// A thread finds the band of a candidate.
extern "C" __global__ void locate(const Fm fm, const Work work, u32 reads, u32 each) {
    if (!is_taken(work, reads, each)) return;
    Candidate& candidate = work.candidates[global_thread()];
    const Draw draw = candidate.draw;
    const u64 start = max(fm.locate(draw.row), u64(draw.offset + HALF_BAND)) - draw.offset;
    candidate.locus = {start, draw.strand, 0, 0, 0};
}

// A thread lists a candidate for `score`, unless its alignment is known already or needs no gap.
extern "C" __global__ void sift(const Fm fm, const Work work, u32 reads, u32 each) {
    if (!is_taken(work, reads, each)) return;
    const u32 index = global_thread(), owner = work.queue[index / each];
    Locus& locus = work.candidates[index].locus;
    u32 twin = min(index % each, LOOK_BACK);
    while (twin > 0 && !work.candidates[index - twin].locus.has_band_of(locus)) --twin;
    work.twins[index] = twin;
    if (twin > 0) return;
    // Other threads are reading the band, so only the rest is written.
    const auto settle = [&](u32 points, u32 last_base, u32 last_cell) {
        locus.points = points, locus.last_base = last_base, locus.last_cell = last_cell;
    };
    for (const Locus& kept : work.searches[owner].kept)
        if (kept.has_band_of(locus)) return settle(kept.points, kept.last_base, kept.last_cell);
    const Read read = work.reads[owner];
    const Gapless whole =
        gapless(read.strand(work.words, locus.strand), read.len, fm.genome, locus.start);
    if (whole.edits <= MAX_GAPLESS_EDITS && whole.points != 0)
        return settle(whole.points, read.len - 1, HALF_BAND);
    push(work.banded, work.banded_len, index);
}

extern "C" __global__ void score(const Fm fm, const Work work, u32 each) {
    if (global_thread() >= *work.banded_len) return;
    const u32 index = work.banded[global_thread()];
    const Read read = work.reads[work.queue[index / each]];
    Locus& locus = work.candidates[index].locus;
    score_band(read.strand(work.words, locus.strand), read.len, fm.genome, work.head_start, locus);
}

// A thread hands a read its candidates in order, and drops those after the end of its pass.
extern "C" __global__ void reduce(const Work work, const Pass pass, u32 reads, u32 each) {
    const u32 slot = global_thread();
    if (slot >= reads) return;
    const u32 owner = work.queue[slot], end = slot * each + work.taken[slot];
    const Read read = work.reads[owner];
    Search search = work.searches[owner];
    bool goes_on = true;
    for (u32 index = slot * each; goes_on && index < end; ++index) {
        u32 scored = index;
        while (work.twins[scored] > 0) scored -= work.twins[scored];
        const Candidate& candidate = work.candidates[index];
        goes_on = search.reduce(read, pass, candidate.draw, work.candidates[scored].locus);
    }
    work.searches[owner] = search;
    if (goes_on && search.deque.has_more(pass)) push(work.next_queue, work.next_len, owner);
}

__device__ inline u32 warp_max(u32 value) {
    for (u32 distance = WARP / 2; distance > 0; distance /= 2)
        value = max(value, __shfl_xor_sync(ALL_LANES, value, distance));
    return value;
}

// A warp finds the bands of a window, by the rules of src/mapping/window.rs. A start is ranked by
// its matches in the high half, and by how near it is to the expected one in the low.
extern "C" __global__ void scan(const Fm fm, const Work work, Window* windows, u32 count) {
    if (global_thread() / WARP >= count) return;
    Window& window = windows[global_thread() / WARP];
    const Read read = work.reads[window.read];
    const u64* strand = read.strand(work.words, window.strand);
    const u32 bases = min(u32(read.len), MAX_SCANNED_BASES), expected = window.expected;
    const u32 first_base = window.strand ? read.len - bases : 0;
    u32 own_best = 0, own_second = 0;
    for (u32 start = threadIdx.x % WARP; start < window.starts; start += WARP) {
        u32 matches = bases;
        for (u32 base = 0; base < bases; base += CODES_PER_WORD) {
            const u64 unequal = codes_from(strand, first_base + base) ^
                                codes_from(fm.genome, window.first + start + first_base + base);
            matches -= __popcll((unequal | unequal >> 1 | unequal >> 2) &
                                first_codes(bases - base) & EACH_CODE);
        }
        const u32 rank = 2 * __usad(start, expected, 0) + (start > expected);
        const u32 ranked = matches << 16 | (0xffff - rank);
        own_second = max(own_second, min(own_best, ranked));
        own_best = max(own_best, ranked);
    }
    const auto start_of = [&](u32 ranked) {
        const u32 rank = 0xffff - (ranked & 0xffff);
        return rank % 2 ? expected + rank / 2 : expected - rank / 2;
    };
    // A band is narrower than a warp, so it covers at most one start of each lane.
    const u32 best = warp_max(own_best);
    const bool is_covered = __usad(start_of(own_best), start_of(best), 0) <= HALF_BAND;
    const u32 second = warp_max(is_covered ? own_second : own_best);
    const u32 lane = threadIdx.x % WARP, ranked = lane == 0 ? best : second;
    const u32 matches = ranked >> 16;
    if (lane < 2 && matches >= bases / 4 + MIN_EXCESS && matches + MAX_SHORTFALL >= best >> 16)
        window.found[lane] = {window.first + start_of(ranked), u16(window.strand), 0, 0, 0};
}

// A thread scores a band that `scan` has found. The first bands come first, since few windows have
// two.
extern "C" __global__ void score_windows(const Fm fm, const Work work, Window* windows, u32 count) {
    if (global_thread() >= 2 * count) return;
    Window& window = windows[global_thread() % count];
    Locus& locus = window.found[global_thread() / count];
    if (locus.start == 0) return;
    const Read read = work.reads[window.read];
    score_band(read.strand(work.words, locus.strand), read.len, fm.genome, work.head_start, locus);
}

// A thread traces an alignment, or lists it for `trace` if it has a gap or is clipped.
extern "C" __global__ void trace_gapless(const Fm fm, const Work work, Tracing* tracings,
                                         u32 count) {
    if (global_thread() >= count) return;
    Tracing& tracing = tracings[global_thread()];
    const Read read = work.reads[tracing.read];
    const Locus locus = tracing.locus;
    const u64 start = locus.position(0, locus.last_cell);
    const Gapless whole =
        gapless(read.strand(work.words, locus.strand), read.len, fm.genome, start);
    if (whole.points == locus.points)
        tracing.trace = {start, 0, u16(read.len - 1), u16(whole.edits), 0};
    else
        push(work.banded, work.banded_len, global_thread());
}

// `cells` has room for a band for each thread.
extern "C" __global__ void trace(const Fm fm, const Work work, u16* cells, Tracing* tracings,
                                 u16* gaps) {
    const u32 threads = gridDim.x * blockDim.x;
    for (u32 slot = global_thread(); slot < *work.banded_len; slot += threads) {
        Tracing& tracing = tracings[work.banded[slot]];
        const Locus locus = tracing.locus;
        tracing.trace = trace_back(work.reads[tracing.read].strand(work.words, locus.strand),
                                   fm.genome, work.head_start, locus, cells + global_thread(),
                                   threads, gaps + tracing.first_gap);
    }
}
