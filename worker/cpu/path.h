/* The CPU back end's inner loops, compiled once for each instruction set. Every path gives the bits
 * of kernels/streams.h and fc_summary_add. The functions keep no state, so any thread may call
 * them.
 *
 * Each path_*.c defines a few vector operations and then includes the loops from simd/. A range
 * must end at or before index 2^64 - 1. With FC_WANT_HISTOGRAM the summary has bins->count bins. */
#ifndef FC_WORKER_CPU_PATH_H
#define FC_WORKER_CPU_PATH_H

#include "kernels/measure.h"
#include "kernels/summary.h"
#include "kernels/user/interface.h"
#include "proto/error.h"

#include <stddef.h>

/* The samples that a path takes at a time: few enough to stay in the first-level cache. */
#define FC_BATCH_BITS 11
#define FC_BATCH (1 << FC_BATCH_BITS)

/* A table of this many rows takes 2.3 MB for each thread. */
#define FC_PLAN_DRAWS 4096

/* A step takes the next words of each sample and fills one row, or two for a pair of normals. */
struct fc_draw_step {
    enum fc_draw draw;
    uint16_t row;
    uint16_t spare_row; /* 0 where no draw takes the pair's second half */
};

/* The draws of a kernel that makes the same ones in every sample. */
struct fc_draw_plan {
    unsigned rows, step_count;
    struct fc_draw_step steps[FC_PLAN_DRAWS];
};

/* The two columns of a measure, for at most FC_BATCH samples from `first` on. */
struct fc_column_pair {
    const double *xs, *ys;
    uint64_t first;
    size_t count;
};

/* The numbers that a measure makes of those, and the row of each. */
struct fc_taken {
    _Alignas(64) double numbers[FC_BATCH];
    uint16_t rows[FC_BATCH];
    size_t count;
};

struct fc_path {
    const char *name;

    /* Adds values[k] as sample first + k. Any doubles, at any alignment; multiples of FC_BATCH
     * aligned to 64 bytes are fastest. */
    void (*add_doubles)(struct fc_summary *summary, unsigned wants, const struct fc_bins *bins,
                        uint64_t first, const double *values, size_t count);

    void (*add_stream)(struct fc_summary *summary, const struct fc_reduction *reduction,
                       uint64_t first, uint64_t count);

    /* Stores elements first .. first + count - 1 as floats or doubles, by the stream's type. */
    void (*fill)(const struct fc_stream *stream, uint64_t first, size_t count, void *out);

    /* For users' kernels. A table is of the samples from `first` on. A buffer gets `share` words of
     * each of those samples, from a block on; its words past FC_BUFFER_WORDS must be initialised.
     */
    void (*fill_table)(const struct fc_draw_plan *plan, uint64_t seed, uint64_t first,
                       double *table);
    void (*fill_buffer)(struct fc_word_buffer *buffer, uint64_t seed, uint64_t first,
                        uint64_t block, unsigned share);
    void (*make_normals)(struct fc_word_buffer *buffer, unsigned list);
    void (*take_numbers)(const struct fc_measure *measure, const struct fc_column_pair *columns,
                         struct fc_taken *taken);
};

/* The named path or, for NULL, the best that this processor has. */
const struct fc_path *fc_path_find(const char *name, farcall_error **error);

extern const struct fc_path fc_path_avx512, fc_path_avx2, fc_path_portable;

#endif
