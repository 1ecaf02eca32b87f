/* What launcher/client does: jobs that wait for others, their results, and a journal of those. */
#include "tests/simulation/world.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static void copy_progress(struct progress *copy, const struct progress *progress) {
    fc_ranges_release(&copy->ranges);
    if (!fc_ranges_copy(&copy->ranges, &progress->ranges))
        abort();
    copy->result = progress->result;
}

static void move_on(struct fc_node *node) {
    fc_list_push_back(&world.moving, &FC_CONTAINER_OF(node, struct job, node)->in_moving);
}

static void let_go(struct fc_node *needed) {
    (void)needed;
}

static void begin_waiting(struct job *job) {
    if (!fc_node_reserve_needs(&job->node, job->need_count))
        abort();
    for (size_t i = 0; i < job->need_count; i++)
        fc_node_add_need(&job->node, &job->needs[i]->node);
    fc_node_start_waiting(&job->node);
    move_on(&job->node);
}

static void plan_split(struct job *job) {
    struct fc_plan *plan = &job->plan;
    plan->has_effects = false;
    plan->units = 1 + (uint64_t)pow(1e12, chance());
    plan->first_chunk = 1 + plan->units / (1 + one_of(500));
    plan->fixed_chunk = chance() < 0.3 ? 1 + plan->units / (1 + one_of(60)) : 0;
    plan->launch_key = one_of(3);
    plan->launch_size = 2 + (uint32_t)one_of(63);
    plan->hold_seconds = chance() < 0.6 ? 0.05 + 2 * chance() : 0;
    plan->stop_seconds = chance() < 0.1 ? 0.3 * chance() : 0;
    plan->stop_step = one_of(5);
    job->is_stopped = plan->stop_seconds > 0;
    job->unit_seconds = chance() / (double)plan->units;
}

static void plan_long_command(struct job *job) {
    job->nature = OUTLASTS;
    job->unit_seconds = 10 + 15 * chance();
    job->plan.duration_key = 0;
    job->plan.continuations = 1000;
    job->plan.warning_signal = chance() < 0.7 ? SIGUSR1 : 0;
    job->plan.warning_seconds = job->plan.warning_signal ? 1 + 3 * chance() : 0;
}

static void plan_command(struct job *job) {
    for (struct job *earlier = world.jobs; earlier < job && job->original == job; earlier++) {
        if (earlier->is_cancelled && earlier->plan.command_key && !earlier->was_resubmitted) {
            mishaps[RESUBMISSION]++;
            earlier->was_resubmitted = true;
            job->original = earlier->original;
        }
    }
    job->plan.command_key = 1 + (uint64_t)(job->original - world.jobs);
    job->plan.kill_after = chance();
    bool has_time_limits = world.core.policy.growth == FC_BY_ALLOCATION;
    if (has_time_limits && job->nature == SOUND && chance() < 0.02)
        plan_long_command(job);
}

/* In a storm a sound job may meet any number of crashes that are not its own. */
static void submit_job(bool is_split, uint64_t duration_key) {
    struct job *job = &world.jobs[world.job_count];
    *job = (struct job){
        .pinned_to = -1, .original = job, .unit_seconds = pow(10, (double)duration_key - 6)};
    if (!world.is_calm && chance() < 0.1)
        job->nature = (enum nature)(1 + one_of(HANGS));
    bool has_few_tries = world.is_calm || job->nature == CRASHES || job->nature == FAULTS;
    job->plan = (struct fc_plan){.units = 1,
                                 .duration_key = duration_key,
                                 .timeout = job->nature == HANGS ? 0.01 + chance() : 0,
                                 .crash_retries = has_few_tries ? 2 : 1000,
                                 .failure_retries = (uint32_t)one_of(3),
                                 .has_effects = true};
    if (is_split)
        plan_split(job);
    if (!world.is_calm && chance() < 0.1)
        job->pinned_to = (int64_t)one_of(world.core.worker_count);
    else if (!is_split && chance() < 0.7)
        plan_command(job);
    if (world.has_shapes)
        shapes_plan_job(job);
    while (world.job_count && job->need_count < MOST_NEEDS && chance() < 0.2)
        job->needs[job->need_count++] = job - 1 - one_of(world.job_count) / 4;
    world.job_count++;
    fc_node_init(&job->node);
    begin_waiting(job);
}

void jobs_submit(size_t count, bool are_split) {
    uint64_t duration_key = one_of(5);
    for (; count && world.job_count < MOST_JOBS; count--)
        submit_job(are_split, duration_key);
}

void jobs_submit_fillers(size_t count) {
    for (; count && world.job_count < MOST_JOBS; count--) {
        struct job *job = &world.jobs[world.job_count++];
        *job = (struct job){.pinned_to = -1, .original = job};
        shapes_plan_filler(job);
        fc_node_init(&job->node);
        begin_waiting(job);
    }
}

/* A job that is split takes turns with them, a task at a time, and would only make a run long. */
static bool are_fillers_wanted(void) {
    for (const struct job *job = world.jobs; job < world.jobs + world.job_count; job++)
        if (job->is_with_core && !job->is_filler && !job->plan.first_chunk)
            return true;
    return world.now < STORMY_UNTIL;
}

