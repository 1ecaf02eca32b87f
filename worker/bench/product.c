#include "worker/bench/product.h"

#include "worker/cache/sources.h"

#include <string.h>

/* After its one #include, an example is a kernel's source as it stands. */
static const char *source_of(const struct fc_bench_work *work) {
    static const char include[] = "<farcall/kernel.h>";
    const struct fc_source *file = fc_embedded_sources;
    while (strcmp(file->name, work->file) != 0)
        file++;
    return strstr(file->text, include) + strlen(include);
}

bool fc_race_kernel(void *state, const struct fc_bench_work *work, uint64_t count,
                    farcall_error **error) {
    struct fc_kernel_side *side = state;
    struct fc_kernel_job job = {.source = source_of(work), .seed = FC_BENCH_SEED};
    memcpy(job.params, work->params, sizeof work->params);
    struct fc_summary summaries[FC_MAX_OUTPUTS];
    struct fc_kernel_range range = {
        .count = count, .summaries = summaries, .wants = work->reduction.wants};
    const struct fc_signature *signature =
        fc_runner_prepare(side->runner, job.source, range.wants, error);
    if (!signature)
        return false;
    for (unsigned k = 0; k < signature->outputs.count; k++)
        fc_summary_init(&summaries[k], 0);
    if (!fc_runner_run(side->runner, &job, 1, &range, error))
        return false;
    side->total = 0;
    for (unsigned k = 0; k < signature->outputs.count; k++)
        side->total += fc_exact_round(&summaries[k].sum);
    side->first = fc_summary_statistics(summaries);
    return true;
}

bool fc_race_curand_engine(void *state, const struct fc_bench_work *work, uint64_t count,
                           farcall_error **error) {
    struct fc_curand_side *side = state;
    struct fc_summary summary;
    fc_summary_init(&summary, 0);
    struct fc_stored_order order = {.engine = FC_CURAND_PHILOX,
                                    .reduction = work->reduction,
                                    .first = side->next,
                                    .count = count,
                                    .summary = &summary};
    double started;
    side->next += count;
    return fc_stored_run(side->stored, &order, &started, error);
}
