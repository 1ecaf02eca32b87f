/* Samples as a table with a row for each, which is what `sample` gives in a file or in memory. */
#ifndef FC_JOBS_SAMPLE_TABLE_H
#define FC_JOBS_SAMPLE_TABLE_H

#include "launcher/jobs/samples.h"

struct fc_sample_table {
    struct fc_samples samples;
    farcall_dtype dtype;
    uint64_t columns;
};

static inline uint64_t fc_sample_row_bytes(const struct fc_sample_table *table) {
    return table->columns * farcall_dtype_size(table->dtype);
}

/* A job for the options' samples. `detail` begins with a table, which this fills in. */
farcall_job *fc_sample_table_job(const struct fc_job_kind *kind, const farcall_options *options,
                                 struct fc_sample_table *detail, size_t detail_size,
                                 farcall_error **error);

/* Whether a task's answer is its rows. */
bool fc_sample_table_check(const struct fc_sample_table *table, const struct fc_task *task,
                           const farcall_value *rows, farcall_error **error);

/* The job's reply around its result, which it takes over. */
farcall_value *fc_sample_table_reply(const farcall_job *job, farcall_value *result);

#endif
