/* How many allocations a pool keeps: it grows with its backlog, gives idle ones back, replaces
 * those whose time is up, and stops trying when they keep failing. */
#include "launcher/core/inside.h"

#include <stdio.h>

enum {
    MOST_FAILURES = 3
};

#define PAUSE_PER_FAILURE 2.0 /* seconds */

/* Until some worker has started, an allocation that failed shows what the next would do. */
bool fc_elastic_may_submit(const struct fc_core *core) {
    return core->elastic.failures < (core->opening.any_ready ? MOST_FAILURES : 1);
}

static void give_up_submitting(struct fc_core *core) {
    const farcall_error *last = core->elastic.last_failure;
    struct fc_buffer text = {0};
    if (core->elastic.failures >= MOST_FAILURES)
        fc_buffer_printf(&text, "%u %ss in a row have failed, so no more are submitted. The last: ",
                         core->elastic.failures, core->policy.allocation_noun);
    fc_buffer_add_text(&text, farcall_error_message(last));
    if (!fc_census_of_pool(core).alive || !core->opening.any_ready)
        fc_error_set(&core->failure, farcall_error_status(last), "%s", fc_buffer_text(&text));
    else
        fc_core_notice(core, FARCALL_WARNING, "%s", fc_buffer_text(&text));
    fc_buffer_release(&text);
}

static void allow_one_more_try(struct fc_elastic *elastic) {
    if (elastic->failures >= MOST_FAILURES)
        elastic->failures = MOST_FAILURES - 1;
}

void fc_elastic_note_failure(struct fc_core *core, farcall_status status, const char *cause,
                             bool is_excused) {
    struct fc_elastic *elastic = &core->elastic;
    if (is_excused) {
        allow_one_more_try(elastic);
    } else {
        farcall_error_free(elastic->last_failure);
        elastic->last_failure = NULL;
        fc_error_set(&elastic->last_failure, status, "%s", cause);
        elastic->failures++;
        elastic->seconds_to_wait = PAUSE_PER_FAILURE * elastic->failures;
    }
    if (elastic->failures == MOST_FAILURES ||
        (!fc_elastic_may_submit(core) && !fc_census_of_pool(core).alive))
        give_up_submitting(core);
    else
        fc_core_notice(core, FARCALL_WARNING, "%s", cause);
}

static void give_back(struct fc_core *core, struct fc_allocation *allocation, const char *why) {
    char text[256];
    snprintf(text, sizeof text, "%s %s %s", core->policy.allocation_noun, allocation->id, why);
    fc_core_notice(core, FARCALL_NOTE, "%s", text);
    if (allocation->ready_at) /* a limit on a user's jobs may have been what failed the others */
        allow_one_more_try(&core->elastic);
    fc_core_end_allocation(core, allocation, FARCALL_CANCELLED, text);
}

static void expire_worker(struct fc_core *core, struct fc_worker *worker,
                          const farcall_error *too_long) {
    bool had_time_before = worker->allocation->is_inherited;
    worker->is_ending = true;
    if (fc_worker_runs_command(worker)) {
        fc_scheduler_command_expired(&core->scheduler, worker, had_time_before ? NULL : too_long,
                                     core->now);
        if (worker->lease.is_connected)
            core->actions->expire_task(worker, fc_first_task(worker)->number);
    } else if (worker->state != FC_GONE && !had_time_before) {
        fc_scheduler_worker_expired(&core->scheduler, worker, too_long, core->now);
    }
    fc_scheduler_pause_worker(&core->scheduler, worker);
    FC_LIST_EACH (at, &worker->slots)
        expire_worker(core, fc_slot_at(at), too_long);
}

/* It is kept until its commands have stopped, for which they have until the provider kills them. */
static void release_if_quiet(struct fc_core *core, struct fc_allocation *allocation) {
    if (!fc_census_of(core, allocation).with_command)
        give_back(core, allocation, "reached its time limit");
}

