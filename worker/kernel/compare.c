#include "worker/kernel/compare.h"

#include "proto/clock.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>

#define CPU_SECONDS 0.02

static bool make_samples(struct fc_comparison *comparison, struct fc_cpu_kernel *on_cpu,
                         const struct fc_kernel_job *job, unsigned skipped, unsigned count,
                         farcall_error **error) {
    size_t row = (size_t)comparison->points * comparison->each + skipped;
    struct fc_kernel_range range = {.first = comparison->first + skipped,
                                    .count = count,
                                    .samples =
                                        comparison->expected + row * comparison->outputs->count,
                                    .stored = count};
    return fc_cpu_kernel_run(on_cpu, job, &range, error);
}

bool fc_comparison_make(struct fc_comparison *comparison, struct fc_cpu_kernel *on_cpu,
                        const struct fc_kernel_job *jobs, unsigned points,
                        const struct fc_kernel_range *range, unsigned budget,
                        farcall_error **error) {
    assert(range->count && budget <= FC_MOST_COMPARED && points <= FC_MOST_COMPARED);
    uint64_t share = budget > points ? budget / points : 1;
    if (share > range->count)
        share = range->count;
    comparison->first = range->first;
    comparison->points = comparison->each = 0;

    /* A sample may take minutes, so the first job's come in steps that double. */
    double deadline = fc_now() + CPU_SECONDS / points;
    do {
        unsigned done = comparison->each, step = done + 1;
        if (step > share - done)
            step = (unsigned)(share - done);
        if (!make_samples(comparison, on_cpu, jobs, done, step, error))
            return false;
        comparison->each += step;
    } while (comparison->each < share && fc_now() < deadline);

    deadline += CPU_SECONDS - CPU_SECONDS / points;
    for (comparison->points = 1; comparison->points < points && fc_now() < deadline;
         comparison->points++)
        if (!make_samples(comparison, on_cpu, &jobs[comparison->points], 0, comparison->each,
                          error))
            return false;
    return true;
}

static bool is_same(double a, double b) {
    return fc_bits(a) == fc_bits(b) || (isnan(a) && isnan(b));
}

bool fc_comparison_judge(const struct fc_comparison *comparison, const double *found,
                         farcall_error **error) {
    const struct fc_names *outputs = comparison->outputs;
    const double *expected = comparison->expected;
    for (unsigned k = 0; k < comparison->points * comparison->each * outputs->count; k++)
        if (!is_same(found[k], expected[k]))
            return fc_fail(error, FARCALL_TASK_FAILED,
                           "the kernel gives %.17g on the GPU and %.17g on the CPU for '%s' of "
                           "sample %" PRIu64 ". Look for what C leaves undefined: an unset "
                           "variable, an index or a shift out of range, an int that overflows, or "
                           "a cast of a number that its type cannot hold",
                           found[k], expected[k], outputs->items[k % outputs->count],
                           comparison->first + k / outputs->count % comparison->each);
    return true;
}
