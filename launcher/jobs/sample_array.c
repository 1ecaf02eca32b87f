/* Samples into memory: each task returns its range, which is copied to its place. */
#include "launcher/jobs/sample_table.h"

static const struct fc_sample_table *table_of(const struct fc_run *run) {
    return (const struct fc_sample_table *)run->job->detail;
}

static bool begin(struct fc_run *run, farcall_error **error) {
    const struct fc_sample_table *table = table_of(run);
    const uint64_t shape[] = {table->samples.count, table->columns};
    run->state = fc_value_blank_array(table->dtype, table->columns > 1 ? 2 : 1, shape);
    return run->state || fc_fail(error, FARCALL_NO_MEMORY, "there is no memory for the samples");
}

static bool absorb(struct fc_run *run, const struct fc_task *task, const farcall_value *rows,
                   farcall_error **error) {
    farcall_value *array = run->state;
    if (!fc_sample_table_check(table_of(run), task, rows, error))
        return false;
    memcpy(array->data + task->first * fc_sample_row_bytes(table_of(run)), rows->data, rows->size);
    return true;
}

static farcall_value *finish(struct fc_run *run, farcall_error **error) {
    (void)error;
    return fc_sample_table_reply(run->job, fc_value_share(run->state));
}

static void end(struct fc_run *run) {
    farcall_value_free(run->state);
}

farcall_job *farcall_job_sample_array(const farcall_options *options, farcall_error **error) {
    static const struct fc_job_kind kind = {
        .task = FC_TASK_SAMPLE, .begin = begin, .absorb = absorb, .finish = finish, .end = end};
    struct fc_sample_table table = {0};
    if (fc_option_has(options, FC_OPT_OUTPUT)) {
        fc_error_set(error, FARCALL_BAD_INPUT,
                     "--output would have no effect here; use farcall_job_sample");
        return NULL;
    }
    farcall_job *job = fc_sample_table_job(&kind, options, &table, sizeof table, error);
    if (!job || table.samples.count <= FARCALL_MAX_BYTES / fc_sample_row_bytes(&table))
        return job;
    farcall_job_free(job);
    fc_error_set(error, FARCALL_BAD_INPUT,
                 "these samples take over %u GiB, the limit for an array; write them to a file",
                 (unsigned)(FARCALL_MAX_BYTES >> 30));
    return NULL;
}
