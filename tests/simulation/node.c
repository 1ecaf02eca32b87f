/* A supervisor and its executor, as the coordinator can observe them. */
#include "tests/simulation/world.h"

#include <math.h>
#include <stdlib.h>

#define LONGEST_HOLD 0.004

static void keep(struct fc_list *list, struct message message) {
    struct message *kept = malloc(sizeof *kept);
    if (!kept)
        abort();
    *kept = message;
    kept->link = (struct fc_list){0};
    fc_list_push_back(list, &kept->link);
}

static void flush(struct worker *worker) {
    for (struct fc_list *link; (link = fc_list_pop_front(&worker->held));) {
        post(worker, FROM_EXECUTOR, *message_at(link));
        if ((message_at(link)->is_repeat = chance() < 0.02))
            post(worker, FROM_EXECUTOR, *message_at(link));
        free(message_at(link));
    }
    worker->flushes = INFINITY;
}

static void start_next_task(struct worker *worker) {
    for (struct fc_list *link; !worker->running && (link = fc_list_pop_front(&worker->inbox));) {
        struct message *task = message_at(link);
        if (!task->is_short)
            flush(worker);
        if (task->task <= worker->claimed) {
            free(task);
            continue;
        }
        double luck = chance() < 0.02 && task->count == 1 ? 300 : 0.5 + chance();
        worker->claimed = task->task;
        worker->running = task;
        expect(!task->job->copies_running++ || task->job->scheduled.plan.first_chunk,
               "a task never runs twice at once");
        if (task->may_stop && chance() < 0.5) {
            task->undone = (uint64_t)(chance() * (double)(task->count - 1));
            task->count -= task->undone;
        }
        task->seconds = 1e-6 + luck * (double)task->count * task->job->unit_seconds / worker->speed;
        worker->ends = task->job->nature == HANGS ? INFINITY : world.now + task->seconds;
    }
    if (!worker->running)
        flush(worker);
}

static void end_task(struct worker *worker) {
    if (worker->running)
        worker->running->job->copies_running--;
    free(worker->running);
    worker->running = NULL;
}

void node_kill_executor(struct worker *worker, farcall_status cause) {
    if (!worker->alive)
        return;
    uint64_t running = worker->running ? worker->running->task : 0;
    end_task(worker);
    worker->alive = false;
    worker->ends = worker->flushes = worker->doom = INFINITY;
    discard(&worker->inbox);
    discard(&worker->held);
    post(worker, FROM_EXECUTOR, (struct message){.kind = CLOSED});
    post(worker, FROM_SUPERVISOR, (struct message){.kind = DIED, .task = running, .other = cause});
}

static void finish_task(struct worker *worker) {
    struct message answer = *worker->running;
    if (answer.job->nature == CRASHES) {
        node_kill_executor(worker, FARCALL_CRASHED);
        return;
    }
    answer.kind = answer.job->nature == FAILS ? FAILED : DONE;
    answer.other = result_up_to(answer.first + answer.count) - result_up_to(answer.first);
    keep(&worker->held, answer);
    end_task(worker);
    worker->ends = INFINITY;
    worker->flushes = fmin(worker->flushes, world.now + LONGEST_HOLD);
    start_next_task(worker);
}

void node_receive(struct worker *worker, const struct message *message) {
    if (message->kind == START) {
        expect(!worker->alive, "a supervisor has one executor at a time");
        worker->alive = true;
        worker->claimed = message->task;
        post(worker, FROM_EXECUTOR, (struct message){.kind = READY});
    } else if (message->kind == TAKE_BACK) {
        post(worker, FROM_SUPERVISOR,
             (struct message){.kind = TAKEN_BACK, .task = worker->claimed, .other = message->task});
        worker->claimed = message->task > worker->claimed ? message->task : worker->claimed;
    } else if (message->kind == ABORT && worker->alive) {
        worker->doomed = message->task;
        worker->doom = world.now + message->seconds;
    } else if (message->kind == TASK && worker->alive) {
        keep(&worker->inbox, *message);
        start_next_task(worker);
    }
}

double node_next_time(const struct worker *worker) {
    return fmin(worker->ends, fmin(worker->flushes, worker->doom));
}

void node_advance(struct worker *worker) {
    if (worker->ends <= world.now) {
        finish_task(worker);
    } else if (worker->flushes <= world.now) {
        flush(worker);
    } else if (worker->doom <= world.now) {
        worker->doom = INFINITY;
        if (worker->running && worker->running->task == worker->doomed)
            node_kill_executor(worker, FARCALL_CANCELLED);
    }
}
