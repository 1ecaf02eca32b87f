/* What becomes of a task as it leaves its worker: by its answer, by being taken back, or with the
 * executor. Its units count as done, it is sent again, or its job fails. */
#include "launcher/core/holding.h"
#include "launcher/core/placement.h"
#include "proto/support/array.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

/* A task of a split job ends soon by itself, and leaving it to keeps the GPU's context warm. */
#define SPLIT_GRACE_SECONDS 1.0

/* The task is certain not to be running, so a cancelled job need wait for it no longer. */
static void take_off_worker(struct fc_scheduler *scheduler, struct fc_worker *worker,
                            struct fc_task *task) {
    fc_worker_remove_task(scheduler, worker, task);
    if (task->cancelled_job && --task->cancelled_job->tasks_stopping == 0)
        fc_scheduler_fail_job(scheduler, task->cancelled_job, FARCALL_CANCELLED, FC_CANCELLED_TEXT);
}

/* Sends the task again, or ends its job if it has had all its tries. */
static void retry(struct fc_scheduler *scheduler, struct fc_task *task, bool may_retry,
                  const farcall_error *cause) {
    struct fc_job *job = task->job;
    if (may_retry) {
        job->retries++;
        fc_task_send_again(scheduler, task);
    } else {
        free(task);
        fc_scheduler_end_job(scheduler, job, cause);
    }
}

/* For a command that was unfinished at the end of its allocation. */
static void continue_command(struct fc_scheduler *scheduler, struct fc_task *task) {
    unsigned most = task->job->plan.continuations;
    farcall_error *cause = NULL;
    if (task->continued == most)
        fc_error_set(&cause, FARCALL_TIMED_OUT,
                     "the command is still unfinished after the %u allocations that --continue %u "
                     "allows. Run it again, or ask for more --time or a larger --continue",
                     most + 1, most);
    retry(scheduler, task, task->continued++ < most, cause);
    farcall_error_free(cause);
}

/* A task may end its executor and yet not be running then: by arguments too large for the memory,
 * or by breaking what sends its result. Unblamed, it would be sent again for ever. */
static bool is_unexplained(const struct fc_worker *worker, uint64_t blamed,
                           const farcall_error *cause) {
    farcall_status status = farcall_error_status(cause);
    FC_LIST_EACH (at, &worker->tasks)
        if (!fc_task_at(at)->job || fc_task_at(at)->number == blamed)
            return false;
    return cause && status != FARCALL_NO_GPU && status != FARCALL_GPU_BROKEN;
}

static void blame(struct fc_scheduler *scheduler, struct fc_task *task, bool by_suspicion,
                  const farcall_error *cause) {
    farcall_error *inferred = NULL;
    if (by_suspicion)
        fc_error_set(&inferred, FARCALL_CRASHED,
                     "%s. The executor or its connection was lost each time it had this task",
                     farcall_error_message(cause));
    task->is_suspect = true;
    retry(scheduler, task, task->crashes++ < task->job->plan.crash_retries,
          inferred ? inferred : cause);
    farcall_error_free(inferred);
}

static bool is_one_of_ranks(const struct fc_task *task) {
    return task->job && task->job->plan.needs.ranks > 1;
}

/* A task that could not start has had no effects, so trying another host costs it no retry. */
static bool may_try_again(const struct fc_scheduler *scheduler, struct fc_task *task) {
    bool is_free = task->could_not_start && task->failed_on_count &&
                   task->failed_on_count <= FC_FAILURES_REMEMBERED &&
                   fc_task_has_untried_host(scheduler, task);
    task->could_not_start = false;
    return is_free || task->failures++ < task->job->plan.failure_retries;
}

static void take_failure(struct fc_scheduler *scheduler, struct fc_task *task,
                         const farcall_error *failure) {
    if (task->holding)
        fc_holding_lose(scheduler, task->holding);
    task->attempts++;
    if (fc_task_is_collection(task))
        free(task);
    else if (task->may_continue && farcall_error_status(failure) != FARCALL_TIMED_OUT)
        continue_command(scheduler, task);
    else
        retry(scheduler, task, may_try_again(scheduler, task), failure);
}

/* Quick to believe that such tasks are long, slow to believe that they are short again. */
static void learn_duration(struct fc_scheduler *scheduler, uint64_t duration_key, double seconds) {
    size_t slot = duration_key % FC_KNOWN_DURATIONS;
    if (scheduler->durations[slot].duration_key == duration_key)
        seconds = fmax(seconds, 0.75 * scheduler->durations[slot].seconds + 0.25 * seconds);
    scheduler->durations[slot].duration_key = duration_key;
    scheduler->durations[slot].seconds = seconds;
}

static void count_as_done(struct fc_scheduler *scheduler, struct fc_job *job, uint64_t units) {
    job->done += units;
    assert(job->done + job->held <= job->plan.units);
    if (job->hold_seconds < job->plan.hold_seconds)
        fc_job_trust_holdings(job);
    if (job->done == job->plan.units && job->plan.duration_key)
        learn_duration(scheduler, job->plan.duration_key, job->seconds);
    if (job->done == job->plan.units && !job->plan.may_grow)
        fc_scheduler_end_job(scheduler, job, NULL);
}

