/* Keeping the allocations' records up with Slurm. Its controller is everybody's, so one squeue asks
 * about all jobs, ever more rarely unless something has happened. */
#include "launcher/pool/pool.h"

#include "launcher/providers/slurm/query.h"
#include "proto/support/clock.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

/* In seconds. */
#define SHORTEST_INTERVAL 1.0
#define LONGEST_INTERVAL 60.0
#define DEADLINE_MARGIN 2.0 /* to leave in before Slurm ends the job */
#define TIME_TO_LEAVE 3.0   /* for a job whose workers were dismissed */

/* Answers, a second or more apart, in which Slurm may not yet show a job or how it ended. */
enum {
    PATIENCE_FOR_END = 3,
    PATIENCE_FOR_SUBMISSION = 10
};

/* A job of the pool's name that has no record is the one whose id was never told. */
static struct fc_allocation *find(farcall_pool *pool, const char *id) {
    struct fc_allocation *nameless = NULL;
    for (struct fc_list *at = pool->allocations.next; at != &pool->allocations; at = at->next) {
        struct fc_allocation *allocation = fc_allocation_at(at);
        if (strcmp(allocation->job.id, id) == 0 || !fc_pool_is_batch(pool))
            return allocation;
        if (!*allocation->job.id && allocation->stage > FC_JOB_PLANNED &&
            allocation->stage < FC_JOB_ENDED)
            nameless = allocation;
    }
    return nameless;
}

static void update(struct fc_allocation *allocation, const struct fc_slurm_job *job) {
    bool is_running = fc_job_is(job, "RUNNING");
    if (is_running && (job->end != allocation->job.end || !allocation->deadline)) {
        allocation->deadline =
            job->end ? fc_now() + difftime(job->end, time(NULL)) - DEADLINE_MARGIN : 0;
        allocation->deadline_confirmed = false;
    }
    allocation->job = *job;
    allocation->is_listed = true;
    if (allocation->stage == FC_JOB_UNCONFIRMED) {
        allocation->stage = FC_JOB_SUBMITTED;
        allocation->unclear_answers = 0;
    }
}

static bool is_leaving(const struct fc_slurm_job *job) {
    return fc_job_has_ended(job) || fc_job_is(job, "COMPLETING");
}

static void on_cancelled(void *context, const char *output, int status) {
    (void)output, (void)status; /* a job that is still there will be listed again */
    ((farcall_pool *)context)->watch.cancelling = NULL;
}

/* Also cancels what is listed but not wanted: dismissed, requeued, or submitted too late. */
static void read_listing(farcall_pool *pool, const char *listing) {
    struct fc_words cancel = {0};
    struct fc_slurm_job job;
    fc_words_add(&cancel, "scancel");
    if (*pool->request.cluster)
        fc_words_printf(&cancel, "--clusters=%s", pool->request.cluster);
    size_t words_before_ids = cancel.count;
    while (fc_read_job(&listing, &job)) {
        struct fc_allocation *allocation = find(pool, job.id);
        if (allocation && allocation->stage != FC_JOB_SUBMITTING)
            update(allocation, &job);
        if (!is_leaving(&job) && (!allocation || (allocation->stage == FC_JOB_ENDED &&
                                                  (!allocation->has_joined ||
                                                   allocation->seconds_ended > TIME_TO_LEAVE))))
            fc_words_add(&cancel, job.id);
    }
    if (cancel.count > words_before_ids && !cancel.failed && !pool->watch.cancelling)
        pool->watch.cancelling =
            fc_query(&pool->loop, &pool->request, cancel.items, on_cancelled, pool);
    fc_words_release(&cancel);
}

static void fail_hopeless(farcall_pool *pool, struct fc_allocation *allocation) {
    struct fc_buffer text = {0};
    farcall_error *error = NULL;
    fc_describe_job(&allocation->job, &text);
    fc_error_set(&error, FARCALL_LAUNCH_FAILED, "%s", fc_buffer_text(&text));
    if (pool->startup.any_ready)
        fc_allocation_fail(pool, allocation, FARCALL_LAUNCH_FAILED, fc_buffer_text(&text));
    else
        fc_pool_fail(pool, error);
    farcall_error_free(error);
    fc_buffer_release(&text);
}

static void judge_submitted(farcall_pool *pool, struct fc_allocation *allocation) {
    const struct fc_slurm_job *job = &allocation->job;
    if (fc_job_hopeless(job))
        fail_hopeless(pool, allocation);
    else if (fc_job_has_ended(job) && fc_pool_is_batch(pool))
        fc_allocation_explain_end(pool, allocation);
    else if (fc_job_is(job, "RUNNING") && strcmp(job->reason, "Prolog") != 0)
        allocation->was_seen_running = true;
}

static void judge(farcall_pool *pool, struct fc_allocation *allocation, bool is_complete) {
    struct fc_slurm_job *job = &allocation->job;
    if (is_complete && !allocation->is_listed && *job->id && !fc_job_has_ended(job))
        strcpy(job->state, "PURGED");
    if (allocation->stage == FC_JOB_SUBMITTED && is_complete) {
        judge_submitted(pool, allocation);
    } else if (allocation->stage == FC_JOB_LOST) {
        if (fc_job_has_ended(job) || !is_complete ||
            ++allocation->unclear_answers == PATIENCE_FOR_END)
            fc_allocation_explain_end(pool, allocation);
    } else if (allocation->stage == FC_JOB_UNCONFIRMED && is_complete &&
               ++allocation->unclear_answers == PATIENCE_FOR_SUBMISSION) {
        fc_allocation_fail(pool, allocation, FARCALL_LAUNCH_FAILED, allocation->sbatch_words);
    }
}

