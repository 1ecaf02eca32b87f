/* One worker's life, as the coordinator sees it:
 *
 *     EXPECTED --join--> STARTING --ready--> WORKING --> STOPPING --> STARTING again
 *
 * and from any of them to GONE, or to ABSENT until its supervisor joins again (presence.h). An
 * executor's end shows twice: its connection closes, and its supervisor gives the cause. Only after
 * both is it certain which results arrived and which task to blame. */
#include "launcher/pool/pool.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_FAILED_RESTARTS = 3,
    STOPPING_SECONDS = 5, /* for the second sign of an executor's end */
    SLOW_START_SECONDS = 5
};

static void enter(struct fc_worker *worker, enum fc_worker_state state) {
    worker->state = state;
    worker->seconds_in_state = 0;
    fc_meter_state_changed(worker);
}

bool fc_workers_expect(farcall_pool *pool, unsigned count) {
    size_t total = pool->worker_count + count;
    struct fc_worker **workers = realloc(pool->workers, total * sizeof(struct fc_worker *));
    if (!workers)
        return false;
    for (pool->workers = workers; pool->worker_count < total; pool->worker_count++) {
        struct fc_worker *worker = workers[pool->worker_count] = calloc(1, sizeof *worker);
        if (!worker)
            return false;
        worker->pool = pool;
        fc_store_init(&worker->assets, FC_EXECUTOR_BUDGET);
        fc_scheduler_add_seat(&pool->scheduler, &worker->seat, pool->worker_count);
    }
    return true;
}

void fc_workers_free(farcall_pool *pool) {
    for (size_t i = 0; i < pool->worker_count; i++) {
        struct fc_worker *worker = pool->workers[i];
        farcall_value_free(worker->place);
        fc_store_release(&worker->assets);
        farcall_value_free(worker->device);
        farcall_error_free(worker->cause);
        fc_health_release(&worker->health);
        fc_roster_forget_shares(worker);
        free(worker->why_cpu);
        free(worker);
    }
    free(pool->workers);
}

/* This may run inside the scheduler, so a failure only cuts the connection, and is dealt with when
 * the loop reads its end. */
void fc_worker_send(struct fc_connection *connection, const struct fc_message *message) {
    uv_os_fd_t socket;
    if (connection && !fc_connection_send(connection, message, NULL) &&
        !uv_fileno((uv_handle_t *)&connection->socket, &socket))
        shutdown(socket, SHUT_RDWR);
}

static void close_executor(struct fc_worker *worker) {
    fc_connection_close(worker->executor);
    worker->executor = NULL;
}

void fc_worker_drop_executor(struct fc_worker *worker, enum fc_worker_state state) {
    close_executor(worker);
    enter(worker, state);
}

static void set_cause(struct fc_worker *worker, farcall_error *cause) {
    farcall_error_free(worker->cause);
    worker->cause = cause;
}

void fc_worker_retire(struct fc_worker *worker, farcall_status status, const char *cause) {
    farcall_pool *pool = worker->pool;
    farcall_error *error = NULL;
    bool had_reported = worker->has_reported;
    if (worker->state == FC_GONE)
        return;
    fc_worker_blame(worker, &error, status, cause);
    set_cause(worker, error);
    fc_worker_drop_executor(worker, FC_GONE);
    worker->has_reported = true;
    pool->reported += !had_reported;
    pool->gone++;
    fc_presence_dismiss(worker);
    if (!pool->failure)
        fc_startup_worker_gone(worker, had_reported);
}

static void start_executor(struct fc_worker *worker) {
    farcall_value *settings = fc_request_settings(&worker->pool->request, worker->why_cpu);
    fc_presence_put_terms(worker, settings);
    fc_put_count(settings, "examine", worker->health.fault != NULL);
    fc_worker_send(worker->supervisor,
                   &(struct fc_message){FC_START, {worker->seat.last_number}, settings});
    farcall_value_free(settings);
    set_cause(worker, NULL);
    enter(worker, FC_STARTING);
}

static bool may_fall_back(const struct fc_worker *worker) {
    const struct fc_request *request = &worker->pool->request;
    return (request->device == FC_GPU_IF_WORKING || request->options->is_checkup) &&
           !worker->why_cpu;
}

/* The worker cannot go on as it is: it moves to the CPU if that was left open, or else retires. */
static void give_up_device(struct fc_worker *worker, farcall_status status, const char *cause) {
    if (!may_fall_back(worker) || !(worker->why_cpu = strdup(cause))) {
        fc_worker_retire(worker, status, cause);
        return;
    }
    if (worker->has_reported || status != FARCALL_NO_GPU)
        fc_pool_notice(worker->pool, FARCALL_WARNING, "worker %zu on %s will use the CPU: %s",
                       worker->seat.id, fc_worker_host(worker), cause);
    start_executor(worker);
}

