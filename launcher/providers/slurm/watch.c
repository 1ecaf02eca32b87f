/* Keeping the allocations' records up with Slurm. Its controller is everybody's, so one squeue asks
 * about all jobs, ever more rarely unless something has happened. */
#include "launcher/providers/slurm/state.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* In seconds. */
#define SHORTEST_INTERVAL 1.0
#define LONGEST_INTERVAL 60.0
#define TIME_TO_LEAVE 3.0 /* for a job whose workers were dismissed */

/* Answers, a second or more apart, in which Slurm may not yet show a job or how it ended. */
enum {
    PATIENCE_FOR_END = 3,
    PATIENCE_FOR_SUBMISSION = 10
};

/* A job of the pool's name that has no record is the one whose id was never told. */
static struct fc_slurm_allocation *find_allocation(struct fc_fleet *fleet, const char *id) {
    struct fc_slurm_allocation *nameless = NULL;
    for (struct fc_slurm_allocation *each = NULL; (each = fc_slurm_next(fleet, each));) {
        if (strcmp(each->job.id, id) == 0 || !fc_is_batch(fleet))
            return each;
        if (!*each->job.id && each->base.stage > FC_ALLOCATION_PLANNED &&
            each->base.stage < FC_ALLOCATION_ENDED)
            nameless = each;
    }
    return nameless;
}

static void note_listed(struct fc_slurm_allocation *allocation, const struct fc_slurm_job *job) {
    fc_slurm_update_allocation(allocation, job);
    allocation->is_listed = true;
    if (allocation->base.stage == FC_ALLOCATION_UNCONFIRMED) {
        allocation->base.stage = FC_ALLOCATION_SUBMITTED;
        allocation->unclear_answers = 0;
    }
}

static bool is_leaving(const struct fc_slurm_job *job) {
    return fc_job_has_ended(job) || fc_job_is(job, "COMPLETING");
}

static void on_cancelled(void *context, const char *output, int status) {
    (void)output, (void)status; /* a job that is still there will be listed again */
    fc_slurm_of(context)->watch.cancelling = NULL;
}

/* squeue looks only at the clusters that it is given, if it is given any. */
static void watch_cluster(struct fc_watch *watch, const char *cluster) {
    size_t used = strlen(watch->other_clusters), length = strlen(cluster);
    if (used + 1 + length >= sizeof watch->other_clusters ||
        (used && fc_list_has_item(watch->other_clusters + 1, cluster, length)))
        return;
    snprintf(watch->other_clusters + used, sizeof watch->other_clusters - used, ",%s", cluster);
    watch->interval = 0;
}

/* Such a record shows that the job still exists, even if the cluster that has it is not heard. */
static void follow_revoked(struct fc_fleet *fleet, const struct fc_slurm_job *job) {
    struct fc_slurm_allocation *allocation = find_allocation(fleet, job->id);
    if (!*job->clusters || strcmp(job->clusters, "NA") == 0)
        return;
    watch_cluster(&fc_slurm_of(fleet)->watch, job->clusters);
    if (allocation)
        allocation->is_listed = true;
}

/* With the job that the coordinator runs in, Slurm may list the rest of its array. */
static bool is_neighbour(const struct fc_request *request, const struct fc_slurm_job *job) {
    return !request->submits &&
           strcmp(job->id, fc_words_variable(&request->environment, "SLURM_JOB_ID")) != 0;
}

static bool should_have_left(const struct fc_slurm_allocation *allocation) {
    return allocation->base.stage == FC_ALLOCATION_ENDED &&
           (!allocation->base.has_joined || allocation->seconds_ended > TIME_TO_LEAVE);
}

/* Also cancels what is listed but not wanted: dismissed, requeued, or submitted too late. */
static void read_listing(struct fc_fleet *fleet, const char *listing) {
    struct fc_watch *watch = &fc_slurm_of(fleet)->watch;
    struct fc_words cancel = {0};
    struct fc_slurm_job job;
    fc_words_add(&cancel, "scancel");
    fc_add_cluster(&fleet->request, &cancel);
    size_t words_before_ids = cancel.count;
    for (const char *at = listing; fc_read_job(&at, &job);) {
        if (fc_job_is(&job, "REVOKED"))
            follow_revoked(fleet, &job);
        if (fc_job_is(&job, "REVOKED") || is_neighbour(&fleet->request, &job))
            continue;
        fc_compare_with_siblings(&job, listing);
        struct fc_slurm_allocation *allocation = find_allocation(fleet, job.id);
        if (allocation && allocation->base.stage != FC_ALLOCATION_SUBMITTING)
            note_listed(allocation, &job);
        if (!is_leaving(&job) && (!allocation || should_have_left(allocation)))
            fc_words_add(&cancel, job.id);
    }
    if (cancel.count > words_before_ids && !cancel.failed && !watch->cancelling)
        watch->cancelling =
            fc_query(fleet->loop, &fleet->request, cancel.items, on_cancelled, fleet);
    fc_words_release(&cancel);
}

