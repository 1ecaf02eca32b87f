#include "launcher/providers/slurm/job.h"

#include <fnmatch.h>
#include <string.h>

bool fc_job_is(const struct fc_slurm_job *job, const char *state) {
    return strcmp(job->state, state) == 0;
}

static const char *ending(const struct fc_slurm_job *job) {
    static const char *const endings[][2] = {
        {"COMPLETED", "ended"},
        {"FAILED", "failed"},
        {"CANCELLED", "was cancelled"},
        {"TIMEOUT", "reached its time limit"},
        {"DEADLINE", "reached its deadline"},
        {"PREEMPTED", "was preempted"},
        {"NODE_FAIL", "lost a node"},
        {"BOOT_FAIL", "could not boot a node"},
        {"OUT_OF_MEMORY", "ran out of memory (see --mem)"},
        {"PURGED", "is no longer known to Slurm"}, /* Farcall's own word */
    };
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
        if (fc_job_is(job, endings[i][0]))
            return endings[i][1];
    return NULL;
}

bool fc_job_has_ended(const struct fc_slurm_job *job) {
    return ending(job) != NULL;
}

/* InvalidAccount is not here: Slurm refuses a wrong account at once, and shows that reason for good
 * jobs too while it cannot look theirs up. */
const char *fc_job_advice(const struct fc_slurm_job *job) {
    static const char *const reasons[][2] = {
        {"PartitionTimeLimit", "ask for less --time, or another --partition"},
        {"*MaxWallDurationPerJob*", "ask for less --time, or another --qos"},
        {"PartitionNodeLimit", "ask for another number of --nodes, or another --partition"},
        {"*Max*PerJob*", "ask for less, or another --qos or --account"},
        {"*Max*PerNode*", "ask for less on each node, or another --qos or --account"},
        {"QOSMin*", "this --qos has a minimum, often of one GPU: try --device gpu"},
        {"PartitionConfig", "the partition allows no such --time or nodes; see `sinfo`"},
        {"BadConstraints", "no nodes meet the request; see `sinfo`"},
        {"AccountNotAllowed", "name another --account or --partition"},
        {"InvalidQOS", "name another --qos"},
        {"QOSNotAllowed", "name another --qos or --partition"},
        {"DependencyNeverSatisfied", "the job that it depends on has failed"},
    };
    for (size_t i = 0; i < sizeof reasons / sizeof *reasons; i++)
        if (fc_job_is(job, "PENDING") && fnmatch(reasons[i][0], job->reason, 0) == 0)
            return reasons[i][1];
    return NULL;
}

static bool has_reason(const struct fc_slurm_job *job, const char *reason) {
    return strcmp(job->reason, reason) == 0;
}

static bool has_one_qos_and_cluster(const struct fc_slurm_job *job) {
    return !job->has_several_qos &&
           (job->is_hopeless_on_all_clusters || !strchr(job->clusters, ','));
}

bool fc_job_needs_partitions(const struct fc_slurm_job *job) {
    bool is_limit = has_reason(job, "PartitionTimeLimit") || has_reason(job, "PartitionNodeLimit");
    return fc_job_is(job, "PENDING") && is_limit && strchr(job->partitions, ',') &&
           !job->has_several_qos && !strchr(job->clusters, ',');
}

/* A QOS can lift either limit of a partition, so only the limit that Slurm has named counts. */
static bool is_reason_true_everywhere(const struct fc_slurm_job *job) {
    if (has_reason(job, "DependencyNeverSatisfied"))
        return true;
    if (fc_job_needs_partitions(job))
        return has_reason(job, "PartitionTimeLimit") ? job->exceeds_time_limits
                                                     : job->exceeds_node_limits;
    return !strchr(job->partitions, ',') && has_one_qos_and_cluster(job);
}

const char *fc_job_hopeless(const struct fc_slurm_job *job) {
    return is_reason_true_everywhere(job) ? fc_job_advice(job) : NULL;
}

static void describe_wait(const struct fc_slurm_job *job, struct fc_buffer *text) {
    char start[32];
    struct tm parts;
    fc_buffer_add_text(text, "is waiting in the queue");
    if (*job->reason && strcmp(job->reason, "None") != 0)
        fc_buffer_printf(text, " (%s)", job->reason);
    if (fc_job_advice(job))
        fc_buffer_add_text(text, "; that rules out one of its partitions, QOS or clusters, and it "
                                 "will start only if another admits it");
    if (job->start && localtime_r(&job->start, &parts) &&
        strftime(start, sizeof start, "%Y-%m-%d %H:%M", &parts))
        fc_buffer_printf(text, "; estimated start %s", start);
}

void fc_describe_job(const struct fc_slurm_job *job, struct fc_buffer *text) {
    fc_buffer_printf(text, "Slurm job %s ", job->id);
    if (fc_job_hopeless(job))
        fc_buffer_printf(text, "can never start (%s), so it was cancelled; %s", job->reason,
                         fc_job_hopeless(job));
    else if (fc_job_is(job, "PENDING"))
        describe_wait(job, text);
    else if (fc_job_is(job, "REVOKED"))
        fc_buffer_add_text(text, "has gone to another cluster of the federation");
    else if (!ending(job))
        fc_buffer_printf(text, "is %s", job->state);
    else if (fc_job_is(job, "FAILED") && job->exit_code && !job->signal)
        fc_buffer_printf(text, "failed with status %d", job->exit_code);
    else if (fc_job_is(job, "FAILED") && job->signal && job->signal < FC_NOT_A_SIGNAL)
        fc_buffer_printf(text, "failed with signal %d", job->signal);
    else if (fc_job_is(job, "FAILED") && *job->reason)
        fc_buffer_printf(text, "failed (%s)", job->reason);
    else
        fc_buffer_add_text(text, ending(job));
}