/* Once the last rank has ended, the one whose end counts is treated as the job's only task. */
static void end_rank(struct fc_scheduler *scheduler, struct fc_task *task, enum fc_rank_end end,
                     const farcall_error *cause) {
    struct fc_job *job = task->job;
    struct fc_placement *placement = job->placement;
    if (!fc_ranks_note_end(scheduler, task, end, cause))
        return;
    task = placement->ended_task;
    placement->ended_task = NULL;
    if (placement->end == FC_RANK_SUCCEEDED) {
        free(task);
        count_as_done(scheduler, job, 1);
        return;
    }
    if (placement->end == FC_RANK_FAILED) {
        take_failure(scheduler, task, placement->cause);
        return;
    }
    task->attempts++;
    /* As the task's own status, this one would say that the whole pool is out of reach. */
    bool lost_connection = farcall_error_status(placement->cause) == FARCALL_UNREACHABLE;
    if (placement->end == FC_RANK_CRASHED)
        blame(scheduler, task, lost_connection, placement->cause);
    else if (placement->end == FC_RANK_RAN_OUT_OF_TIME && task->may_continue)
        continue_command(scheduler, task);
    else
        retry(scheduler, task, !placement->cause, placement->cause);
}

/* A rank runs alone in its slot, so it is to blame for any crash there. */
static void lose_rank(struct fc_scheduler *scheduler, struct fc_worker *slot,
                      const farcall_error *cause) {
    struct fc_task *task = fc_first_task(slot);
    bool was_told_to_stop = farcall_error_status(cause) == FARCALL_CANCELLED;
    fc_scheduler_pause_worker(scheduler, slot);
    fc_worker_remove_task(scheduler, slot, task);
    if (task->may_continue || slot->too_long)
        end_rank(scheduler, task, FC_RANK_RAN_OUT_OF_TIME, slot->too_long);
    else if (was_told_to_stop && task->is_unwanted && !slot->is_ending)
        end_rank(scheduler, task, FC_RANK_WAS_STOPPED, NULL);
    else if (cause && !was_told_to_stop)
        end_rank(scheduler, task, FC_RANK_CRASHED, cause);
    else
        end_rank(scheduler, task, FC_RANK_WAS_LOST, NULL);
}

void fc_scheduler_worker_stopped(struct fc_scheduler *scheduler, struct fc_worker *worker,
                                 uint64_t blamed, const farcall_error *cause) {
    if (worker->task_count && is_one_of_ranks(fc_first_task(worker))) {
        lose_rank(scheduler, worker, cause);
        return;
    }
    struct fc_task *culprit = NULL, *expired = NULL;
    bool unexplained = is_unexplained(worker, blamed, cause);
    if (unexplained && worker->task_count == 1 && fc_first_task(worker)->is_suspect)
        blamed = fc_first_task(worker)->number;
    fc_scheduler_pause_worker(scheduler, worker);
    fc_holdings_lose_all(scheduler, worker);
    while (worker->task_count) {
        struct fc_task *task = fc_last_task(worker);
        take_off_worker(scheduler, worker, task);
        bool has_work = task->job && !fc_task_is_collection(task);
        /* Unless the supervisor has named the running task, any may have started. */
        task->attempts += !blamed || task->number <= blamed;
        if (has_work && !worker->task_count && (task->may_continue || worker->too_long)) {
            expired = task;
            continue;
        }
        if (has_work && task->number == blamed) {
            culprit = task;
            continue;
        }
        /* Only the first can have been running, unless it shared a launch with the real culprit. */
        if (has_work && !worker->task_count && !task->launch_key)
            task->job->retries++;
        task->is_suspect |= unexplained;
        fc_task_send_again(scheduler, task);
    }
    if (culprit)
        blame(scheduler, culprit, unexplained, cause);
    if (expired && expired->may_continue)
        continue_command(scheduler, expired);
    else if (expired)
        retry(scheduler, expired, false, worker->too_long);
}

struct fc_task *fc_scheduler_find_task(struct fc_worker *worker, uint64_t number) {
    FC_LIST_EACH (at, &worker->tasks)
        if (fc_task_at(at)->number == number)
            return fc_task_at(at);
    return NULL;
}

/* Without memory for a share, the worker's tasks just stay small. */
static void learn_rate(struct fc_job *job, size_t worker, uint64_t count, double seconds) {
    if (worker >= job->share_count) {
        struct fc_share *shares =
            fc_enlarge(job->shares, &job->share_count, 2 * worker + 1, sizeof *shares);
        if (!shares)
            return;
        job->shares = shares;
    }
    struct fc_share *share = &job->shares[worker];
    *share = (struct fc_share){share->tasks + 1, count, (double)count / fmax(seconds, 1e-6)};
}

