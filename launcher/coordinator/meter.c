#include "launcher/coordinator/server.h"

#include "launcher/core/inventory.h"
#include "proto/support/clock.h"

#include <math.h>
#include <string.h>

#define WINDOW_SECONDS 1.0
#define SAME_SENDING_SECONDS 100e-6

/* A worker whose last tasks were taken back gives no answer that would end its busy time, which
 * then counts only until its last answer. */
void fc_meter_task_sent(struct fc_worker *worker) {
    struct fc_meter *meter = &fc_peer_of(worker)->meter;
    if (meter->is_busy && worker->task_count > 1)
        return;
    meter->is_busy = true;
    meter->busy_from = meter->counted_until = fc_now();
}

static void count_until(struct fc_meter *meter, double now) {
    meter->busy_seconds += meter->is_busy ? now - meter->counted_until : 0;
    meter->counted_until = now;
}

static struct fc_client *tracing_client(const struct fc_task *task) {
    struct fc_client *client = task->job ? fc_client_of(task->job) : NULL;
    return client && client->traces && client->connection ? client : NULL;
}

static struct fc_backend *backend_of(const struct fc_worker *worker) {
    return &fc_peer_of(worker)->coordinator->backend;
}

static bool is_traced(const struct fc_worker *worker, const struct fc_task *task) {
    return backend_of(worker)->trace.file || tracing_client(task);
}

/* The task ran for `seconds`, or for all of its time if that is 0, and was over by `now`. A worker
 * sends the answers of short tasks together, so those are laid out from its last sending on. When
 * that was heard late they reach past `now` by as much, rather than lose their lengths. */
static void trace_task(struct fc_worker *worker, const struct fc_task *task,
                       enum fc_trace_outcome outcome, double seconds, double now) {
    struct fc_meter *meter = &fc_peer_of(worker)->meter;
    if (now - meter->heard > SAME_SENDING_SECONDS)
        meter->heard_before = meter->heard;
    meter->heard = now;
    double latest = seconds > 0 ? now - seconds : 0;
    bool has_company = task->is_short && worker->task_count > 1;
    struct fc_trace_event event = {.worker = worker->id,
                                   .slot = worker->parent ? worker->slot_number + 1 : 0,
                                   .outcome = task->job ? outcome : FC_TRACE_CANCELLED,
                                   .title = "cancelled",
                                   .on_gpu = worker->facts.gpu_uuid != NULL};
    event.start = fmax(fmax(meter->busy_from, meter->traced_until),
                       has_company ? fmin(latest, meter->heard_before) : latest);
    meter->traced_until = event.end = seconds > 0 ? event.start + seconds : fmax(event.start, now);
    snprintf(event.host, sizeof event.host, "%.63s", fc_worker_host(worker));
    if (task->job) {
        const struct fc_submission *submission = fc_submission_of(task->job);
        snprintf(event.title, sizeof event.title, "%s",
                 fc_task_is_collection(task) ? "sending results" : submission->title);
        event.job = task->job->number;
        event.first_sample = submission->first_unit + task->first;
        event.samples = task->is_split ? task->count : 0;
    }
    fc_trace_add(&backend_of(worker)->trace, &event);
    if (tracing_client(task))
        fc_client_trace(tracing_client(task), event);
}

void fc_meter_task_ended(struct fc_worker *worker, const struct fc_task *task, bool succeeded,
                         double seconds) {
    struct fc_meter *meter = &fc_peer_of(worker)->meter;
    double now = backend_of(worker)->net.read_at;
    if (is_traced(worker, task))
        trace_task(worker, task, succeeded ? FC_TRACE_OK : FC_TRACE_FAILED, seconds, now);
    count_until(meter, now);
    meter->is_busy = worker->state == FC_WORKING && worker->task_count > 1;
    meter->tasks += succeeded && !fc_task_is_collection(task);
    if (worker->parent)
        fc_peer_of(worker->parent)->meter.tasks += succeeded;
    meter->window_tasks++;
    if (now - meter->window_start >= WINDOW_SECONDS) {
        meter->task_rate = fc_meter_task_rate(meter, now);
        meter->window_start = now;
        meter->window_tasks = 0;
    }
}

void fc_meter_state_changed(struct fc_worker *worker) {
    struct fc_meter *meter = &fc_peer_of(worker)->meter;
    double now = fc_now();
    bool is_closing = fc_peer_of(worker)->coordinator->core.scheduler.is_closing;
    if (meter->is_busy && worker->task_count && is_traced(worker, fc_first_task(worker)))
        trace_task(worker, fc_first_task(worker), is_closing ? FC_TRACE_CANCELLED : FC_TRACE_LOST,
                   0, now);
    if (worker->task_count)
        count_until(meter, now);
    meter->is_busy = false;
    if (worker->state == FC_GONE)
        meter->left = now;
    else if (meter->joined == 0)
        meter->joined = meter->window_start = now;
}

/* Ranks come and go on a worker's share without its knowing, so that is sampled. Of a worker that
 * has a GPU, only the GPU counts. */
void fc_meter_tick(struct fc_worker *worker, double seconds) {
    if (!worker->is_lent || worker->state != FC_WORKING)
        return;
    struct fc_resources unused = worker->share;
    fc_resources_subtract(&unused, &worker->inventory->granted);
    bool is_used = worker->share.gpu_parts ? unused.gpu_parts < worker->share.gpu_parts
                                           : unused.core_count < worker->share.core_count;
    if (is_used)
        fc_peer_of(worker)->meter.busy_seconds += seconds;
}

double fc_meter_busy_seconds(const struct fc_worker *worker, double now) {
    const struct fc_meter *meter = &fc_peer_of(worker)->meter;
    bool is_busy = meter->is_busy && worker->task_count;
    return meter->busy_seconds + (is_busy ? now - meter->counted_until : 0);
}

double fc_meter_task_rate(const struct fc_meter *meter, double now) {
    double seconds = now - meter->window_start;
    bool is_due = seconds >= WINDOW_SECONDS && meter->window_tasks;
    return is_due ? (double)meter->window_tasks / seconds : meter->task_rate;
}