void job_settle(struct job *job, farcall_status status) {
    shapes_check_end(job, status);
    if (job->is_filler && status == FARCALL_OK && are_fillers_wanted()) {
        fc_ranges_release(&job->progress.ranges);
        job->progress = (struct progress){0};
        job->is_with_core = false;
        move_on(&job->node);
        return;
    }
    if (world.tracing)
        printf("%12.6f  job %td ends: %s\n", world.now, job - world.jobs,
               farcall_status_name(status));
    job->settled++;
    world.last_settling = world.now;
    job->status = status;
    job->is_with_core = false;
    fc_list_remove(&job->in_moving);
    fc_node_drop_needs(&job->node, let_go);
    fc_node_settle(&job->node, status == FARCALL_OK, move_on);
}

void jobs_advance(void) {
    for (struct fc_list *link; (link = fc_list_pop_front(&world.moving));) {
        struct job *job = FC_CONTAINER_OF(link, struct job, in_moving);
        enum fc_readiness readiness = fc_node_readiness(&job->node);
        if (readiness == FC_GIVE_UP) {
            mishaps[SKIPPED_JOB]++;
            job_settle(job, FARCALL_SKIPPED);
        } else if (readiness == FC_GO_AHEAD && !job->is_with_core) {
            job->is_with_core = true;
            job->core = (struct fc_job){
                .plan = job->plan, .worker = job->pinned_to, .done_before = &job->progress.ranges};
            fc_core_submit(&world.core, &job->core);
        }
    }
}

void job_absorb(struct job *job, const struct fc_ranges *units, uint64_t result) {
    expect(fc_ranges_add_all(&job->progress.ranges, units->items, units->count),
           "a result has each unit once");
    job->progress.result += result;
    if (job->progress.ranges.units < job->plan.units && chance() < 0.2)
        copy_progress(&job->journalled, &job->progress);
}

void job_cancel(struct job *job) {
    farcall_error *cause = NULL;
    fc_error_set(&cause, FARCALL_CANCELLED, "it was cancelled");
    mishaps[CANCEL]++;
    job->is_cancelled = true;
    job->awaits_its_command = job->is_with_core && (job - world.jobs) % 4 != 0;
    if (job->awaits_its_command)
        fc_scheduler_cancel_job(&world.core.scheduler, &job->core);
    else if (job->is_with_core)
        fc_scheduler_end_job(&world.core.scheduler, &job->core, cause);
    else
        job_settle(job, FARCALL_CANCELLED);
    farcall_error_free(cause);
}

void job_stop(struct job *job) {
    if (!job->is_with_core || !job->plan.first_chunk)
        return;
    job->is_stopped = true;
    fc_scheduler_stop_job(&world.core.scheduler, &job->core);
}

/* A new coordinator knows only what had reached the journal. */
void jobs_resume(void) {
    for (struct job *job = world.jobs; job < world.jobs + world.job_count; job++) {
        if (!job->is_with_core)
            continue;
        if (job->is_cancelled) {
            job_settle(job, FARCALL_CANCELLED);
            continue;
        }
        job->is_with_core = false;
        copy_progress(&job->progress, &job->journalled);
        mishaps[RESUMED_JOB] += job->progress.ranges.units > 0;
        move_on(&job->node);
    }
}

static bool is_explained(const struct job *job) {
    bool needs_succeeded = true;
    for (size_t i = 0; i < job->need_count; i++)
        needs_succeeded &= job->needs[i]->status == FARCALL_OK;
    if (job->is_cancelled)
        return job->status == FARCALL_CANCELLED;
    if (!needs_succeeded || job->status == FARCALL_SKIPPED)
        return !needs_succeeded && job->status == FARCALL_SKIPPED;
    if (job->is_refusal_just)
        return true;
    bool lost_its_worker = job->status == FARCALL_WORKERS_LOST ||
                           job->status == FARCALL_CANCELLED || job->status == FARCALL_GPU_BROKEN ||
                           job->status == FARCALL_BAD_INPUT || job->status == FARCALL_LAUNCH_FAILED;
    if (job->pinned_to >= 0 && lost_its_worker)
        return true;
    if (job->nature == CRASHES || job->nature == FAULTS)
        return job->status == FARCALL_CRASHED || job->status == FARCALL_GPU_FAULT;
    if (job->nature == SOUND || job->nature == OUTLASTS)
        return job->status == FARCALL_OK;
    return job->status == (job->nature == FAILS ? FARCALL_TASK_FAILED : FARCALL_TIMED_OUT);
}

static void judge_result(const struct job *job) {
    uint64_t units = job->progress.ranges.units;
    uint64_t step = job->plan.stop_step ? job->plan.stop_step : 1;
    if (units != job->plan.units) {
        mishaps[STOPPED_JOB]++;
        expect(job->is_stopped && units && units % step == 0, "only a stop leaves units undone");
    }
    expect(job->progress.result == result_up_to(units) - result_up_to(0),
           "a result has each unit once");
}

static void name_job_at_fault(const struct job *job) {
    struct fc_buffer reason = {0};
    if (job->is_with_core)
        fc_core_explain_wait(&world.core, &job->core, &reason);
    printf("the job at fault is %td%s%s\n", job - world.jobs, reason.size ? ", waiting for " : "",
           fc_buffer_text(&reason));
    fc_buffer_release(&reason);
}

void job_judge(struct job *job) {
    if (world.tracing && !world.violation && (job->settled != 1 || !is_explained(job)))
        name_job_at_fault(job);
    expect(job->settled == 1, "each job settles once");
    expect(is_explained(job), "a job fails only for its own reasons");
    if (job->status == FARCALL_OK)
        judge_result(job);
    fc_node_drop_needs(&job->node, let_go);
    fc_ranges_release(&job->progress.ranges);
    fc_ranges_release(&job->journalled.ranges);
}
