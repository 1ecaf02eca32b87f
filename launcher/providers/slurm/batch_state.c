/* Asking after a job that farcall_batch_submit made. */
#include "launcher/providers/slurm/query.h"
#include "proto/value.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Slurm gives its verdict on a new job once its scheduler has run, which by default is within three
 * seconds. A job that is over its partition's limits is worth a longer wait. */
enum {
    SECONDS_FOR_ANY_VERDICT = 4,
    SECONDS_FOR_EXPECTED_VERDICT = 15
};

/* A job that Slurm ended, or could not launch, has no status of its own. */
static unsigned exit_code(const struct fc_slurm_job *job) {
    if (fc_job_is(job, "COMPLETED"))
        return 0;
    if (!fc_job_is(job, "FAILED") || job->signal >= FC_NOT_A_SIGNAL)
        return (unsigned)farcall_status_exit_code(FARCALL_WORKERS_LOST);
    if (job->signal)
        return 128 + (unsigned)job->signal;
    return job->exit_code ? (unsigned)job->exit_code : 1;
}

/* Runs and releases the command, and gives its output for the caller to free, or NULL. */
static char *run_query(const struct fc_request *request, struct fc_words *command) {
    char *output = command->failed ? NULL : fc_query_now(request, command->items, NULL);
    fc_words_release(command);
    return output;
}

static void cancel(const struct fc_request *request, const char *id) {
    struct fc_words command = {0};
    fc_words_add(&command, "scancel");
    fc_add_cluster(request, &command);
    fc_words_add(&command, id);
    free(run_query(request, &command));
}

/* An array or a heterogeneous job has several records. As with sbatch --wait, it has ended when all
 * have, and with the highest status. */
static bool says_more(const struct fc_slurm_job *record, const struct fc_slurm_job *known) {
    if (!*known->state || fc_job_is(known, "REVOKED"))
        return true;
    if (fc_job_is(record, "REVOKED") || !fc_job_has_ended(known))
        return fc_job_is(record, "RUNNING");
    return !fc_job_has_ended(record) || exit_code(record) > exit_code(known);
}

/* The job has no state if it is not listed. False if Slurm does not answer. */
static bool look_in_queue(const struct fc_request *request, const char *id,
                          struct fc_slurm_job *job) {
    struct fc_slurm_job record;
    char *listing = fc_list_jobs_now(request, id);
    *job = (struct fc_slurm_job){0};
    if (!listing)
        return false;
    for (const char *at = listing; fc_read_job(&at, &record);)
        if (says_more(&record, job))
            *job = record;
    fc_compare_with_siblings(job, listing);
    free(listing);
    return true;
}

/* Leaves the job as it is where the site keeps no accounts. */
static void look_in_accounts(const struct fc_request *request, const char *id,
                             struct fc_slurm_job *job) {
    struct fc_words command = {0};
    struct fc_slurm_job record;
    fc_words_split(&command, "sacct --noheader --parsable2 --allocations --federation "
                             "--format=" FC_ACCOUNT_FORMAT);
    fc_add_cluster(request, &command);
    fc_words_printf(&command, "--jobs=%s", id);
    char *listing = run_query(request, &command);
    for (const char *at = listing ? listing : ""; fc_read_accounted_job(&at, &record);)
        if (says_more(&record, job))
            *job = record;
    free(listing);
}

static bool find_job(struct fc_request *request, const char *id, struct fc_slurm_job *job) {
    if (!look_in_queue(request, id, job))
        return false;
    /* squeue looks only at the cluster that it is given, and another of the federation has it. */
    if (fc_job_is(job, "REVOKED") && *request->cluster && strcmp(job->clusters, "NA") != 0) {
        snprintf(request->cluster, sizeof request->cluster, "%.63s", job->clusters);
        if (!look_in_queue(request, id, job))
            return false;
    }
    if (!*job->state || fc_job_is(job, "REVOKED"))
        look_in_accounts(request, id, job);
    if (!*job->state)
        strcpy(job->state, "PURGED");
    snprintf(job->id, sizeof job->id, "%s", id);
    return true;
}

static void compare_with_partitions(const struct fc_request *request, struct fc_slurm_job *job) {
    struct fc_words command = {0};
    fc_add_partition_listing(request, &command);
    char *partitions = run_query(request, &command);
    if (partitions)
        fc_compare_with_partitions(job, partitions);
    free(partitions);
}

/* Until the scheduler has run, the reason is None, or in version 26.05 Resources. */
static void put_doubt(farcall_value *state, const struct fc_slurm_job *job) {
    char warning[256];
    bool may_be_unjudged = !strcmp(job->reason, "None") || !strcmp(job->reason, "Resources");
    if (job->exceeds_time_limits || job->exceeds_node_limits) {
        snprintf(warning, sizeof warning,
                 "Slurm job %s asks for more %s than its partition allows. Unless its QOS lifts "
                 "that limit it will never start; `scancel %s` ends it",
                 job->id, job->exceeds_time_limits ? "--time" : "--nodes", job->id);
        fc_put_text(state, "warning", warning);
        fc_put_count(state, "verdict_within", SECONDS_FOR_EXPECTED_VERDICT);
    } else if (may_be_unjudged) {
        fc_put_count(state, "verdict_within", SECONDS_FOR_ANY_VERDICT);
    }
}

static void put_min_job_age(farcall_value *state, const struct fc_request *request) {
    struct fc_words command = {0};
    fc_words_add(&command, "scontrol");
    fc_add_cluster(request, &command);
    fc_words_split(&command, "show config");
    char *configuration = run_query(request, &command);
    unsigned seconds = configuration ? fc_read_min_job_age(configuration) : 0;
    if (seconds)
        fc_put_count(state, "forgotten_after", seconds);
    free(configuration);
}

static farcall_value *describe(const struct fc_request *request, struct fc_slurm_job *job,
                               farcall_error **error) {
    struct fc_buffer text = {0};
    farcall_value *state = NULL;
    if (fc_job_is(job, "PENDING") && !fc_job_hopeless(job))
        compare_with_partitions(request, job);
    fc_describe_job(job, &text);
    if (fc_job_hopeless(job)) {
        cancel(request, job->id);
        fc_error_set(error, FARCALL_LAUNCH_FAILED, "%s", fc_buffer_text(&text));
    } else {
        state = farcall_value_map();
        fc_put_text(state, "state", job->state);
        fc_put_text(state, "message", fc_buffer_text(&text));
        if (fc_job_has_ended(job))
            fc_put_count(state, "exit", exit_code(job));
        else
            put_min_job_age(state, request);
        if (fc_job_is(job, "PENDING"))
            put_doubt(state, job);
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
    if (find_job(&request, id, &job))
        state = describe(&request, &job, error);
    else
        fc_error_set(error, FARCALL_UNREACHABLE, "Slurm does not answer");
    fc_request_release(&request);
    return state;
}