static void report(farcall_pool *pool) {
    const struct fc_allocation *first = NULL;
    struct fc_buffer text = {0};
    unsigned others = 0;
    for (struct fc_list *at = pool->allocations.next; at != &pool->allocations; at = at->next) {
        const struct fc_allocation *allocation = fc_allocation_at(at);
        bool is_awaited = allocation->stage == FC_JOB_SUBMITTED && !allocation->has_joined &&
                          (!pool->startup.any_joined || fc_job_is(&allocation->job, "PENDING"));
        others += is_awaited && first;
        first = is_awaited && !first ? allocation : first;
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
    fc_startup_report_wait(pool, fc_buffer_text(&text));
    fc_buffer_release(&text);
}

static void on_listing(void *context, const char *output, int status) {
    farcall_pool *pool = context;
    struct fc_list *all = &pool->allocations;
    bool is_complete = fc_listing_is_complete(output, status);
    pool->watch.listing = NULL;
    pool->watch.seconds_since = 0;
    if (pool->failure)
        return;
    if (is_complete)
        read_listing(pool, output);
    else if (!pool->watch.is_silent)
        fc_pool_notice(pool, FARCALL_WARNING, "Slurm does not answer (%.*s); still trying",
                       (int)strcspn(output, "\n"), *output ? output : "squeue said nothing");
    pool->watch.is_silent = !is_complete;
    for (struct fc_list *at = all->next; at != all && !pool->failure; at = at->next)
        if (fc_allocation_at(at)->is_asked_about)
            judge(pool, fc_allocation_at(at), is_complete);
    if (is_complete && !pool->failure)
        report(pool);
}

/* How many seconds may pass between questions for this allocation's sake. */
static double interval_for(const farcall_pool *pool, const struct fc_allocation *allocation) {
    double usual = fmax(pool->watch.interval, SHORTEST_INTERVAL);
    switch (allocation->stage) {
    case FC_JOB_LOST:
        return pool->watch.is_urgent && !fc_pool_is_batch(pool) ? 0 : SHORTEST_INTERVAL;
    case FC_JOB_UNCONFIRMED:
        return pool->watch.is_silent ? usual : SHORTEST_INTERVAL;
    case FC_JOB_SUBMITTED:
        if (fc_pool_is_batch(pool))
            return pool->watch.is_urgent ? SHORTEST_INTERVAL : usual;
        /* For the status: a named pool has the answer ready. */
        if (allocation->has_joined && (pool->watch.is_wanted || pool->server) &&
            !allocation->was_asked_since_joining)
            return 0;
        if (allocation->has_joined && pool->watch.is_wanted)
            return LONGEST_INTERVAL;
        return pool->request.submits && !allocation->has_joined ? usual : INFINITY;
    case FC_JOB_ENDED:
        if (!*allocation->job.id || is_leaving(&allocation->job))
            return INFINITY;
        if (pool->watch.is_silent || allocation->seconds_ended > 3 * TIME_TO_LEAVE)
            return usual;
        return allocation->has_joined ? TIME_TO_LEAVE + 1 : SHORTEST_INTERVAL;
    default:
        return INFINITY;
    }
}

static void ask(farcall_pool *pool) {
    const struct fc_request *request = &pool->request;
    struct fc_words command = {0};
    for (struct fc_list *at = pool->allocations.next; at != &pool->allocations; at = at->next) {
        fc_allocation_at(at)->is_asked_about = fc_allocation_at(at)->stage > FC_JOB_SUBMITTING;
        fc_allocation_at(at)->is_listed = false;
        fc_allocation_at(at)->was_asked_since_joining = fc_allocation_at(at)->has_joined;
    }
    if (pool->watch.seconds_since >= pool->watch.interval)
        pool->watch.interval =
            fmin(fmax(2 * pool->watch.interval, SHORTEST_INTERVAL), LONGEST_INTERVAL);
    pool->watch.is_urgent = pool->watch.is_wanted = false;
    fc_add_job_listing(
        request, request->submits ? NULL : fc_words_variable(&request->environment, "SLURM_JOB_ID"),
        &command);
    if (!command.failed)
        pool->watch.listing = fc_query(&pool->loop, request, command.items, on_listing, pool);
    fc_words_release(&command);
    if (!pool->watch.listing)
        on_listing(pool, "squeue cannot be run", 1);
}

void fc_watch_tick(farcall_pool *pool) {
    double interval = INFINITY;
    if (pool->watch.listing)
        return;
    for (struct fc_list *at = pool->allocations.next; at != &pool->allocations; at = at->next)
        interval = fmin(interval, interval_for(pool, fc_allocation_at(at)));
    pool->watch.seconds_since += pool->tick_seconds;
    if (pool->watch.seconds_since >= interval)
        ask(pool);
}
