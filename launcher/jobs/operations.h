/* What a reduction is asked for, such as "mean,stderr", and those answers out of a summary. */
#ifndef FC_JOBS_OPERATIONS_H
#define FC_JOBS_OPERATIONS_H

#include "kernels/summary.h"
#include "launcher/options/options.h"

/* Journals store these numbers. */
enum fc_operation {
    FC_OP_SUM,
    FC_OP_MEAN,
    FC_OP_VAR,
    FC_OP_STD,
    FC_OP_STDERR,
    FC_OP_MIN,
    FC_OP_MAX,
    FC_OP_ARGMIN,
    FC_OP_ARGMAX,
    FC_OP_HIST,

    /* One summary does not answer these. */
    FC_OP_MEDIAN,
    FC_OP_QUANTILE,
    FC_OP_TAILMEAN,
    FC_OP_COV,
    FC_OP_CORR,
    FC_OPERATIONS
};

struct fc_operations {
    uint8_t order[FC_OPERATIONS]; /* as the user listed them */
    bool are_plain;               /* one summary answers them, with the same bins for each output */
    size_t count;
    unsigned wants;
    struct fc_bins bins; /* if they are plain */
};

bool fc_operations_have(const struct fc_operations *operations, enum fc_operation operation);

/* A constant string. */
const farcall_value *fc_operation_name(enum fc_operation operation);

/* For the operations before FC_OP_ARGMIN. */
double fc_statistic_of(const struct fc_statistics *statistics, enum fc_operation operation);

/* {"low", "high", "counts", "below", "above"} */
farcall_value *fc_histogram_answer(const struct fc_bins *bins, const struct fc_summary *summary);

/* Adds "nonfinite" if any of these summaries has such a sample. */
void fc_report_nonfinite(farcall_value *answers, const struct fc_summary *summaries, size_t count);

bool fc_operations_read(struct fc_operations *operations, const char *list,
                        const farcall_options *options, farcall_error **error);

/* For plain ones, a map from each operation to its answer. If any sample was NaN or infinite, it
 * also has "nonfinite": {"count", "first_index"}. */
farcall_value *fc_operations_answer(const struct fc_operations *operations,
                                    const struct fc_summary *summary);

#endif
