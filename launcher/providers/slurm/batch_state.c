/* Asking after a job that farcall_batch_submit made. */
#include "launcher/providers/slurm/query.h"
#include "proto/value.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A job that Slurm ended, or could not launch, has no status of its own. */
static unsigned exit_code(const struct fc_slurm_job *job) {
    if (fc_job_is(job, "COMPLETED"))
        return 0;
    if (!fc_job_is(job, "FAILED") || job->signal >= FC_NOT_A_SIGNAL)
        return (unsigned)farcall_status_exit_code(FARCALL_WORKERS_LOST);
    return job->signal      ? 128 + (unsigned)job->signal
           : job->exit_code ? (unsigned)job->exit_code
                            : 1;
}

static void cancel(const struct fc_request *request, struct fc_slurm_job *job) {
    char clusters[sizeof request->cluster + 16];
    snprintf(clusters, sizeof clusters, "--clusters=%s", request->cluster);
    free(fc_query_now(
        request, (char *[]){"scancel", job->id, *request->cluster ? clusters : NULL, NULL}, NULL));
}

static farcall_value *describe(const struct fc_request *request, struct fc_slurm_job *job,
                               farcall_error **error) {
    struct fc_buffer text = {0};
    farcall_value *state = NULL;
    fc_describe_job(job, &text);
    if (fc_job_hopeless(job)) {
        cancel(request, job);
        fc_error_set(error, FARCALL_LAUNCH_FAILED, "%s", fc_buffer_text(&text));
    } else {
        state = farcall_value_map();
        fc_put_text(state, "state", job->state);
        fc_put_text(state, "message", fc_buffer_text(&text));
        if (fc_job_has_ended(job))
            fc_put_count(state, "exit", exit_code(job));
    }
    fc_buffer_release(&text);
    return state;
}

farcall_value *farcall_batch_state(const farcall_value *submitted, farcall_error **error) {
    const char *id = fc_get_text(submitted, "job");
    struct fc_request request = {0};
    struct fc_slurm_job job;
    farcall_value *state = NULL;
    if (!*id) {
        fc_error_set(error, FARCALL_BAD_INPUT, "that is not a result of farcall_batch_submit");
        return NULL;
    }
    fc_words_add_all(&request.environment, environ);
    snprintf(request.cluster, sizeof request.cluster, "%s", fc_get_text(submitted, "cluster"));
    char *listing = fc_list_jobs_now(&request, id);
    if (listing && !fc_read_job(&(const char *){listing}, &job)) {
        job = (struct fc_slurm_job){.state = "PURGED"};
        snprintf(job.id, sizeof job.id, "%s", id);
    }
    if (listing)
        state = describe(&request, &job, error);
    else
        fc_error_set(error, FARCALL_UNREACHABLE, "Slurm does not answer");
    free(listing);
    fc_request_release(&request);
    return state;
}