static void replace_executor(struct fc_worker *worker) {
    farcall_status status = farcall_error_status(worker->cause);
    const char *cause = farcall_error_message(worker->cause);
    bool device_failed = status == FARCALL_NO_GPU || status == FARCALL_GPU_BROKEN;
    bool task_failed = status == FARCALL_CRASHED || status == FARCALL_GPU_FAULT;
    farcall_error *blame = NULL;
    fc_worker_blame(worker, &blame, status, cause);
    if (task_failed)
        fc_pool_notice(worker->pool, FARCALL_WARNING, "%s; restarting it",
                       farcall_error_message(blame));
    if (status == FARCALL_GPU_FAULT)
        fc_health_suspect(worker, blame);
    else
        fc_scheduler_seat_stopped(&worker->pool->scheduler, &worker->seat,
                                  task_failed ? worker->blamed_task : 0, blame);
    farcall_error_free(blame);
    if (device_failed)
        give_up_device(worker, status, cause);
    else
        start_executor(worker);
}

/* A worker that has worked before is not lost to one mishap while its executor starts. */
static bool may_start_again(struct fc_worker *worker, farcall_status status) {
    return worker->has_reported && !worker->cause &&
           (status == FARCALL_CRASHED || status == FARCALL_UNREACHABLE) &&
           ++worker->failed_restarts < MOST_FAILED_RESTARTS;
}

static void note_death(struct fc_worker *worker, const struct fc_message *message) {
    farcall_status status = (farcall_status)message->fields[1];
    farcall_error *cause = NULL;
    if (worker->state == FC_STARTING && may_start_again(worker, status)) {
        start_executor(worker);
        return;
    }
    fc_error_set(&cause, status, "%s%s", status == FARCALL_CRASHED ? "its executor died: " : "",
                 fc_text_of(message->body));
    if (worker->state == FC_STARTING) {
        const farcall_error *real =
            worker->cause ? worker->cause : cause; /* we may have ended it */
        status = farcall_error_status(real);
        give_up_device(worker, status < FARCALL_BAD_INPUT ? FARCALL_LAUNCH_FAILED : status,
                       farcall_error_message(real));
        farcall_error_free(cause);
        return;
    }
    set_cause(worker, cause);
    worker->blamed_task = message->fields[0];
    if (worker->executor)
        enter(worker, FC_STOPPING);
    else
        replace_executor(worker);
}

static void note_executor_closed(struct fc_worker *worker) {
    close_executor(worker);
    if (worker->cause) {
        replace_executor(worker);
        return;
    }
    enter(worker, FC_STOPPING);
    fc_scheduler_pause_seat(&worker->pool->scheduler, &worker->seat);
    /* It has most likely died. If only its connection has, it must. */
    fc_worker_send(worker->supervisor, &(struct fc_message){FC_ABORT, {0, 1000}, NULL});
}

/* A NUL ends a line as a newline does. */
static void pass_on_prints(struct fc_worker *worker, const struct fc_message *message) {
    const char *text = fc_text_of(message->body);
    const char *end = text + (farcall_value_as_string(message->body) ? message->body->size : 0);
    if (message->fields[0])
        fc_worker_send(worker->supervisor,
                       &(struct fc_message){FC_MARK_SEEN, {message->fields[0]}, NULL});
    worker->pool->speaker = worker;
    while (text < end) {
        size_t length = strcspn(text, "\n");
        fc_pool_notice(worker->pool, FARCALL_PRINTED, "[%zu] %.*s", worker->seat.id, (int)length,
                       text);
        text += length + 1;
    }
    worker->pool->speaker = NULL;
}

static bool hear_supervisor(struct fc_worker *worker, const struct fc_message *message) {
    if (worker->state == FC_GONE && message->type != FC_LEAVING)
        return true;
    switch (message->type) {
    case FC_LEAVING:
        fc_presence_left(worker, "it was ended by a signal");
        return true;
    case FC_HEARTBEAT:
        fc_worker_send(worker->supervisor, message);
        return true;
    case FC_TAKEN_BACK:
        fc_scheduler_taken_back(&worker->pool->scheduler, &worker->seat, message->fields[0],
                                message->fields[1]);
        return true;
    case FC_DIED:
        note_death(worker, message);
        return true;
    case FC_PRINTED:
        pass_on_prints(worker, message);
        return true;
    default:
        return false;
    }
}

