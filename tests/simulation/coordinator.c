/* What a pool does around the scheduler, less the sockets. */
#include "tests/simulation/world.h"

#include <math.h>
#include <stdlib.h>

static struct worker *worker_of(struct fc_seat *seat) {
    return FC_CONTAINER_OF(seat, struct worker, seat);
}

static struct job *job_of(struct fc_job *job) {
    return FC_CONTAINER_OF(job, struct job, scheduled);
}

static farcall_error *error_of(farcall_status status) {
    farcall_error *error = NULL;
    fc_error_set(&error, status, "%s", farcall_status_name(status));
    return error;
}

static void send_task(struct fc_seat *seat, const struct fc_task *task) {
    expect(!job_of(task->job)->settled, "a job that has settled sends no task");
    expect(!task->job->only || task->job->only == seat, "a job for one worker runs only there");
    expect(!worker_of(seat)->closed && !worker_of(seat)->gone && !worker_of(seat)->absent,
           "tasks go to living executors");
    if (world.planted != LOST_TASK || chance() > 0.01)
        post(worker_of(seat), TO_EXECUTOR,
             (struct message){.kind = TASK,
                              .task = task->number,
                              .job = job_of(task->job),
                              .first = task->first,
                              .count = task->count,
                              .is_short = task->is_short,
                              .may_stop = task->is_whole});
}

static void take_back(struct fc_seat *seat, uint64_t last) {
    post(worker_of(seat), TO_SUPERVISOR, (struct message){.kind = TAKE_BACK, .task = last});
}

static void abort_task(struct fc_seat *seat, uint64_t task, double grace) {
    post(worker_of(seat), TO_SUPERVISOR,
         (struct message){.kind = ABORT, .task = task, .seconds = grace});
}

static void settle(struct fc_job *job, const farcall_error *error) {
    if (world.is_restarting)
        return;
    job_of(job)->settled++;
    job_of(job)->status = farcall_error_status(error);
}

const struct fc_actions actions = {
    .send = send_task, .take_back = take_back, .abort = abort_task, .settle = settle};

static void absorb(struct job *job, const struct fc_task *task, uint64_t result) {
    expect(fc_ranges_add(&job->progress.ranges, task->first, task->count),
           "a result has each unit once");
    job->progress.result += result;
    if (chance() < (job->progress.ranges.units == job->scheduled.plan.units ? 0.9 : 0.2))
        journal_progress(job);
}

static void take_answer(struct worker *worker, const struct message *answer) {
    struct fc_task *task = fc_scheduler_find_task(&worker->seat, answer->task);
    farcall_error *failure = answer->kind == FAILED ? error_of(FARCALL_TASK_FAILED) : NULL;
    if (!task)
        mishaps[answer->is_repeat ? REPEATED_ANSWER : LATE_ANSWER]++;
    if (task && !failure && answer->undone) {
        mishaps[EARLY_STOP]++;
        fc_scheduler_shorten_task(&world.scheduler, task, answer->undone, answer->seconds);
    }
    if (task && task->job && !failure)
        absorb(job_of(task->job), task, answer->other);
    else if (!task && world.planted == DOUBLE_COUNT)
        answer->job->progress.result += answer->other;
    if (task)
        fc_scheduler_task_ended(&world.scheduler, &worker->seat, task, answer->seconds, failure,
                                world.now);
    farcall_error_free(failure);
}

static void start_executor(struct worker *worker) {
    worker->closed = worker->died = false;
    discard(&worker->wires[TO_EXECUTOR]);
    post(worker, TO_SUPERVISOR, (struct message){.kind = START, .task = worker->seat.last_number});
}

static void replace_executor(struct worker *worker) {
    farcall_error *cause = error_of(worker->cause);
    fc_scheduler_seat_stopped(&world.scheduler, &worker->seat,
                              worker->cause == FARCALL_CRASHED ? worker->blamed : 0, cause);
    farcall_error_free(cause);
    start_executor(worker);
}

