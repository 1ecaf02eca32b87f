/* A summary for each output of a job's samples. */
#ifndef FC_JOBS_TOTALS_H
#define FC_JOBS_TOTALS_H

#include "launcher/jobs/operations.h"
#include "launcher/kernel/kernel.h"

struct fc_totals {
    const struct fc_outputs *outputs;
    struct fc_summary summaries[];
};

/* Empty ones, or NULL when out of memory. `outputs` must outlive them. */
struct fc_totals *fc_totals_new(const struct fc_outputs *outputs, uint32_t bin_count);
void fc_totals_free(struct fc_totals *totals);

/* Overwrites them with a task's result. It fails unless that is of `count` samples. */
bool fc_totals_read(struct fc_totals *totals, const farcall_value *result, uint64_t count,
                    farcall_error **error);

/* In the form of a task's result. */
farcall_value *fc_totals_to_value(struct fc_totals *totals);

void fc_totals_merge(struct fc_totals *totals, const struct fc_totals *other);

/* The operations' answers or, where the outputs have names, a map from each name to its answers. */
farcall_value *fc_totals_answer(const struct fc_totals *totals,
                                const struct fc_operations *operations);

/* The same, straight from the result of a task that was the whole job. */
farcall_value *fc_totals_answer_alone(const struct fc_outputs *outputs,
                                      const struct fc_operations *operations,
                                      const farcall_value *result, uint64_t count,
                                      farcall_error **error);

#endif