void fc_scheduler_shorten_task(struct fc_scheduler *scheduler, struct fc_task *task,
                               uint64_t undone, double seconds) {
    assert(task->is_whole && undone > 0 && undone < task->count);
    struct fc_job *job = task->job;
    task->count -= undone;
    task->is_whole = false;
    if (!job)
        return;
    if (job->plan.duration_key)
        learn_duration(scheduler, job->plan.duration_key,
                       seconds * (double)job->plan.units / (double)task->count);
    job->uncut = task->count;
    fc_job_queue_last(scheduler, job);
    if (job->only)
        fc_worker_changed(scheduler, job->only);
    if (job->is_stopped)
        fc_job_trim_units(scheduler, job);
}

static void take_success(struct fc_scheduler *scheduler, const struct fc_worker *worker,
                         struct fc_task *task, double seconds) {
    struct fc_job *job = task->job;
    uint64_t done = 0;
    job->seconds += seconds;
    if (job->plan.first_chunk && !fc_task_is_collection(task))
        learn_rate(job, worker->id, task->count, seconds);
    if (fc_task_is_collection(task)) {
        done = fc_holding_finish(task);
    } else if (task->holding) {
        fc_holding_keep(task);
    } else {
        done = task->count;
        free(task);
    }
    if (done)
        count_as_done(scheduler, job, done);
}

static void take_answer_of_rank(struct fc_scheduler *scheduler, const struct fc_worker *slot,
                                struct fc_task *task, double seconds,
                                const farcall_error *failure) {
    task->job->seconds = seconds;
    if (!failure)
        end_rank(scheduler, task, FC_RANK_SUCCEEDED, NULL);
    else if (task->may_continue && farcall_error_status(failure) != FARCALL_TIMED_OUT)
        end_rank(scheduler, task, FC_RANK_RAN_OUT_OF_TIME, NULL);
    else if (slot->is_ending && task->is_unwanted)
        end_rank(scheduler, task, FC_RANK_WAS_LOST, NULL);
    else
        end_rank(scheduler, task, FC_RANK_FAILED, failure);
}

void fc_scheduler_task_ended(struct fc_scheduler *scheduler, struct fc_worker *worker,
                             struct fc_task *task, double seconds, const farcall_error *failure,
                             double now) {
    struct fc_job *job = task->job;
    if (job && job->started < 0)
        job->started = now - seconds;
    if (job && job->submitter)
        job->submitter->seconds += now - worker->busy_since;
    worker->answers++;
    farcall_error_free(worker->too_long); /* the command has ended by itself after all */
    worker->too_long = NULL;
    take_off_worker(scheduler, worker, task);
    fc_worker_begin_first_task(worker, now);
    fc_worker_changed(scheduler, worker);
    if (!job)
        free(task);
    else if (is_one_of_ranks(task))
        take_answer_of_rank(scheduler, worker, task, seconds, failure);
    else if (failure)
        take_failure(scheduler, task, failure);
    else
        take_success(scheduler, worker, task, seconds);
}

/* The last task whose job has ended, of those that may be running: the worker's last, and any that
 * have joined it. */
static const struct fc_task *find_running_orphan(const struct fc_worker *worker) {
    for (struct fc_list *at = worker->tasks.previous; at != &worker->tasks; at = at->previous) {
        const struct fc_task *task = fc_task_at(at);
        if (!task->job)
            return task;
        if (!task->launch_key)
            break;
    }
    return NULL;
}

void fc_scheduler_taken_back(struct fc_scheduler *scheduler, struct fc_worker *worker,
                             uint64_t last_started, uint64_t last_dropped) {
    worker->taking_back = false;
    for (struct fc_list *at = worker->tasks.previous; at != &worker->tasks;) {
        struct fc_task *task = fc_task_at(at);
        at = at->previous;
        if (task->number > last_started && task->number <= last_dropped) {
            take_off_worker(scheduler, worker, task);
            if (is_one_of_ranks(task))
                end_rank(scheduler, task, FC_RANK_WAS_STOPPED, NULL);
            else
                fc_task_send_again(scheduler, task);
        }
    }
    /* The last task left may still be running. Nothing is sent ahead until it has answered. */
    struct fc_task *last = worker->task_count ? fc_last_task(worker) : NULL;
    if (last && last->is_short) {
        worker->short_seconds -= last->estimate;
        worker->long_tasks++;
        last->is_short = false;
    }
    if (last) {
        last->estimate = -1;
        last->has_started = true;
    }
    const struct fc_task *orphan = scheduler->is_closing ? last : find_running_orphan(worker);
    if (orphan)
        scheduler->actions->abort(worker, orphan->number,
                                  orphan->is_split ? SPLIT_GRACE_SECONDS : 0);
    else if (last && last->is_unwanted) /* one that was warned may still be saving its work */
        scheduler->actions->abort(worker, last->number,
                                  last->was_warned ? last->job->plan.warning_seconds : 0);
    fc_worker_changed(scheduler, worker);
}
