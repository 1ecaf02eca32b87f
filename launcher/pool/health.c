#include "launcher/pool/pool.h"

enum {
    FAULTS_BEFORE_SITTING_OUT = 2
};

static farcall_future *future_of(const struct fc_task *task) {
    return task && task->job ? FC_CONTAINER_OF(task->job, farcall_future, scheduled) : NULL;
}

static bool is_awaited(const struct fc_health *health, const struct fc_task *task) {
    return health->awaited && health->awaited == future_of(task) &&
           health->awaited_unit == task->first;
}

static void stop_waiting(struct fc_health *health) {
    if (health->awaited)
        fc_future_release(health->awaited);
    health->awaited = NULL;
}

void fc_health_release(struct fc_health *health) {
    stop_waiting(health);
    farcall_error_free(health->fault);
    health->fault = NULL;
}

static void reinstate(struct fc_worker *worker) {
    stop_waiting(&worker->health);
    worker->health.faults_in_a_row = 0;
    if (worker->state == FC_WORKING)
        fc_scheduler_seat_ready(&worker->pool->scheduler, &worker->seat, worker->seat.width);
}

static bool has_stand_in(const struct fc_worker *worker) {
    for (size_t i = 0; i < worker->pool->worker_count; i++) {
        const struct fc_worker *other = worker->pool->workers[i];
        if (other != worker && other->seat.ready && fc_worker_has_gpu(other))
            return true;
    }
    return false;
}

void fc_health_suspect(struct fc_worker *worker, const farcall_error *fault) {
    struct fc_health *health = &worker->health;
    fc_health_release(health);
    fc_error_copy(&health->fault, fault);
    health->faulted_task = worker->blamed_task;
    health->faults_in_a_row++;
    fc_scheduler_pause_seat(&worker->pool->scheduler, &worker->seat);
}

void fc_health_executor_ready(struct fc_worker *worker) {
    struct fc_health *health = &worker->health;
    struct fc_scheduler *scheduler = &worker->pool->scheduler;
    if (!health->fault)
        return;
    bool passed = fc_worker_has_gpu(worker); /* else it has fallen back to the CPU */
    const struct fc_task *task = fc_scheduler_find_task(&worker->seat, health->faulted_task);
    if (passed && health->faults_in_a_row >= FAULTS_BEFORE_SITTING_OUT && future_of(task) &&
        !task->job->only && has_stand_in(worker)) {
        health->awaited = future_of(task);
        health->awaited_unit = task->first;
        atomic_fetch_add_explicit(&health->awaited->references, 1, memory_order_relaxed);
    }
    fc_scheduler_seat_stopped(scheduler, &worker->seat, passed ? health->faulted_task : 0,
                              health->fault);
    farcall_error_free(health->fault);
    health->fault = NULL;
    if (!health->awaited)
        fc_scheduler_seat_ready(scheduler, &worker->seat, worker->seat.width);
}

void fc_health_task_succeeded(struct fc_worker *worker, const struct fc_task *task) {
    farcall_pool *pool = worker->pool;
    worker->health.faults_in_a_row = 0;
    if (!task->crashes || !fc_worker_has_gpu(worker))
        return;
    for (size_t i = 0; i < pool->worker_count; i++) {
        struct fc_worker *suspect = pool->workers[i];
        char cause[256];
        if (!is_awaited(&suspect->health, task))
            continue;
        stop_waiting(&suspect->health);
        snprintf(
            cause, sizeof cause,
            "its GPU (%s) is taken out: it faulted %u times in a row, last on a task that then "
            "ran well on worker %zu. Tell the node's administrator",
            fc_get_text(farcall_value_get(suspect->device, "gpu"), "uuid"),
            suspect->health.faults_in_a_row, worker->seat.id);
        fc_worker_retire(suspect, FARCALL_GPU_BROKEN, cause);
    }
}

/* A job that ends without that success has cleared the GPU, or will never say. */
void fc_health_tick(struct fc_worker *worker) {
    const farcall_future *awaited = worker->health.awaited;
    if (awaited && (awaited->stage != FC_SCHEDULED || !has_stand_in(worker)))
        reinstate(worker);
}
