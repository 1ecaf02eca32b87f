/* Exact sums at the speed of ordinary ones.
 *
 * A double that starts at 1.5 * 2^k and stays in that binade is a fixed-point accumulator, and what
 * an addition to it rounds away can be recovered exactly and added to a second, finer one. Two such
 * levels hold every bit of a batch whose magnitudes lie within about 2^18 of each other, as nearly
 * all do. Other batches are cut into windows of magnitude that do. */
#ifndef FC_WORKER_CPU_SIMD_SUMS_H
#define FC_WORKER_CPU_SIMD_SUMS_H

#include <math.h>

#include "worker/cpu/simd/samples.h"

enum {
    /* One lane of one accumulator takes up to 2^TERM_BITS terms. */
    TERM_BITS = FC_BATCH_BITS - __builtin_ctz(CHAINS * LANES64),
    /* A level takes terms up to 2^top, in units of 2^(top - LEVEL_BITS). */
    LEVEL_BITS = 51 - TERM_BITS,
    /* The widest windows, in binades, that two levels hold: of values, and of their squares. */
    SUM_WINDOW = 2 * LEVEL_BITS + 1 - 52,
    SQUARES_WINDOW = SUM_WINDOW / 2,
    /* Floats are short enough for their sum to need one level, and their squares two. */
    FLOAT_WINDOW = LEVEL_BITS - 23,
    /* Beyond this exponent, either way, the levels for squares would leave the range of doubles. */
    SAFE_EXPONENT = 440,
    /* Past this many windows it is quicker to add what is left one by one. */
    MOST_WINDOWS = 6
};

/* Every sample but the zeros has a magnitude in [2^bottom, 2^top). */
struct span {
    int bottom, top;
    bool finite;
};

/* Reads only exponents. Subtracting one sends zeros to the far end, out of the minimum's way. */
FC_INLINE struct span measure_span(struct samples samples) {
    bool floats = samples.dtype == FC_F32;
    vec_u32 low[2] = {~(vec_u32){0}, ~(vec_u32){0}}, high[2] = {{0}, {0}};
    for (size_t k = 0; k < vector_count(samples); k += 2)
        for (size_t chain = 0; chain < 2; chain++) {
            vec_u32 bits = vector_at(samples, k + chain);
            bits = floats ? bits & INT32_MAX : (vec_u32)((vec_u64)bits & INT64_MAX);
            high[chain] = max_u32(bits, high[chain]);
            low[chain] = min_u32(floats ? bits - 1 : (vec_u32)((vec_u64)bits - 1), low[chain]);
        }
    vec_u32 lows = min_u32(low[0], low[1]), highs = max_u32(high[0], high[1]);
    if (!floats) {
        lows = (vec_u32)((vec_u64)lows | UINT32_MAX);
        highs = (vec_u32)((vec_u64)highs >> 32 << 32);
    }
    uint32_t lowest = UINT32_MAX, highest = 0;
    for (size_t lane = 0; lane < LANES32; lane++) {
        lowest = lows[lane] < lowest ? lows[lane] : lowest;
        highest = highs[lane] > highest ? highs[lane] : highest;
    }
    /* Subnormals count as if in the binade below the normals: they have no finer bits than that. */
    int shift = floats ? 23 : 20, bias = floats ? 127 : 1023;
    int top = (int)(highest >> shift) - bias + 1;
    return (struct span){(int)(lowest >> shift) - bias, top, top <= bias + 1};
}

FC_INLINE double power_of_two(int exponent) {
    return fc_from_bits((uint64_t)(exponent + 1023) << 52);
}

struct level {
    vec_f64 chains[CHAINS];
    int unit;
};

FC_INLINE double level_origin(int unit) {
    return 1.5 * power_of_two(unit + 52);
}

/* For terms up to 2^top. What the coarse level drops is at most half of its unit. */
FC_INLINE void start_levels(struct level *coarse, struct level *fine, int top) {
    coarse->unit = top - LEVEL_BITS;
    fine->unit = coarse->unit - 1 - LEVEL_BITS;
    for (size_t chain = 0; chain < CHAINS; chain++) {
        coarse->chains[chain] = splat_f64(level_origin(coarse->unit));
        fine->chains[chain] = splat_f64(level_origin(fine->unit));
    }
}

/* Within a binade, the distance between two doubles' bits counts the units between them. */
FC_INLINE void finish_level(struct fc_exact *exact, const struct level *level) {
    vec_u64 units = {0};
    for (size_t chain = 0; chain < CHAINS; chain++)
        units += (vec_u64)level->chains[chain] - fc_bits(level_origin(level->unit));
    uint64_t total = 0;
    for (size_t lane = 0; lane < LANES64; lane++)
        total += units[lane];
    fc_exact_add_scaled(exact, (int64_t)total, level->unit);
}

FC_INLINE void deposit_sample(vec_f64 *coarse, vec_f64 *fine, vec_f64 x) {
    vec_f64 before = *coarse;
    *coarse += x;
    *fine += x + (before - *coarse);
}

FC_INLINE void deposit_exact_square(vec_f64 *coarse, vec_f64 *fine, vec_f64 x) {
    vec_f64 before = *coarse;
    *coarse = add_exact_product_f64(x, x, before);
    *fine += add_exact_product_f64(x, x, before - *coarse);
}