static void expire_allocation(struct fc_core *core, struct fc_allocation *allocation) {
    farcall_error *too_long = NULL;
    fc_error_set(&too_long, FARCALL_TIMED_OUT,
                 "the task outlasts a whole allocation: it was still running after %.0f s, when "
                 "%s %s reached its time limit, so it is not tried again. Ask for more --time",
                 core->now - allocation->ready_at, core->policy.allocation_noun, allocation->id);
    allocation->has_expired = true;
    for (unsigned i = 0; i < allocation->workers; i++)
        expire_worker(core, fc_worker_in(core, allocation, i), too_long);
    farcall_error_free(too_long);
    release_if_quiet(core, allocation);
}

static void pass_deadline_on(struct fc_core *core, struct fc_worker *worker) {
    fc_scheduler_set_deadline(&core->scheduler, worker, worker->allocation->ready_at,
                              worker->allocation->deadline);
    FC_LIST_EACH (at, &worker->slots)
        pass_deadline_on(core, fc_slot_at(at));
}

static void watch_deadline(struct fc_core *core, struct fc_allocation *allocation) {
    if (!allocation->ready_at)
        return;
    for (unsigned i = 0; i < allocation->workers; i++)
        pass_deadline_on(core, fc_worker_in(core, allocation, i));
    if (!allocation->deadline || core->now < allocation->deadline - FC_CONFIRM_DEADLINE)
        return;
    core->wants_news |= !allocation->is_deadline_confirmed;
    allocation->is_deadline_confirmed = true;
    if (core->now >= allocation->deadline)
        expire_allocation(core, allocation);
}

static bool has_idled(const struct fc_core *core, struct fc_allocation *allocation,
                      struct fc_census census, size_t demand) {
    bool is_wanted = (demand || core->elastic.replaced_workers) && !census.declining;
    is_wanted |= allocation->is_awaited;
    if (census.busy || census.tasks != allocation->tasks_seen || is_wanted)
        allocation->seconds_idle = 0;
    else
        allocation->seconds_idle += core->policy.tick_seconds;
    allocation->tasks_seen = census.tasks;
    return allocation->seconds_idle > core->policy.idle_timeout;
}

/* `unserved` counts the waiting tasks that no running or coming worker will take. */
static void review_allocation(struct fc_core *core, struct fc_allocation *allocation, size_t demand,
                              long *unserved) {
    struct fc_census census = fc_census_of(core, allocation);
    if (census.answers && !allocation->has_answered)
        core->elastic.failures = 0;
    allocation->has_answered = census.answers > 0;
    if (allocation->has_expired) {
        release_if_quiet(core, allocation);
    } else if (allocation->has_successor && census.warned && !census.busy) {
        give_back(core, allocation, "is near its time limit, so the work goes on in the next");
    } else if (census.declining && !census.busy && *unserved > 0 && fc_elastic_may_submit(core)) {
        *unserved -= census.alive;
        give_back(core, allocation, "has too little time left for the next task");
    } else if (has_idled(core, allocation, census, demand)) {
        give_back(core, allocation, "was idle, so it is given back");
    } else {
        watch_deadline(core, allocation);
    }
}

/* Jobs that are held wait for the first worker, or for all that are coming. */
static size_t find_demand(const struct fc_core *core) {
    size_t most = core->policy.max_workers;
    size_t demand = fc_scheduler_demand(&core->scheduler, core->policy.workers,
                                        core->elastic.shaped_demand, most);
    for (struct fc_list *at = core->held.next; at != &core->held && demand < most; at = at->next)
        demand++;
    return demand;
}

/* An allocation's GPUs are paid for together, so it is filled. After a failure one tries alone. */
static unsigned workers_to_request(const struct fc_core *core, size_t demand, unsigned alive) {
    size_t each = core->policy.allocation_workers, room = core->policy.max_workers - alive;
    size_t allocations = core->elastic.failures ? 1 : (demand - alive + each - 1) / each;
    return (unsigned)(allocations * each < room ? allocations * each : room);
}

