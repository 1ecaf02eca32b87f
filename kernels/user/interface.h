/* What a worker and a kernel that was compiled for its CPU hand each other.
 *
 * The worker makes all random numbers, in SIMD batches, and the kernel's code only reads them. Most
 * kernels make the same draws in every sample. A dry run finds that plan of draws, and the kernel
 * is then run over a table of draws, in a loop that compilers can vectorise. Any other kernel runs
 * a sample at a time and reads from buffers. */
#ifndef FC_KERNELS_USER_INTERFACE_H
#define FC_KERNELS_USER_INTERFACE_H

#include "kernels/deposit.h"
#include "kernels/user/data.h"

enum fc_draw {
    FC_DRAW_U32,
    FC_DRAW_UNIFORMF,
    FC_DRAW_UNIFORM,
    FC_DRAW_NORMALF,
    FC_DRAW_NORMAL
};

/* A table has a row for each draw and a column for each of FC_TABLE_SAMPLES samples. Rows, and the
 * columns of outputs, are padded so that they fall into different sets of a cache. */
#define FC_TABLE_SAMPLES 64
#define FC_TABLE_STRIDE (FC_TABLE_SAMPLES + 8)
#define FC_OUTPUT_SAMPLES 2048

/* The samples that are made before their outputs are added up: fewer of many columns, so that they
 * stay in a cache. */
FC_INLINE unsigned fc_batch_samples(unsigned columns) {
    if (columns <= 64)
        return FC_OUTPUT_SAMPLES;
    return columns <= 512 ? FC_OUTPUT_SAMPLES / 4 : FC_OUTPUT_SAMPLES / 16;
}

FC_INLINE unsigned fc_column_stride(unsigned columns) {
    return fc_batch_samples(columns) + 8;
}

/* Either call may jump out of the kernel, and the second always does. */
struct fc_dry_run {
    void (*note)(struct fc_dry_run *dry_run, enum fc_draw draw, uint64_t draws_before);
    uint64_t (*ask_for_value)(struct fc_dry_run *dry_run, uint64_t draw_number);
};

#define FC_BUFFER_WORDS 256

/* Philox's words, and the normals that they give. A pair of normals may start at any word, so there
 * is a list for each remainder of that position. A list is worked out when it is first needed. */
struct fc_word_buffer {
    _Alignas(64) uint32_t words[FC_BUFFER_WORDS + 16];
    double normals[4][2][FC_BUFFER_WORDS / 4];
    float normalsf[2][2][FC_BUFFER_WORDS / 2];
    uint64_t generation; /* counts the fillings of `own`, and is 0 in `shared` */
    unsigned ready;      /* a bit for each list: those of doubles, then those of floats */
};

struct fc_draw_buffers {
    /* Fills `shared` with the first `share` words of each sample from `first` on. */
    void (*fill_shared)(struct fc_draw_buffers *buffers, uint64_t first);
    /* Fills `own` with one sample's words from a block on. */
    void (*fill_own)(struct fc_draw_buffers *buffers, uint64_t index, uint64_t block);
    void (*make_normals)(struct fc_word_buffer *buffer, unsigned list);
    volatile uint64_t *position; /* takes the index of each sample as it begins */
    uint64_t seed;
    unsigned share; /* a power of two from 4 to FC_BUFFER_WORDS */
    struct fc_word_buffer shared, own;
};

#define FC_WAITING_DEPOSITS 16

struct fc_waiting_deposit {
    struct fc_cell *sum; /* NULL for none */
    struct fc_cell term;
};

/* Where one thread's deposits go. */
struct fc_sink {
    struct fc_cell *cells; /* replicate after replicate */
    uint64_t cell_count, replicates;
    void (*add_atomically)(struct fc_cell *sum, struct fc_cell term); /* if threads share them */
    struct fc_dropped dropped[FC_MAX_TALLIES][FC_DROPS];
    uint64_t bulk;

    /* A ring of the latest, whose cells are on their way into the cache. */
    struct fc_waiting_deposit waiting[FC_WAITING_DEPOSITS];
    uint64_t deposits;
};

FC_INLINE void fc_make_deposit(const struct fc_sink *sink, struct fc_waiting_deposit deposit) {
    if (!deposit.sum)
        return;
    if (sink->add_atomically)
        sink->add_atomically(deposit.sum, deposit.term);
    else
        fc_cell_add(deposit.sum, deposit.term);
}

/* The one symbol that a compiled kernel exports. Column k of the n-th sample goes to
 * out[k * fc_column_stride(columns) + n]. With no sink, deposits are thrown away. */
struct fc_entries {
    void (*bind_data)(const struct fc_data_view *views);
    void (*dry_run)(const double *params, struct fc_dry_run *dry_run);
    /* Here the parameters are a table too, with one value all along each row. gcc cannot vectorise
     * a loop in which some choices, such as those in exp(p->rate), are the same for all samples. */
    void (*run_table)(const double *params, const double *table, uint64_t first, double *out,
                      struct fc_sink *sink);
    /* Returns how many words the samples drew in all. */
    uint64_t (*run_buffered)(const double *params, struct fc_draw_buffers *buffers, uint64_t first,
                             unsigned count, double *out, struct fc_sink *sink);
};

#define FC_ENTRIES_SYMBOL "fc_kernel_entries"

#endif
