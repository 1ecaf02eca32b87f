#include "launcher/attach/attach.h"

#include "proto/support/clock.h"

#include <math.h>
#include <string.h>

#define WINDOW_SECONDS 1.0
#define SAME_SENDING_SECONDS 100e-6

/* A worker whose last tasks were taken back gives no answer to end its spell, so the spell then
 * ends at its last answer. */
void fc_meter_task_sent(struct fc_worker *worker) {
    struct fc_meter *meter = &worker->meter;
    if (meter->is_busy && worker->seat.task_count > 1)
        return;
    meter->is_busy = true;
    meter->busy_from = meter->counted_until = fc_now();
}

static void count_until(struct fc_meter *meter, double now) {
    meter->busy_seconds += meter->is_busy ? now - meter->counted_until : 0;
    meter->counted_until = now;
}

static struct fc_client *tracing_client(const struct fc_task *task) {
    struct fc_client *client =
        task->job ? FC_CONTAINER_OF(task->job, farcall_future, scheduled)->client : NULL;
    return client && client->traces && client->connection ? client : NULL;
}

static bool is_traced(const struct fc_worker *worker, const struct fc_task *task) {
    return worker->pool->trace.file || tracing_client(task);
}

/* The task ran for `seconds`, or for all of its time if that is 0, and was over by `now`. A worker
 * sends the answers of short tasks together, so those are laid out from its last sending on. When
 * that was heard late they reach past `now` by as much, rather than lose their lengths. */
static void trace(struct fc_worker *worker, const struct fc_task *task,
                  enum fc_stint_outcome outcome, double seconds, double now) {
    struct fc_meter *meter = &worker->meter;
    if (now - meter->heard > SAME_SENDING_SECONDS)
        meter->heard_before = meter->heard;
    meter->heard = now;
    double latest = seconds > 0 ? now - seconds : 0;
    bool has_company = task->is_short && worker->seat.task_count > 1;
    struct fc_stint stint = {.worker = worker->seat.id,
                             .outcome = task->job ? outcome : FC_STINT_CANCELLED,
                             .title = "cancelled",
                             .on_gpu = fc_worker_has_gpu(worker)};
    stint.start = fmax(fmax(meter->busy_from, meter->traced_until),
                       has_company ? fmin(latest, meter->heard_before) : latest);
    meter->traced_until = stint.end = seconds > 0 ? stint.start + seconds : fmax(stint.start, now);
    snprintf(stint.host, sizeof stint.host, "%.63s", fc_worker_host(worker));
    if (task->job) {
        const farcall_future *future = FC_CONTAINER_OF(task->job, farcall_future, scheduled);
        snprintf(stint.title, sizeof stint.title, "%s", future->job->title);
        stint.job = future->number;
        stint.first_sample = future->job->first_unit + task->first;
        stint.samples = task->is_split ? task->count : 0;
    }
    fc_trace_add(worker->pool, &stint);
    if (tracing_client(task))
        fc_client_trace(tracing_client(task), stint);
}

void fc_meter_task_ended(struct fc_worker *worker, const struct fc_task *task, bool succeeded,
                         double seconds) {
    struct fc_meter *meter = &worker->meter;
    double now = worker->pool->net.read_at;
    if (is_traced(worker, task))
        trace(worker, task, succeeded ? FC_STINT_OK : FC_STINT_FAILED, seconds, now);
    count_until(meter, now);
    meter->is_busy = worker->state == FC_WORKING && worker->seat.task_count > 1;
    meter->tasks += succeeded;
    meter->window_tasks++;
    if (now - meter->window_start >= WINDOW_SECONDS) {
        meter->task_rate = fc_meter_task_rate(meter, now);
        meter->window_start = now;
        meter->window_tasks = 0;
    }
}

void fc_meter_state_changed(struct fc_worker *worker) {
    struct fc_meter *meter = &worker->meter;
    double now = fc_now();
    if (meter->is_busy && worker->seat.task_count && is_traced(worker, fc_running_task(worker)))
        trace(worker, fc_running_task(worker), FC_STINT_LOST, 0, now);
    if (worker->seat.task_count)
        count_until(meter, now);
    meter->is_busy = false;
    if (worker->state == FC_GONE)
        meter->left = now;
    else if (meter->joined == 0)
        meter->joined = meter->window_start = now;
}

const struct fc_task *fc_running_task(const struct fc_worker *worker) {
    return worker->seat.task_count ? FC_CONTAINER_OF(worker->seat.tasks.next, struct fc_task, link)
                                   : NULL;
}

double fc_meter_busy_seconds(const struct fc_worker *worker, double now) {
    const struct fc_meter *meter = &worker->meter;
    bool is_busy = meter->is_busy && worker->seat.task_count;
    return meter->busy_seconds + (is_busy ? now - meter->counted_until : 0);
}

double fc_meter_task_rate(const struct fc_meter *meter, double now) {
    double seconds = now - meter->window_start;
    bool is_due = seconds >= WINDOW_SECONDS && meter->window_tasks;
    return is_due ? (double)meter->window_tasks / seconds : meter->task_rate;
}
