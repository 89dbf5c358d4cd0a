// Presence counts, their evidence, and relabellings. src/radseq/assoc launches these.

#include "../engine/common.cuh"

constexpr u32 CHISQ = 0, FISHER = 1;
constexpr double TIE_SLACK = 1e-9;
constexpr u32 ROWS_PER_BLOCK = 256;

struct Cell {
    u32 a, b;
};
static_assert(sizeof(Cell) == 8);

struct Evidence {
    double ln_p, ln_bayes_factor, log_odds;
};
static_assert(sizeof(Evidence) == 24);

// The host's logarithms, as `Likelihoods` in src/radseq/assoc/model.rs has them.
struct Model {
    const double *first_group, *second_group, *shared, *linked, *null, *ln_factorials;
    u32 n1, n2;
};
static_assert(sizeof(Model) == 56);

// A warp turns a row of depths into presence bits, and counts them in each group and in all.
extern "C" __global__ void count_presence(const u32* __restrict__ depths, u32 rows, u32 columns,
                                          u32 min_depth, const uint2* __restrict__ groups,
                                          u32* __restrict__ presence, Cell* __restrict__ cells,
                                          u32* __restrict__ carriers) {
    const u32 row = global_thread() / WARP, lane = threadIdx.x % WARP,
              words = (columns + WARP - 1) / WARP;
    if (row >= rows) return;
    Cell cell{0, 0};
    u32 all = 0;
    for (u32 word = 0; word < words; ++word) {
        const u32 column = word * WARP + lane;
        const u32 bits = __ballot_sync(
            ALL_LANES, column < columns && depths[u64(row) * columns + column] >= min_depth);
        cell.a += __popc(bits & groups[word].x), cell.b += __popc(bits & groups[word].y),
            all += __popc(bits);
        if (lane == 0) presence[u64(row) * words + word] = bits;
    }
    if (lane == 0) cells[row] = cell, carriers[row] = all;
}

__device__ inline double ln_chi_squared_tail(double statistic) {
    // erfcx is erfc without the factor that underflows.
    return log(erfcx(sqrt(statistic / 2))) - statistic / 2;
}

__device__ inline double ln_fisher(Cell cell, const Model& model) {
    const double* const f = model.ln_factorials;
    const u32 k = cell.a + cell.b;
    const auto ln_choose = [&](u32 n, u32 x) { return f[n] - (f[x] + f[n - x]); };
    const auto ln_ways = [&](u32 a) { return ln_choose(model.n1, a) + ln_choose(model.n2, k - a); };
    const double seen = ln_ways(cell.a);
    double sum = 0;
#pragma unroll 1
    for (u32 a = k - min(k, model.n2); a <= min(k, model.n1); ++a) {
        const double ratio = ln_ways(a) - seen;
        if (ratio <= TIE_SLACK) sum += exp(ratio);
    }
    return seen - ln_choose(model.n1 + model.n2, k) + log(sum);
}

__device__ inline double ln_p(u32 test, Cell cell, const Model& model) {
    const double n1 = model.n1, n2 = model.n2, a = cell.a, b = cell.b;
    const double n = n1 + n2, k = a + b, imbalance = a * n2 - b * n1;
    if (imbalance == 0) return 0;
    if (test == FISHER) return ln_fisher(cell, model);
    const double excess = max(0.0, abs(imbalance) - n / 2);
    double statistic = n * excess * excess / (n1 * n2 * k * (n - k));
    if (test != CHISQ) {
        statistic = 0;
#pragma unroll 1
        for (u32 quarter = 0; quarter < 4; ++quarter) {
            const bool is_first = quarter & 1, is_present = quarter & 2;
            const double size = is_first ? n1 : n2, present = is_first ? a : b;
            const double observed = is_present ? present : size - present;
            const double margins = size * (is_present ? k : n - k);
            if (observed > 0)
                statistic += 2 * observed *
                             log1p((is_first == is_present ? imbalance : -imbalance) / margins);
        }
    }
    return ln_chi_squared_tail(max(0.0, statistic));
}

extern "C" __global__ void evaluate(const Cell* __restrict__ cells, u32 count, u32 test,
                                    Model model, Evidence* __restrict__ evidence) {
    const u32 index = global_thread();
    if (index >= count) return;
    const Cell cell = cells[index];
    const u32 k = cell.a + cell.b;
    evidence[index] = {
        min(0.0, ln_p(test, cell, model)),
        model.first_group[cell.a] + model.second_group[cell.b] - model.shared[k],
        model.linked[cell.a + model.n2 - cell.b] - model.null[k],
    };
}

// The host's -ln p, as bits, which order as the numbers do.
struct Surprises {
    const u64* values;
    const u32* origin_by_k;  // the surprise of (k, a) is at origin_by_k[k] + a, modulo 2^32
    const u64* best_by_k;
};
static_assert(sizeof(Surprises) == 24);

// A thread follows one relabelling through some rows, and raises `highest` to its best surprise.
// `labels` has the first group's members, by word and then by relabelling.
extern "C" __global__ void relabel(const u32* __restrict__ presence, const Cell* __restrict__ cells,
                                   u32 rows, u32 words, const u32* __restrict__ labels,
                                   u32 relabellings, Surprises surprises, u64 lowest_so_far,
                                   u64* highest) {
    const u32 relabelling = global_thread(), first = blockIdx.y * ROWS_PER_BLOCK;
    if (relabelling >= relabellings) return;
    u64 best = 0;
    for (u32 row = first; row < min(rows, first + ROWS_PER_BLOCK); ++row) {
        const u32 k = cells[row].a + cells[row].b;
        if (__ldg(&surprises.best_by_k[k]) <= lowest_so_far) continue;
        u32 a = 0;
        for (u32 word = 0; word < words; ++word) {
            a += __popc(presence[u64(row) * words + word] &
                        labels[u64(word) * relabellings + relabelling]);
        }
        best = max(best, __ldg(&surprises.values[__ldg(&surprises.origin_by_k[k]) + a]));
    }
    if (best > lowest_so_far) atomicMax(&highest[relabelling], best);
}