static void take_executor(struct fc_worker *worker, const struct fc_message *ready) {
    bool is_first = !worker->has_reported;
    farcall_value_free(worker->device);
    worker->device = fc_value_share(ready->body);
    fc_roster_forget_shares(worker);
    fc_store_release(&worker->assets);
    worker->has_reported = true;
    worker->pool->reported += is_first;
    worker->failed_restarts = 0;
    enter(worker, FC_WORKING);
    worker->seat.joins = ready->fields[2];
    fc_scheduler_seat_ready(&worker->pool->scheduler, &worker->seat, ready->fields[1]);
    fc_health_executor_ready(worker);
    if (is_first)
        fc_startup_worker_ready(worker);
}

/* A connection's first message says whose it is. */
static bool adopt(struct fc_connection *connection, const struct fc_message *message) {
    farcall_pool *pool = FC_CONTAINER_OF(connection->net, farcall_pool, net);
    if (message->fields[0] >= pool->worker_count)
        return false;
    struct fc_worker *worker = pool->workers[message->fields[0]];
    if (message->type == FC_JOIN && fc_presence_join(worker, connection, message)) {
        farcall_value_free(worker->place);
        worker->place = fc_value_share(message->body);
        fc_startup_worker_joined(worker);
        start_executor(worker);
    } else if (message->type == FC_READY && worker->state == FC_STARTING && !worker->cause) {
        connection->owner = worker;
        worker->executor = connection;
        take_executor(worker, message);
    }
    return connection->owner != NULL;
}

static bool on_message(struct fc_connection *connection, const struct fc_message *message) {
    struct fc_worker *worker = connection->owner;
    if (!worker)
        return message->type == FC_COMPILE ? fc_orders_take(connection, message)
                                           : adopt(connection, message);
    if (connection == worker->supervisor) {
        worker->silent_seconds = 0;
        return hear_supervisor(worker, message);
    }
    if (message->type != FC_DONE && message->type != FC_FAILED)
        return false;
    fc_runs_take_answer(worker, message);
    return true;
}

static void on_lost(struct fc_connection *connection, const char *why) {
    struct fc_worker *worker = connection->owner;
    if (worker && connection == worker->supervisor)
        fc_presence_lost(worker, why);
    else if (worker)
        note_executor_closed(worker);
    else
        fc_orders_forget(connection);
}

const struct fc_net_handlers fc_worker_handlers = {on_message, on_lost};

static void watch_start(struct fc_worker *worker) {
    farcall_pool *pool = worker->pool;
    double seconds = worker->seconds_in_state;
    bool wants_gpu = pool->request.device != FC_USE_CPU && !worker->why_cpu;
    double limit = pool->start_timeout / (may_fall_back(worker) ? 4 : 1);
    if (wants_gpu && seconds >= SLOW_START_SECONDS &&
        seconds - pool->tick_seconds < SLOW_START_SECONDS)
        fc_pool_notice(pool, FARCALL_NOTE,
                       "worker %zu on %s is waiting for the CUDA driver to start", worker->seat.id,
                       fc_worker_host(worker));
    if (seconds < limit)
        return;
    if (!worker->cause)
        fc_error_set(&worker->cause, wants_gpu ? FARCALL_NO_GPU : FARCALL_LAUNCH_FAILED,
                     "%s within %g s. Try %sa longer --start-timeout",
                     wants_gpu ? "the CUDA driver did not start (cuInit hangs)"
                               : "it did not start",
                     limit, wants_gpu ? "another node, --device cpu, or " : "");
    if (may_fall_back(worker) && seconds < limit + STOPPING_SECONDS)
        fc_worker_send(worker->supervisor, &(struct fc_message){FC_ABORT, {0, 0}, NULL});
    else
        fc_worker_retire(worker, farcall_error_status(worker->cause),
                         farcall_error_message(worker->cause));
}

static void watch(struct fc_worker *worker) {
    if (worker->state != FC_GONE)
        fc_health_tick(worker);
    worker->seconds_in_state += worker->pool->tick_seconds;
    fc_presence_tick(worker);
    if (worker->state == FC_STARTING)
        watch_start(worker);
    else if (worker->state == FC_STOPPING && worker->executor &&
             worker->seconds_in_state > STOPPING_SECONDS)
        note_executor_closed(worker);
    else if (worker->state == FC_STOPPING && worker->seconds_in_state > worker->pool->start_timeout)
        fc_worker_retire(worker, FARCALL_WORKERS_LOST, "its executor is stuck and cannot be ended");
}

void fc_workers_tick(farcall_pool *pool) {
    for (size_t i = 0; i < pool->worker_count; i++)
        if (pool->workers[i]->state != FC_EXPECTED && !pool->failure)
            watch(pool->workers[i]);
}