static void release_tasks(struct worker *worker) {
    worker->tasks_released = INFINITY;
    fc_scheduler_seat_stopped(&world.scheduler, &worker->seat, 0, NULL);
}

static void take_back_in(struct worker *worker) {
    mishaps[RECONNECTION]++;
    worker->absent = false;
    release_tasks(worker);
    fc_scheduler_taken_back(&world.scheduler, &worker->seat, 0, 0);
    start_executor(worker);
}

/* A pool would not even read the answers that were on their way. Here they arrive, late. */
void coordinator_disconnect(struct worker *worker) {
    struct fc_list *answers = &worker->wires[FROM_EXECUTOR];
    node_kill_executor(worker, FARCALL_CANCELLED);
    for (int wire = 0; wire < FROM_EXECUTOR; wire++)
        discard(&worker->wires[wire]);
    for (struct fc_list *at = answers->next; at != answers;) {
        struct message *message = message_at(at);
        at = at->next;
        if (message->kind != DONE && message->kind != FAILED) {
            fc_list_remove(&message->link);
            free(message);
        }
    }
    worker->absent = true;
    worker->lease_ends = worker->tasks_released = INFINITY;
    post(worker, FROM_SUPERVISOR, (struct message){.kind = JOIN});
}

double coordinator_next_time(const struct worker *worker) {
    return fmin(worker->lease_ends, worker->tasks_released);
}

void coordinator_advance(struct worker *worker) {
    if (worker->lease_ends <= world.now) {
        trace(worker, "is absent");
        coordinator_disconnect(worker);
        fc_scheduler_pause_seat(&world.scheduler, &worker->seat);
        worker->tasks_released = world.now + (chance() < 0.5 ? 0 : 0.3 * chance());
    } else {
        trace(worker, "loses its tasks");
        release_tasks(worker);
    }
}

void coordinator_receive(struct worker *worker, const struct message *message) {
    if (message->kind == READY) {
        fc_scheduler_seat_ready(&world.scheduler, &worker->seat, chance() < 0.2 ? 64 : 1);
    } else if (message->kind == TAKEN_BACK) {
        fc_scheduler_taken_back(&world.scheduler, &worker->seat, message->task, message->other);
    } else if (message->kind == JOIN) {
        take_back_in(worker);
    } else if (message->kind == CLOSED) {
        worker->closed = true;
        fc_scheduler_pause_seat(&world.scheduler, &worker->seat);
    } else if (message->kind == DIED) {
        worker->died = true;
        worker->blamed = message->task;
        worker->cause = (farcall_status)message->other;
    } else {
        take_answer(worker, message);
    }
    if (worker->closed && worker->died && !worker->absent)
        replace_executor(worker);
}

void coordinator_add_worker(void) {
    struct worker *worker = &world.workers[world.worker_count];
    *worker = (struct worker){
        .speed = pow(30, chance()), .ends = INFINITY, .flushes = INFINITY, .doom = INFINITY};
    worker->lease_ends = worker->tasks_released = INFINITY;
    for (int wire = 0; wire < WIRES; wire++)
        fc_list_init(&worker->wires[wire]);
    fc_list_init(&worker->inbox);
    fc_list_init(&worker->held);
    fc_scheduler_add_seat(&world.scheduler, &worker->seat, world.worker_count++);
    worker->seat.joins = chance() < 0.5;
    start_executor(worker);
}

void coordinator_lose_worker(struct worker *worker) {
    farcall_error *cause = error_of(FARCALL_WORKERS_LOST);
    node_kill_executor(worker, FARCALL_CANCELLED);
    for (int wire = 0; wire < WIRES; wire++)
        discard(&worker->wires[wire]);
    worker->gone = true;
    fc_scheduler_remove_seat(&world.scheduler, &worker->seat, cause);
    farcall_error_free(cause);
}

void coordinator_cancel(struct job *job) {
    farcall_error *cause = error_of(FARCALL_CANCELLED);
    mishaps[CANCEL]++;
    job->cancelled = true;
    fc_scheduler_end_job(&world.scheduler, &job->scheduled, cause);
    farcall_error_free(cause);
}