static void fail_hopeless(struct fc_fleet *fleet, struct fc_slurm_allocation *allocation) {
    struct fc_buffer text = {0};
    fc_describe_job(&allocation->job, &text);
    if (fleet->core->opening.any_ready)
        fc_core_fail_allocation(fleet->core, &allocation->base, FARCALL_LAUNCH_FAILED,
                                fc_buffer_text(&text));
    else
        fc_error_set(&fleet->core->failure, FARCALL_LAUNCH_FAILED, "%s", fc_buffer_text(&text));
    fc_buffer_release(&text);
}

static void on_partitions(void *context, const char *output, int status) {
    struct fc_fleet *fleet = context;
    (void)status; /* a partition that is not listed rules nothing out */
    fc_slurm_of(fleet)->watch.partitions = NULL;
    for (struct fc_slurm_allocation *each = NULL; (each = fc_slurm_next(fleet, each));) {
        if (fleet->core->failure || !fc_slurm_is_awaited(each))
            continue;
        fc_compare_with_partitions(&each->job, output);
        if (fc_job_hopeless(&each->job))
            fail_hopeless(fleet, each);
    }
}

static void ask_for_partitions(struct fc_fleet *fleet) {
    struct fc_watch *watch = &fc_slurm_of(fleet)->watch;
    struct fc_words command = {0};
    fc_add_partition_listing(&fleet->request, &command);
    if (!watch->partitions && !command.failed)
        watch->partitions =
            fc_query(fleet->loop, &fleet->request, command.items, on_partitions, fleet);
    fc_words_release(&command);
}

static void judge_submitted(struct fc_fleet *fleet, struct fc_slurm_allocation *allocation) {
    const struct fc_slurm_job *job = &allocation->job;
    if (fc_job_hopeless(job))
        fail_hopeless(fleet, allocation);
    else if (fc_job_needs_partitions(job))
        ask_for_partitions(fleet);
    else if (fc_job_has_ended(job) && fc_is_batch(fleet))
        fc_slurm_explain_end(fleet, allocation);
}

static void judge_allocation(struct fc_fleet *fleet, struct fc_slurm_allocation *allocation,
                             bool is_complete) {
    struct fc_slurm_job *job = &allocation->job;
    if (is_complete && !allocation->is_listed && *job->id && !fc_job_has_ended(job)) {
        strcpy(job->state, "PURGED");
        fc_slurm_update_allocation(allocation, job);
    }
    if (allocation->base.stage == FC_ALLOCATION_SUBMITTED && is_complete) {
        judge_submitted(fleet, allocation);
    } else if (allocation->base.stage == FC_ALLOCATION_LOST) {
        if (fc_job_has_ended(job) || !is_complete ||
            ++allocation->unclear_answers == PATIENCE_FOR_END)
            fc_slurm_explain_end(fleet, allocation);
    } else if (allocation->base.stage == FC_ALLOCATION_UNCONFIRMED && is_complete &&
               ++allocation->unclear_answers == PATIENCE_FOR_SUBMISSION) {
        fc_core_fail_allocation(fleet->core, &allocation->base, FARCALL_LAUNCH_FAILED,
                                allocation->sbatch_words);
    }
}

static void report_queue(struct fc_fleet *fleet) {
    const struct fc_slurm_allocation *first = NULL;
    struct fc_buffer text = {0};
    unsigned others = 0;
    for (struct fc_slurm_allocation *each = NULL; (each = fc_slurm_next(fleet, each));) {
        if (!fc_slurm_is_awaited(each) ||
            (fleet->core->opening.any_joined && !fc_job_is(&each->job, "PENDING")))
            continue;
        if (first)
            others++;
        else
            first = each;
    }
    if (!first || is_leaving(&first->job))
        return;
    if (*first->job.state)
        fc_describe_job(&first->job, &text);
    else
        fc_buffer_add_text(&text, "waiting for Slurm to accept the job");
    if (fc_job_is(&first->job, "RUNNING"))
        fc_buffer_add_text(&text, "; waiting for its workers to connect");
    if (others)
        fc_buffer_printf(&text, "; %u more %s to come", others, others == 1 ? "is" : "are");
    fc_fleet_report_wait(fleet, fc_buffer_text(&text));
    fc_buffer_release(&text);
}

