#include "launcher/jobs/sample_table.h"

/* A piece is all that either side holds for a worker. At this size malloc uses its memory again,
 * where a larger one would be cleared anew. cuRAND's are larger, since it has to jump to each. */
#define PIECE_BYTES (1 << 20)
#define CURAND_PIECE_BYTES (16 << 20)

farcall_job *fc_sample_table_job(const struct fc_job_kind *kind, const farcall_options *options,
                                 struct fc_sample_table *detail, size_t detail_size,
                                 farcall_error **error) {
    struct fc_samples *samples = &detail->samples;
    struct fc_sample_source source;
    if (!fc_samples_read(samples, options, false, error) ||
        !fc_samples_prepare(samples, &source, 0, (struct fc_bins){0}, options, error))
        return NULL;
    bool is_single = samples->stream.dtype == FC_F32 && !samples->outputs.from_kernel;
    detail->dtype = is_single ? FARCALL_F32 : FARCALL_F64;
    detail->columns = samples->outputs.from_kernel ? source.signature.columns : 1;
    if (!detail->columns) {
        fc_samples_discard(samples, &source);
        fc_error_set(error, FARCALL_BAD_INPUT,
                     "this kernel has only tallies, and sample writes outputs. To save tallies, "
                     "use `farcall reduce mean -o FILE.npz`");
        return NULL;
    }
    farcall_job *job = fc_samples_job(kind, &source, options, detail, detail_size, error);
    if (!job)
        return NULL;
    fc_job_entitle(job, "sample");
    uint64_t piece_bytes = samples->engine == FC_FUSED ? PIECE_BYTES : CURAND_PIECE_BYTES;
    job->plan.largest_chunk = piece_bytes / fc_sample_row_bytes(detail);
    return job;
}

bool fc_sample_table_check(const struct fc_sample_table *table, const struct fc_task *task,
                           const farcall_value *rows, farcall_error **error) {
    return fc_elements_of(rows, table->dtype, task->count * table->columns) ||
           fc_fail(error, FARCALL_PROTOCOL, "its answer is not the task's samples");
}

farcall_value *fc_sample_table_reply(const farcall_job *job, farcall_value *result) {
    const struct fc_sample_table *table = (const void *)job->detail;
    const struct fc_samples *samples = &table->samples;
    farcall_value *reply = farcall_value_map();
    farcall_value_put(reply, "result", result);
    fc_kernel_describe(job->spec, &samples->outputs, reply);
    if (table->columns > samples->outputs.count)
        FC_ADD(reply, "shapes", fc_value_share(samples->outputs.shapes));
    fc_samples_describe(samples, samples->count, reply);
    return reply;
}
