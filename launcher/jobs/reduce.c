/* Reads what a reduction is asked, and chooses the kind of job that answers it. */
#include "launcher/jobs/reduce.h"

#include "launcher/jobs/answer_file.h"
#include "launcher/json/text.h"

static bool needs_study(const struct fc_reduce *reduce, const struct fc_signature *signature,
                        const farcall_options *options) {
    if (!reduce->operations.are_plain || fc_option_has(options, FC_OPT_CONTROL))
        return true;
    if (reduce->samples.outputs.from_kernel && !fc_signature_is_narrow(signature))
        return true;
    if (!reduce->samples.sobol_replicates && !fc_option_has(options, FC_OPT_REPLICATES))
        return false;
    return reduce->until.first_look || fc_operations_have(&reduce->operations, FC_OP_STDERR);
}

static bool read_reduction(struct fc_reduce *reduce, struct fc_sample_source *source,
                           const char *list, const farcall_options *options,
                           farcall_error **error) {
    struct fc_operations *operations = &reduce->operations;
    bool has_goal = fc_option_has(options, FC_OPT_UNTIL_STDERR);
    bool ends_itself = has_goal || fc_option_has(options, FC_OPT_FOR);
    if (!fc_operations_read(operations, list, options, error) ||
        !fc_samples_read(&reduce->samples, options, ends_itself, error))
        return false;
    if (has_goal)
        operations->wants |= FC_WANT_SUM | FC_WANT_SQUARES;
    if (!fc_samples_prepare(&reduce->samples, source, operations->wants, operations->bins, options,
                            error))
        return false;
    if (fc_until_read(&reduce->until, &reduce->samples, &source->signature, options, error))
        return true;
    fc_samples_discard(&reduce->samples, source);
    return false;
}

farcall_job *farcall_job_reduce(const char *operations, const farcall_options *options,
                                farcall_error **error) {
    struct fc_reduce reduce;
    struct fc_sample_source source;
    if (!read_reduction(&reduce, &source, operations, options, error))
        return NULL;
    farcall_job *job = needs_study(&reduce, &source.signature, options)
                           ? fc_study_job(&reduce, &source, options, error)
                           : fc_sums_job(&reduce, &source, options, error);
    if (!job)
        return NULL;
    job->count = reduce.samples.count;
    job->plan.stop_seconds = fc_option_real(options, FC_OPT_FOR);
    if (reduce.samples.sobol_replicates || fc_option_has(options, FC_OPT_REPLICATES))
        job->plan.stop_step = fc_option_whole(options, FC_OPT_REPLICATES);
    if (reduce.until.first_look) {
        job->plan.units = fc_until_next_look(&reduce.until, 0);
        job->plan.may_grow = true;
    }
    fc_job_entitle(job, "reduce");
    fc_job_entitle(job, operations);
    return fc_answer_file_plan(job, options, error);
}

bool fc_task_operations(struct fc_buffer *operations, const farcall_value *task,
                        farcall_error **error) {
    return fc_add_value_text(operations, farcall_value_get(task, "reduce")) ||
           fc_fail(error, FARCALL_BAD_INPUT, "it must be text such as \"mean,var\"");
}

static farcall_job *make_reduction(const farcall_value *task, const farcall_options *options,
                                   farcall_error **error) {
    const farcall_value *given = farcall_value_get(task, "reduce");
    if (fc_plain_text_of(given))
        return farcall_job_reduce(given->data, options, error);
    struct fc_buffer operations = {0};
    farcall_job *job = fc_task_operations(&operations, task, error)
                           ? farcall_job_reduce(fc_buffer_text(&operations), options, error)
                           : NULL;
    fc_buffer_release(&operations);
    return job;
}

const struct fc_task_form fc_reduce_form = {"reduce", "reduce", make_reduction};
