#include "worker/kernel/comparison.h"

#include "proto/support/clock.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#define CPU_SECONDS 0.02

static size_t find_row(const struct fc_comparison *comparison, unsigned point, unsigned sample) {
    return (size_t)point * comparison->room + sample;
}

/* Makes the next `count` samples of every point. */
static bool make_more_expected(struct fc_comparison *comparison, struct fc_cpu_kernel *on_cpu,
                               const struct fc_kernel_job *jobs, unsigned count,
                               farcall_error **error) {
    for (unsigned point = 0; point < comparison->points; point++) {
        size_t row = find_row(comparison, point, comparison->each);
        struct fc_kernel_range range = {.first = comparison->first + comparison->each,
                                        .count = count,
                                        .samples = comparison->expected +
                                                   row * comparison->signature->columns,
                                        .stored = count};
        if (!fc_cpu_kernel_run(on_cpu, &jobs[point], &range, error))
            return false;
    }
    comparison->each += count;
    return true;
}

bool fc_comparison_prepare(struct fc_comparison *comparison, struct fc_cpu_kernel *on_cpu,
                           const struct fc_kernel_job *jobs, unsigned points,
                           const struct fc_kernel_range *range, unsigned budget,
                           farcall_error **error) {
    unsigned most = FC_MOST_COMPARED_NUMBERS / comparison->signature->columns;
    assert(range->count && points <= most);
    budget = MIN(budget, most);
    comparison->room = budget > points ? budget / points : 1;
    if (comparison->room > range->count)
        comparison->room = (unsigned)range->count;
    comparison->first = range->first;
    comparison->points = points;
    comparison->each = 0;

    /* A sample may take minutes, so they come in steps that double. */
    double deadline = fc_now() + CPU_SECONDS;
    do {
        unsigned left = comparison->room - comparison->each, step = comparison->each + 1;
        if (!make_more_expected(comparison, on_cpu, jobs, step < left ? step : left, error))
            return false;
    } while (comparison->each < comparison->room && fc_now() < deadline);
    return true;
}

static bool is_same(double a, double b) {
    return fc_bits(a) == fc_bits(b) || (isnan(a) && isnan(b) && !fc_is_skip(a) && !fc_is_skip(b));
}

static const char *find_output(const struct fc_signature *signature, unsigned column) {
    unsigned k = signature->outputs.count - 1;
    while (signature->output_shapes[k].first > column)
        k--;
    return signature->outputs.items[k];
}

static bool compare_sample(const struct fc_comparison *comparison, unsigned point, unsigned sample,
                           const double *found, farcall_error **error) {
    const struct fc_signature *signature = comparison->signature;
    const double *expected =
        comparison->expected + find_row(comparison, point, sample) * signature->columns;
    for (unsigned k = 0; k < signature->columns; k++)
        if (!is_same(found[k], expected[k]))
            return fc_fail(error, FARCALL_TASK_FAILED,
                           "the kernel gives %.17g on the GPU and %.17g on the CPU for '%s' of "
                           "sample %" PRIu64 ". Look for what C leaves undefined: an unset "
                           "variable, an index or a shift out of range, an int that overflows, or "
                           "a cast of a number that its type cannot hold",
                           found[k], expected[k], find_output(signature, k),
                           comparison->first + sample);
    return true;
}

bool fc_comparison_check(const struct fc_comparison *comparison, const double *found,
                         farcall_error **error) {
    for (unsigned point = 0; point < comparison->points; point++) {
        for (unsigned sample = 0; sample < comparison->each; sample++) {
            if (!compare_sample(comparison, point, sample, found, error))
                return false;
            found += comparison->signature->columns;
        }
    }
    return true;
}