FC_INLINE void sum_floats(struct fc_summary *summary, unsigned wants, struct samples samples,
                          int top) {
    struct level sum, unused, coarse, fine;
    start_levels(&sum, &unused, top);
    start_levels(&coarse, &fine, 2 * top);
    for (size_t k = 0; k < samples.count;)
        for (size_t chain = 0; chain < CHAINS; chain++, k += LANES64) {
            vec_f64 x = samples_at(samples, k);
            if (wants & FC_WANT_SUM)
                sum.chains[chain] += x;
            if (wants & FC_WANT_SQUARES)
                deposit_exact_square(&coarse.chains[chain], &fine.chains[chain], x);
        }
    if (wants & FC_WANT_SUM)
        finish_level(&summary->sum, &sum);
    if (wants & FC_WANT_SQUARES) {
        finish_level(&summary->squares, &coarse);
        finish_level(&summary->squares, &fine);
    }
}

static void sum_doubles(struct fc_exact *sum, const double *values, size_t count, int top) {
    struct level coarse, fine;
    start_levels(&coarse, &fine, top);
    for (size_t k = 0; k < count;)
        for (size_t chain = 0; chain < CHAINS; chain++, k += LANES64)
            deposit_sample(&coarse.chains[chain], &fine.chains[chain],
                           (vec_f64)load_vector(values + k));
    finish_level(sum, &coarse);
    finish_level(sum, &fine);
}

/* A double's square is exactly its rounded square plus that rounding's error. */
static void sum_squares(struct fc_exact *squares, const double *values, size_t count, int top) {
    struct level coarse, fine, coarse_errors, fine_errors;
    start_levels(&coarse, &fine, 2 * top);
    start_levels(&coarse_errors, &fine_errors, 2 * top - 54);
    for (size_t k = 0; k < count;)
        for (size_t chain = 0; chain < CHAINS; chain++, k += LANES64) {
            vec_f64 x = (vec_f64)load_vector(values + k), square = x * x;
            deposit_sample(&coarse.chains[chain], &fine.chains[chain], square);
            deposit_sample(&coarse_errors.chains[chain], &fine_errors.chains[chain],
                           fma_f64(x, x, -square));
        }
    finish_level(squares, &coarse);
    finish_level(squares, &fine);
    finish_level(squares, &coarse_errors);
    finish_level(squares, &fine_errors);
}

static void sum_window(struct fc_summary *summary, unsigned wants, const double *values,
                       size_t count, int top) {
    if (wants & FC_WANT_SUM)
        sum_doubles(&summary->sum, values, count, top);
    if (wants & FC_WANT_SQUARES)
        sum_squares(&summary->squares, values, count, top);
}

FC_INLINE int window_for(unsigned wants) {
    return wants & FC_WANT_SQUARES ? SQUARES_WINDOW : SUM_WINDOW;
}

FC_INLINE bool is_safe(int top) {
    return -SAFE_EXPONENT <= top && top <= SAFE_EXPONENT;
}

FC_INLINE bool only_zeros(struct span span) {
    return span.bottom > span.top;
}

static void sum_one_by_one(struct fc_summary *summary, unsigned wants, const double *values,
                           size_t count) {
    for (size_t k = 0; k < count; k++) {
        if (values[k] != 0 && (wants & FC_WANT_SUM))
            fc_exact_add(&summary->sum, values[k]);
        if (values[k] != 0 && (wants & FC_WANT_SQUARES))
            fc_exact_add_product(&summary->squares, values[k], values[k]);
    }
}

/* Takes finite values from `rest`, largest first, and leaves zeros in their places. */
static void sum_by_windows(struct fc_summary *summary, unsigned wants, double *rest, size_t count) {
    _Alignas(64) double window[FC_BATCH];
    for (int pass = 0; pass < MOST_WINDOWS; pass++) {
        struct span span = measure_span((struct samples){FC_F64, rest, 0, count});
        if (only_zeros(span))
            return;
        if (!is_safe(span.top))
            break;
        double least = power_of_two(span.top - window_for(wants));
        for (size_t k = 0; k < count; k++) {
            window[k] = fabs(rest[k]) >= least ? rest[k] : 0;
            rest[k] -= window[k];
        }
        sum_window(summary, wants, window, count, span.top);
    }
    sum_one_by_one(summary, wants, rest, count);
}

FC_INLINE void count_nonfinite(struct fc_summary *summary, struct samples samples) {
    for (size_t k = 0; k < samples.count; k++)
        if (!isfinite(sample_at(samples, k)))
            fc_summary_count_nonfinite(summary, samples.first + k, sample_at(samples, k));
}

FC_INLINE void sum_anything(struct fc_summary *summary, unsigned wants, struct samples samples) {
    _Alignas(64) double finite[FC_BATCH];
    for (size_t k = 0; k < samples.count; k++)
        finite[k] = fabs(sample_at(samples, k)) < INFINITY ? sample_at(samples, k) : 0;
    sum_by_windows(summary, wants, finite, samples.count);
}

/* Adds the wanted sums, and counts what is not finite whether or not any is wanted. */
FC_INLINE void add_sums(struct fc_summary *summary, unsigned wants, struct samples samples) {
    struct span span = measure_span(samples);
    if (!span.finite)
        count_nonfinite(summary, samples);
    if (!(wants & (FC_WANT_SUM | FC_WANT_SQUARES)) || only_zeros(span))
        return;

    int window = samples.dtype == FC_F32 ? FLOAT_WINDOW : window_for(wants);
    if (!span.finite || !is_safe(span.top) || span.top - span.bottom > window)
        sum_anything(summary, wants, samples);
    else if (samples.dtype == FC_F64)
        sum_window(summary, wants, samples.values, samples.count, span.top);
    else if (wants & FC_WANT_SQUARES)
        sum_floats(summary, FC_WANT_SUM | FC_WANT_SQUARES, samples, span.top);
    else
        sum_floats(summary, FC_WANT_SUM, samples, span.top);
}

#endif
