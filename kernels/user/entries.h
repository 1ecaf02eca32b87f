/* The start of a kernel's translation unit for a CPU: the loops of struct fc_entries. The user's
 * source and the definitions of fc_make_sample and fc_bind_data follow it, so none of the user's
 * macros reach it. FC_COLUMN_COUNT and FC_CELL_COUNT are defined before it. */
#ifndef FC_KERNELS_USER_ENTRIES_H
#define FC_KERNELS_USER_ENTRIES_H

#include "kernels/user/batched_draws.h"
#include "kernels/user/deposits.h"

FC_INLINE void fc_make_sample(farcall_rng *rng, const double *params, uint64_t params_stride,
                              double *out, uint64_t out_stride, struct fc_depositor *depositor);
static void fc_bind_data(const struct fc_data_view *views);

#define FC_OUTPUT_STRIDE fc_column_stride(FC_COLUMN_COUNT)

FC_INLINE void fc_sample(farcall_rng *rng, const double *params, uint64_t params_stride,
                         double *out, uint64_t out_stride, struct fc_sink *sink) {
    struct fc_depositor depositor = fc_depositor_start(FC_CELL_COUNT ? sink : 0, rng->index);
    fc_make_sample(rng, params, params_stride, out, out_stride, &depositor);
    fc_depositor_finish(&depositor);
}

#ifdef FC_SOBOL_REPLICATES

/* These kernels make their own draws, so the worker gets no plan and fills no table or buffer. */
static void fc_run_dry(const double *params, struct fc_dry_run *dry_run) {
    dry_run->ask_for_value(dry_run, 0);
}

#define fc_run_table 0

static __attribute__((flatten)) uint64_t
fc_run_buffered(const double *restrict params, struct fc_draw_buffers *buffers, uint64_t first,
                unsigned count, double *restrict out, struct fc_sink *sink) {
    struct fc_sobol_batch batch;
    for (uint64_t n = 0; n < count; n++) {
        *buffers->position = first + n;
        farcall_rng rng = fc_sobol_start(&batch, buffers->seed, first, n);
        fc_sample(&rng, params, 1, out + n, FC_OUTPUT_STRIDE, sink);
    }
    return 0;
}

#else

static __attribute__((flatten)) void fc_run_dry(const double *params, struct fc_dry_run *dry_run) {
    farcall_rng rng = {.source = FC_FROM_DRY_RUN, .dry_run = dry_run};
    double ignored;
    fc_sample(&rng, params, 1, &ignored, 0, 0);
}

static __attribute__((flatten)) void fc_run_table(const double *restrict params,
                                                  const double *restrict table, uint64_t first,
                                                  double *restrict out, struct fc_sink *sink) {
    for (uint64_t n = 0; n < FC_TABLE_SAMPLES; n++) {
        farcall_rng rng = {.source = FC_FROM_TABLE, .index = first + n, .cell = table + n};
        fc_sample(&rng, params + n, FC_TABLE_STRIDE, out + n, FC_OUTPUT_STRIDE, sink);
    }
}

static __attribute__((flatten)) uint64_t
fc_run_buffered(const double *restrict params, struct fc_draw_buffers *buffers, uint64_t first,
                unsigned count, double *restrict out, struct fc_sink *sink) {
    uint64_t words = 0, share = buffers->share;
    for (uint64_t n = 0, start = 0; n < count; n++, start = (start + share) % FC_BUFFER_WORDS) {
        *buffers->position = first + n;
        if (start == 0)
            buffers->fill_shared(buffers, first + n);
        farcall_rng rng = {.source = FC_FROM_BUFFERS,
                           .index = first + n,
                           .buffers = buffers,
                           .buffer = &buffers->shared,
                           .position = start,
                           .end = start + share,
                           .origin = 0 - start};
        fc_sample(&rng, params, 1, out + n, FC_OUTPUT_STRIDE, sink);
        words += rng.origin + rng.position;
    }
    return words;
}

#endif

__attribute__((visibility("default"))) const struct fc_entries fc_kernel_entries = {
    fc_bind_data, fc_run_dry, fc_run_table, fc_run_buffered};

#endif
