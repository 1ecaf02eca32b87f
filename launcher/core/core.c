/* The core's beginning and end, a job's way to the scheduler, and the order of a turn and a tick.
 */
#include "launcher/core/packing.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

void fc_core_init(struct fc_core *core, const struct fc_policy *policy,
                  const struct fc_actions *actions) {
    assert(policy->tick_seconds > 0);
    *core = (struct fc_core){
        .actions = actions, .policy = *policy, .needs_deadlines = policy->may_renew};
    fc_scheduler_init(&core->scheduler, &actions->tasks);
    fc_list_init(&core->departed);
    fc_list_init(&core->allocations);
    fc_list_init(&core->held);
    fc_list_init(&core->packing.inventories);
    fc_list_init(&core->packing.starting);
    fc_list_init(&core->packing.running);
}

bool fc_core_start(struct fc_core *core, farcall_error **error) {
    unsigned wanted = core->policy.workers, inherited = (unsigned)core->worker_count;
    core->opening.has_started = true;
    return wanted <= inherited || core->actions->request_workers(core, wanted - inherited, error);
}

static bool must_hold(const struct fc_core *core, const struct fc_plan *plan) {
    if (plan->awaits_every_worker && core->reported < core->worker_count)
        return true;
    if (plan->has_effects && core->inherited_lease_seconds > 0)
        return true;
    return !core->opening.is_open;
}

static bool find_chosen_worker(struct fc_core *core, struct fc_job *job, farcall_error **error) {
    if (job->worker < 0)
        return true;
    if ((uint64_t)job->worker >= core->worker_count)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "--on %" PRId64 ": there is no such worker; the last is %zu", job->worker,
                       core->worker_count - 1);
    job->only = core->workers[job->worker];
    if (job->only->state == FC_GONE)
        fc_error_copy(error, job->only->cause);
    return job->only->state != FC_GONE;
}

static bool schedule_shaped_job(struct fc_core *core, struct fc_job *job, farcall_error **error) {
    assert(job->plan.units == 1 && job->plan.has_effects && !job->plan.first_chunk);
    if (job->worker >= 0)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "a task that has --needs or --ranks runs where there is room, so it cannot "
                       "be given to one worker, as by --on");
    if (!fc_scheduler_give_shape(&core->scheduler, job))
        return fc_fail(error, FARCALL_NO_MEMORY, FC_NO_MEMORY_TEXT);
    if (job->plan.needs.seconds > 0 && !core->needs_deadlines)
        core->needs_deadlines = core->wants_news = true;
    fc_scheduler_add_job(&core->scheduler, job);
    return true;
}

static bool schedule_job(struct fc_core *core, struct fc_job *job, farcall_error **error) {
    if (job->plan.needs.ranks)
        return schedule_shaped_job(core, job, error);
    if (!find_chosen_worker(core, job, error))
        return false;
    if (job->done_before)
        return fc_scheduler_resume_job(&core->scheduler, job, job->done_before) ||
               fc_fail(error, FARCALL_NO_MEMORY, FC_NO_MEMORY_TEXT);
    fc_scheduler_add_job(&core->scheduler, job);
    return true;
}

static void start_job(struct fc_core *core, struct fc_job *job) {
    farcall_error *error = NULL;
    fc_list_remove(&job->in_pool);
    if (job->plan.command_key)
        fc_continuing_check_plan(core, &job->plan);
    if (core->actions->admit(core, job) && !schedule_job(core, job, &error))
        fc_scheduler_end_job(&core->scheduler, job, error);
    farcall_error_free(error);
}

void fc_core_submit(struct fc_core *core, struct fc_job *job) {
    assert(!job->is_scheduled && !job->number);
    if (!job->plan.awaits_every_worker)
        job->number = ++core->last_job_number;
    job->started = -1;
    if (core->failure)
        fc_scheduler_end_job(&core->scheduler, job, core->failure);
    else if (core->held_may_move || must_hold(core, &job->plan)) /* so that it overtakes none */
        fc_list_push_back(&core->held, &job->in_pool);
    else
        start_job(core, job);
}

static void release_held_jobs(struct fc_core *core) {
    core->held_may_move = false;
    for (struct fc_list *at = core->held.next, *next; at != &core->held; at = next) {
        next = at->next;
        if (!must_hold(core, &fc_job_at(at)->plan))
            start_job(core, fc_job_at(at));
    }
}

void fc_core_advance(struct fc_core *core, double now) {
    core->now = now;
    fc_opening_advance(core);
    if (core->failure || core->scheduler.is_closing)
        return;
    if (core->held_may_move)
        release_held_jobs(core);
    fc_packing_advance(core);
    fc_scheduler_dispatch(&core->scheduler, now);
}

void fc_core_tick(struct fc_core *core, double now) {
    if (core->failure || !core->opening.has_started)
        return;
    fc_workers_tick(core);
    if (core->scheduler.is_closing) {
        core->seconds_closing += core->policy.tick_seconds;
        return;
    }
    fc_opening_tick(core);
    fc_allocations_tick(core);
    fc_leases_tick_inherited(core);

    /* Workers that have just gone must not be replaced before their allocation has been judged. */
    fc_opening_advance(core);
    core->now = now;
    fc_continuing_tick(core);
    fc_packing_tick(core);
    if (fc_core_is_elastic(core) && !core->failure) {
        fc_shaping_tick(core);
        fc_elastic_tick(core);
    }
    fc_scaling_release_leavers(core);
}

void fc_core_end_jobs(struct fc_core *core) {
    assert(core->failure);
    while (!fc_list_is_empty(&core->scheduler.all_jobs))
        fc_scheduler_end_job(&core->scheduler, fc_job_at(core->scheduler.all_jobs.next),
                             core->failure);
    while (!fc_list_is_empty(&core->held))
        fc_scheduler_end_job(&core->scheduler, fc_job_at(core->held.next), core->failure);
}

void fc_core_shut_down(struct fc_core *core, bool leaves_workers) {
    assert(fc_list_is_empty(&core->scheduler.all_jobs));
    for (size_t i = 0; i < core->worker_count; i++) {
        struct fc_worker *worker = core->workers[i];
        if (leaves_workers)
            fc_lease_close_supervisor(core, worker);
        fc_core_retire_worker(core, worker, FARCALL_CANCELLED, "the pool has ended");
        fc_core_supervisor_lost(core, worker, true, ""); /* nothing waits for its lease now */
    }
    for (size_t i = 0; i < core->slot_count; i++)
        fc_core_supervisor_lost(core, core->slots[i], true, "");
}

static void free_worker(struct fc_core *core, struct fc_worker *worker) {
    assert(worker->state == FC_GONE && !worker->task_count);
    farcall_error_free(worker->cause);
    farcall_error_free(worker->too_long);
    farcall_error_free(worker->quarantine.fault);
    farcall_error_free(worker->failures.last_cause);
    free(worker->why_cpu);
    core->actions->free_worker(worker);
}

void fc_core_release(struct fc_core *core) {
    if (!core->actions) /* it was never begun */
        return;
    fc_packing_release(core);
    for (size_t i = 0; i < core->slot_count; i++)
        free_worker(core, core->slots[i]);
    for (size_t i = 0; i < core->worker_count; i++)
        free_worker(core, core->workers[i]);
    free(core->slots);
    free(core->workers);
    farcall_error_free(core->elastic.last_failure);
    farcall_error_free(core->failure);
}