static void grow_to_demand(struct fc_core *core) {
    struct fc_elastic *elastic = &core->elastic;
    struct fc_census total = fc_census_of_pool(core);
    size_t demand = find_demand(core);
    total.alive -= total.replaced;
    if (demand <= total.alive) {
        elastic->seconds_of_backlog = 0;
        return;
    }
    elastic->seconds_of_backlog += core->policy.tick_seconds;
    bool may_pass =
        total.alive >= core->policy.workers && elastic->seconds_of_backlog <= FC_BACKLOG_PATIENCE;
    if (may_pass || elastic->seconds_to_wait > 0)
        return;
    if (!fc_elastic_may_submit(core) && !total.alive && !total.replaced)
        give_up_submitting(core);
    else if (fc_elastic_may_submit(core) && !(elastic->failures && total.coming))
        core->actions->request_workers(core, workers_to_request(core, demand, total.alive),
                                       &core->failure);
}

/* The successor takes its place in the pool's size at once, though the two may run side by side. */
static void request_successor(struct fc_core *core, struct fc_allocation *allocation) {
    if (!allocation->wants_successor || allocation->has_successor || core->elastic.failures ||
        core->failure || allocation->stage != FC_ALLOCATION_SUBMITTED)
        return;
    if (allocation->is_added) /* a task that needs its like will ask for that */
        return;
    allocation->has_successor = true;
    struct fc_census total = fc_census_of_pool(core);
    if (total.alive - total.replaced + allocation->workers > core->policy.max_workers)
        allocation->has_successor = false;
    else if (allocation->made_for.ranks)
        core->actions->request_for_needs(core, &allocation->made_for, allocation->workers,
                                         allocation, NULL);
    else
        core->actions->request_workers(core, allocation->workers, &core->failure);
}

/* A job for all workers, such as `devices`, would keep those that have started idle for as long as
 * the others queue, which is for ever if they wait for the same GPUs or the same quota. */
static void stop_awaiting_the_queue(struct fc_core *core) {
    struct fc_census total = fc_census_of_pool(core);
    bool are_jobs_held = core->opening.is_open && core->inherited_lease_seconds <= 0 &&
                         !fc_list_is_empty(&core->held);
    if (!are_jobs_held || total.busy || total.alive <= total.coming || core->policy.awaits_queue) {
        core->elastic.seconds_kept_idle = 0;
        return;
    }
    core->elastic.seconds_kept_idle += core->policy.tick_seconds;
    if (core->elastic.seconds_kept_idle <= core->policy.start_timeout)
        return;
    FC_LIST_EACH (at, &core->allocations) {
        struct fc_allocation *allocation = fc_allocation_at(at);
        char cause[400];
        if (allocation->stage != FC_ALLOCATION_SUBMITTED || allocation->has_joined ||
            allocation->has_started || allocation->news != FC_IN_QUEUE)
            continue;
        snprintf(cause, sizeof cause,
                 "%s %s was still in the queue (%s) when the other workers had waited for "
                 "--start-timeout, so it is cancelled",
                 core->policy.allocation_noun, allocation->id, allocation->queue_reason);
        fc_core_notice(core, FARCALL_WARNING, "%s", cause);
        fc_core_end_allocation(core, allocation, FARCALL_LAUNCH_FAILED, cause);
    }
}

void fc_elastic_tick(struct fc_core *core) {
    struct fc_list *all = &core->allocations;
    struct fc_census total = fc_census_of_pool(core);
    size_t demand = find_demand(core);
    core->elastic.replaced_workers = total.replaced;
    long unserved = (long)demand - total.busy - total.coming;
    core->elastic.seconds_to_wait -= core->policy.tick_seconds;
    FC_LIST_EACH (at, all)
        request_successor(core, fc_allocation_at(at));
    FC_LIST_EACH (at, all)
        if (fc_allocation_at(at)->stage == FC_ALLOCATION_SUBMITTED)
            review_allocation(core, fc_allocation_at(at), demand, &unserved);
    stop_awaiting_the_queue(core);
    grow_to_demand(core);
}
