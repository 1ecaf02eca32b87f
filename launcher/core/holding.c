#include "launcher/core/holding.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

enum {
    MOST_HELD_TASKS = 4096 /* as each takes memory here, and --chunk can make them tiny */
};

/* Nothing is held this close to the end of a worker's time. */
#define LAST_SECONDS 3.0

static struct fc_holding *holding_at(struct fc_list *link) {
    return FC_CONTAINER_OF(link, struct fc_holding, link);
}

static void open_holding(struct fc_scheduler *scheduler, struct fc_holding *holding,
                         struct fc_worker *worker, struct fc_job *job) {
    assert(!holding->job);
    *holding = (struct fc_holding){.job = job, .worker = worker, .is_asked = true};
    fc_list_init(&holding->tasks);
    fc_list_push_back(&scheduler->holdings, &holding->link);
    worker->holding_count++;
    job->holding_count++;
}

static void close_holding(struct fc_holding *holding) {
    assert(!holding->units && !holding->tasks_out);
    fc_list_remove(&holding->link);
    holding->worker->holding_count--;
    holding->job->holding_count--;
    holding->job = NULL;
}

/* Nothing is put behind a task that is being taken back or that was found to be running: time-outs
 * and aborts go by the last task. */
static bool can_be_asked(const struct fc_worker *worker) {
    bool has_executor = worker->ready || (worker->is_leaving && worker->state == FC_WORKING);
    bool is_watched = worker->task_count && fc_last_task(worker)->has_started;
    return has_executor && !worker->taking_back && !is_watched;
}

/* Without memory for it, a later review tries again. */
static void collect(struct fc_scheduler *scheduler, struct fc_holding *holding, double now) {
    struct fc_worker *worker = holding->worker;
    bool is_wanted = !holding->is_asked && (holding->units || holding->tasks_out);
    struct fc_task *task = is_wanted && can_be_asked(worker) ? malloc(sizeof *task) : NULL;
    if (!task)
        return;
    *task = (struct fc_task){.job = holding->job, .holding = holding, .is_split = true};
    holding->is_asked = true;
    fc_worker_send_task(scheduler, worker, task, now);
}

static bool is_near_its_end(const struct fc_worker *worker, double now) {
    return worker->is_leaving || (worker->deadline && now + LAST_SECONDS >= worker->deadline);
}

static bool may_hold(const struct fc_job *job, const struct fc_worker *worker,
                     struct fc_task_cut cut, double now) {
    return job->plan.first_chunk && !cut.is_whole && job->hold_seconds >= FC_TARGET_SECONDS &&
           cut.seconds < job->hold_seconds && !is_near_its_end(worker, now);
}

/* Only where the scheduler chose a task's length can it be trusted. */
static bool is_brief(const struct fc_job *job, struct fc_task_cut cut) {
    return job->plan.first_chunk && !cut.is_whole && cut.seconds >= 0 &&
           cut.seconds <= 2 * FC_TARGET_SECONDS;
}

static struct fc_holding *find_holding(struct fc_worker *worker, const struct fc_job *job) {
    for (size_t i = 0; i < FC_MOST_HOLDINGS; i++)
        if (worker->holdings[i].job == job)
            return &worker->holdings[i];
    return NULL;
}

struct fc_holding *fc_holding_choose(struct fc_scheduler *scheduler, struct fc_worker *worker,
                                     struct fc_job *job, struct fc_task_cut cut, double now) {
    bool holds = may_hold(job, worker, cut, now);
    for (size_t i = 0; worker->holding_count && i < FC_MOST_HOLDINGS; i++) {
        struct fc_holding *holding = &worker->holdings[i];
        bool may_wait = holding->job == job ? holds : is_brief(job, cut);
        if (holding->job && !may_wait)
            collect(scheduler, holding, now);
    }
    if (!holds)
        return NULL;
    struct fc_holding *holding = find_holding(worker, job);
    if (!holding && (holding = find_holding(worker, NULL)))
        open_holding(scheduler, holding, worker, job);
    if (holding && holding->is_asked) {
        holding->is_asked = false;
        holding->since = now;
    }
    return holding;
}