static void on_listing(void *context, const char *output, int status) {
    struct fc_fleet *fleet = context;
    struct fc_watch *watch = &fc_slurm_of(fleet)->watch;
    bool is_complete = fc_listing_is_complete(output, status);
    watch->listing = NULL;
    watch->seconds_since = 0;
    if (fleet->core->failure)
        return;
    if (is_complete)
        read_listing(fleet, output);
    else if (!watch->is_silent)
        fc_core_notice(fleet->core, FARCALL_WARNING, "Slurm does not answer (%.*s); still trying",
                       (int)strcspn(output, "\n"), *output ? output : "squeue said nothing");
    watch->is_silent = !is_complete;
    for (struct fc_slurm_allocation *each = NULL; (each = fc_slurm_next(fleet, each));)
        if (each->is_asked_about && !fleet->core->failure)
            judge_allocation(fleet, each, is_complete);
    if (is_complete && !fleet->core->failure)
        report_queue(fleet);
}

/* How many seconds may pass between questions for this allocation's sake. */
static double interval_for(const struct fc_fleet *fleet,
                           const struct fc_slurm_allocation *allocation) {
    const struct fc_watch *watch = &fc_slurm_of(fleet)->watch;
    double usual = fmax(watch->interval, SHORTEST_INTERVAL);
    switch (allocation->base.stage) {
    case FC_ALLOCATION_LOST:
        return fleet->core->wants_news && !fc_is_batch(fleet) ? 0 : SHORTEST_INTERVAL;
    case FC_ALLOCATION_UNCONFIRMED:
        return watch->is_silent ? usual : SHORTEST_INTERVAL;
    case FC_ALLOCATION_SUBMITTED:
        if (fc_is_batch(fleet))
            return fleet->core->wants_news ? SHORTEST_INTERVAL : usual;
        if (allocation->base.has_joined && fleet->core->needs_deadlines)
            return fleet->core->wants_news || !allocation->was_asked_since_joining ? 0 : usual;
        /* For the status: a named pool has the answer ready. */
        if (allocation->base.has_joined && (fleet->wants_status || fleet->is_served) &&
            !allocation->was_asked_since_joining)
            return 0;
        if (allocation->base.has_joined && fleet->wants_status)
            return LONGEST_INTERVAL;
        return fleet->request.submits && !allocation->base.has_joined ? usual : INFINITY;
    case FC_ALLOCATION_ENDED:
        if (!*allocation->job.id || is_leaving(&allocation->job))
            return INFINITY;
        if (watch->is_silent || allocation->seconds_ended > 3 * TIME_TO_LEAVE)
            return usual;
        return allocation->base.has_joined ? TIME_TO_LEAVE + 1 : SHORTEST_INTERVAL;
    default:
        return INFINITY;
    }
}

static void ask_slurm(struct fc_fleet *fleet) {
    struct fc_watch *watch = &fc_slurm_of(fleet)->watch;
    const struct fc_request *request = &fleet->request;
    struct fc_words command = {0};
    for (struct fc_slurm_allocation *each = NULL; (each = fc_slurm_next(fleet, each));) {
        each->is_asked_about = each->base.stage > FC_ALLOCATION_SUBMITTING;
        each->is_listed = false;
        each->was_asked_since_joining = each->base.has_joined;
    }
    if (watch->seconds_since >= watch->interval)
        watch->interval = fmin(fmax(2 * watch->interval, SHORTEST_INTERVAL), LONGEST_INTERVAL);
    fleet->core->wants_news = fleet->wants_status = false;
    fc_add_job_listing(
        request, request->submits ? NULL : fc_words_variable(&request->environment, "SLURM_JOB_ID"),
        watch->other_clusters, &command);
    if (!command.failed)
        watch->listing = fc_query(fleet->loop, request, command.items, on_listing, fleet);
    fc_words_release(&command);
    if (!watch->listing)
        on_listing(fleet, "squeue cannot be run", 1);
}

void fc_watch_tick(struct fc_fleet *fleet) {
    struct fc_watch *watch = &fc_slurm_of(fleet)->watch;
    double tick = fleet->core->policy.tick_seconds, interval = INFINITY;
    for (struct fc_slurm_allocation *each = NULL; (each = fc_slurm_next(fleet, each));) {
        if (each->base.stage == FC_ALLOCATION_ENDED)
            each->seconds_ended += tick;
        interval = fmin(interval, interval_for(fleet, each));
    }
    if (watch->listing || fleet->core->failure)
        return;
    watch->seconds_since += tick;
    if (watch->seconds_since >= interval)
        ask_slurm(fleet);
}