static bool is_due(const struct fc_holding *holding, double now) {
    const struct fc_job *job = holding->job;
    if (!fc_job_has_tasks_to_give(job) || !holding->worker->task_count)
        return true;
    return now - holding->since >= job->hold_seconds || holding->task_count >= MOST_HELD_TASKS ||
           is_near_its_end(holding->worker, now);
}

void fc_holdings_review(struct fc_scheduler *scheduler, double now) {
    for (struct fc_list *at = scheduler->holdings.next, *next; at != &scheduler->holdings;
         at = next) {
        struct fc_holding *holding = holding_at(at);
        next = at->next;
        if (!holding->units && !holding->tasks_out) {
            close_holding(holding);
        } else if (!holding->is_asked && is_due(holding, now)) {
            collect(scheduler, holding, now);
            fc_worker_changed(scheduler, holding->worker);
        }
    }
}

void fc_holding_keep(struct fc_task *task) {
    struct fc_holding *holding = task->holding;
    assert(holding->job == task->job && !fc_task_is_collection(task));
    fc_list_push_back(&holding->tasks, &task->link);
    holding->task_count++;
    holding->units += task->count;
    task->job->held += task->count;
    assert(task->job->done + task->job->held <= task->job->plan.units);
}

/* Its last task, or NULL. */
static struct fc_task *take_task(struct fc_holding *holding) {
    if (!holding->task_count)
        return NULL;
    struct fc_task *task = fc_task_at(holding->tasks.previous);
    fc_list_remove(&task->link);
    holding->task_count--;
    holding->units -= task->count;
    holding->job->held -= task->count;
    return task;
}

static void free_tasks(struct fc_holding *holding) {
    for (struct fc_list *link; (link = fc_list_pop_front(&holding->tasks));)
        free(fc_task_at(link));
    holding->job->held -= holding->units;
    holding->units = holding->task_count = 0;
}

uint64_t fc_holding_finish(struct fc_task *collection) {
    struct fc_holding *holding = collection->holding;
    assert(holding->job == collection->job && fc_task_is_collection(collection));
    uint64_t units = holding->units;
    free_tasks(holding);
    free(collection);
    return units;
}

bool fc_holding_list_ranges(const struct fc_holding *holding, struct fc_ranges *ranges) {
    *ranges = (struct fc_ranges){0};
    FC_LIST_EACH (at, &holding->tasks) {
        if (!fc_ranges_add(ranges, fc_task_at(at)->first, fc_task_at(at)->count)) {
            fc_ranges_release(ranges);
            return false;
        }
    }
    assert(ranges->units == holding->units);
    return true;
}

/* Each loss halves the time for which the job's results are held, until none are. So a job gets on
 * among workers that do not last, and a sum that can never be sent fails as an ordinary task. */
void fc_holding_lose(struct fc_scheduler *scheduler, struct fc_holding *holding) {
    if (!holding->units)
        return;
    holding->job->retries++;
    holding->job->hold_seconds /= 2;
    for (struct fc_task *task; (task = take_task(holding));)
        fc_task_send_again(scheduler, task);
}

void fc_job_trust_holdings(struct fc_job *job) {
    job->hold_seconds =
        fmin(fmax(2 * job->hold_seconds, FC_TARGET_SECONDS), job->plan.hold_seconds);
}

void fc_holdings_lose_all(struct fc_scheduler *scheduler, struct fc_worker *worker) {
    for (size_t i = 0; i < FC_MOST_HOLDINGS; i++)
        if (worker->holdings[i].job)
            fc_holding_lose(scheduler, &worker->holdings[i]);
}

void fc_holdings_drop(struct fc_scheduler *scheduler, struct fc_job *job) {
    assert(!job->tasks_out);
    for (struct fc_list *at = scheduler->holdings.next, *next; job->holding_count; at = next) {
        struct fc_holding *holding = holding_at(at);
        next = at->next;
        if (holding->job != job)
            continue;
        if (holding->units || holding->tasks_out)
            scheduler->actions->drop_holding(holding->worker, fc_holding_place(holding));
        holding->tasks_out = 0; /* they are orphans now */
        free_tasks(holding);
        close_holding(holding);
    }
    assert(!job->held);
}
