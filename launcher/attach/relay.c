/* A client's jobs on its server: each is an ordinary future, of a kind that passes results on. */
#include "launcher/attach/attach.h"

#include "proto/call.h"
#include "proto/support/array.h"
#include "proto/support/clock.h"

#include <stdlib.h>
#include <string.h>

#define MOST_UNITS (UINT64_C(1) << 62)
#define MOST_RETRIES 1000

static bool pass_on(struct fc_run *run, const struct fc_task *task, const farcall_value *result,
                    farcall_error **error) {
    const farcall_future *future = FC_CONTAINER_OF(run, farcall_future, run);
    double started = future->scheduled.started;
    uint64_t nanoseconds = started < 0 ? 0 : (uint64_t)(1e9 * (fc_now() - started));
    if (!run->job->kind->finish && !run->output)
        run->output = farcall_value_nil();
    return fc_connection_send(
        future->client->connection,
        &(struct fc_message){FC_PIECE,
                             {future->slot, task->first, task->count, nanoseconds},
                             (farcall_value *)result},
        error);
}

static farcall_value *leave_result_to_client(struct fc_run *run, farcall_error **error) {
    (void)run, (void)error;
    return farcall_value_map();
}

/* The job carries its own kind. */
struct relayed {
    struct fc_job_kind kind;
    size_t range_count;
    struct fc_range done[];
};

static const struct fc_order *order_of(const farcall_value *plan) {
    return farcall_value_data(plan);
}

static size_t count_ranges(const farcall_value *plan) {
    return (plan->size - sizeof(struct fc_order)) / sizeof(struct fc_range);
}

static bool leaves_work(const farcall_value *plan) {
    const struct fc_order *order = order_of(plan);
    const struct fc_range *done = (const void *)(order + 1);
    uint64_t units = 0;
    for (size_t i = 0; i < count_ranges(plan); units += done[i].end - done[i].first, i++)
        if (!order->first_chunk || done[i].first >= done[i].end || done[i].end > order->units ||
            (i && done[i].first <= done[i - 1].end))
            return false;
    return units < order->units;
}

static bool makes_sense(const farcall_value *plan) {
    if (farcall_value_type(plan) != FARCALL_BYTES || plan->size < sizeof(struct fc_order))
        return false;
    const struct fc_order *order = order_of(plan);
    return order->units <= MOST_UNITS && leaves_work(plan) && order->worker >= FC_ANY_WORKER &&
           order->task <= FC_TASK_BENCH && order->control <= FC_SCALE &&
           order->crash_retries <= MOST_RETRIES && order->failure_retries <= MOST_RETRIES &&
           order->task_seconds >= 0 && order->timeout >= 0 && order->earlier_seconds >= 0;
}

static struct fc_plan plan_of(const struct fc_order *order) {
    return (struct fc_plan){.units = order->units,
                            .first_chunk = order->first_chunk,
                            .fixed_chunk = order->fixed_chunk,
                            .largest_chunk = order->largest_chunk,
                            .duration_key = order->duration_key,
                            .launch_key = order->launch_key,
                            .launch_size = order->launch_size,
                            .task_seconds = order->task_seconds,
                            .timeout = order->timeout,
                            .crash_retries = order->crash_retries,
                            .failure_retries = order->failure_retries,
                            .may_grow = order->flags & FC_ORDER_MAY_GROW};
}

static struct fc_job_kind kind_of(const struct fc_order *order) {
    return (struct fc_job_kind){.task = (enum fc_task_kind)order->task,
                                .is_status = order->flags & FC_ORDER_IS_STATUS,
                                .control = (enum fc_control)order->control,
                                .absorb = order->flags & FC_ORDER_ABSORBS || order->first_chunk ||
                                                  order->flags & FC_ORDER_MAY_GROW
                                              ? pass_on
                                              : NULL,
                                .finish = order->flags & FC_ORDER_FINISHES ? leave_result_to_client
                                                                           : NULL};
}

/* A command's spec names its directory, and a call's is given that here. */
static farcall_value *spec_for(const struct fc_client *client, const farcall_value *given) {
    if (!given || order_of(client->order)->task != FC_TASK_CALL)
        return given ? fc_value_share(given) : farcall_value_nil();
    const farcall_value *target = farcall_value_at(given, 0),
                        *arguments = farcall_value_at(given, 1);
    farcall_value *spec = farcall_value_list();
    farcall_value_append(spec, fc_value_share(target ? target : given));
    farcall_value_append(spec, arguments ? fc_value_share(arguments) : farcall_value_nil());
    farcall_value_append(spec, farcall_value_uint(client->number));
    farcall_value_append(spec, fc_value_share(farcall_value_get(client->about, "directory")));
    return spec;
}

/* Takes over the spec. */
static farcall_job *make_job(const farcall_value *plan, farcall_value *spec,
                             const farcall_value *asset) {
    const struct fc_order *order = order_of(plan);
    size_t range_bytes = count_ranges(plan) * sizeof(struct fc_range);
    char title[sizeof order->title];
    farcall_job *job =
        fc_job_new(NULL, NULL, spec, NULL, sizeof(struct relayed) + range_bytes, NULL);
    if (!job)
        return NULL;
    struct relayed *relayed = (struct relayed *)job->detail;
    *relayed = (struct relayed){kind_of(order), count_ranges(plan)};
    memcpy(relayed->done, order + 1, range_bytes);
    job->kind = &relayed->kind;
    job->plan = plan_of(order);
    job->first_unit = order->first_unit;
    job->asset = fc_value_share(asset);
    memcpy(title, order->title, sizeof title);
    title[sizeof title - 1] = '\0';
    fc_job_entitle(job, title);
    return job;
}

bool fc_relay_schedule(farcall_future *future, farcall_error **error) {
    struct relayed *relayed = (struct relayed *)future->job->detail;
    struct fc_ranges done = {.items = relayed->done, .count = relayed->range_count};
    for (size_t i = 0; i < done.count; i++)
        done.units += done.items[i].end - done.items[i].first;
    pthread_mutex_lock(&future->pool->lock);
    future->units_done = done.units;
    pthread_mutex_unlock(&future->pool->lock);
    return fc_scheduler_resume_job(&future->pool->scheduler, &future->scheduled, &done) ||
           fc_fail(error, FARCALL_NO_MEMORY, "the coordinator is out of memory");
}

/* Clients take new slots in order, and a try that has failed may keep its own for a moment. */
static bool find_slot(struct fc_client *client, uint64_t slot) {
    if (slot != client->slots)
        return slot < client->slots && !client->futures[slot];
    if (slot >= (uint64_t)2 * FC_MOST_SLOTS)
        return false;
    farcall_future **futures = fc_enlarge(client->futures, &client->slots, 2 * client->slots + 4,
                                          sizeof(farcall_future *));
    if (!futures)
        return false;
    client->futures = futures;
    return true;
}

/* A job that has to wait for its first worker is told what the pool is waiting for. */
static void explain_wait(struct fc_client *client) {
    const farcall_pool *pool = client->pool;
    if (pool->open_for_work &&
        (pool->scheduler.ready_seats || pool->reported == pool->worker_count))
        return;
    fc_client_notice(client, FARCALL_NOTE,
                     *pool->startup.last_report ? pool->startup.last_report
                                                : "waiting for the pool's workers to start");
}

static bool take_job(struct fc_client *client, const struct fc_message *message) {
    uint64_t slot = message->fields[0], asset = message->fields[1];
    farcall_pool *pool = client->pool;
    if (!client->order || asset > FC_ASSET_SLOTS || !find_slot(client, slot))
        return false;
    const struct fc_order *order = order_of(client->order);
    farcall_job *job = make_job(client->order, spec_for(client, message->body),
                                asset ? client->assets[asset - 1] : NULL);
    farcall_future *future = job ? fc_future_new(pool, job, order->worker) : NULL;
    farcall_job_free(job);
    if (!future)
        return false;
    if (!client->submitted && !(order->flags & FC_ORDER_IS_STATUS) && order->control != FC_SCALE)
        explain_wait(client);
    future->abandoned = true;
    future->client = client;
    future->slot = slot;
    future->earlier_seconds = order->earlier_seconds;
    future->scheduled.party = &client->party;
    client->futures[slot] = future;
    client->submitted += order->task != 0;
    pthread_mutex_lock(&pool->lock);
    pool->unfinished++;
    pthread_mutex_unlock(&pool->lock);
    fc_list_push_back(&pool->moving, &future->link);
    return true;
}

static void extend(farcall_future *future, uint64_t units) {
    struct fc_job *job = &future->scheduled;
    if (future->stage != FC_SCHEDULED || job->done != job->plan.units)
        return;
    if (units > job->plan.units)
        fc_scheduler_extend_job(&future->pool->scheduler, job, units);
    else
        fc_scheduler_end_job(&future->pool->scheduler, job, NULL);
}

static bool keep(farcall_value **place, const farcall_value *value) {
    farcall_value_free(*place);
    *place = fc_value_share(value);
    return true;
}

static bool is_asset(const farcall_value *value) {
    return farcall_value_type(value) == FARCALL_LIST &&
           farcall_value_type(farcall_value_at(value, FC_ASSET_HASH)) == FARCALL_BYTES;
}

/* A job may have settled while word about it was on its way. */
bool fc_relay_hear(struct fc_client *client, const struct fc_message *message) {
    uint64_t slot = message->fields[0];
    farcall_future *future = slot < client->slots ? client->futures[slot] : NULL;
    switch (message->type) {
    case FC_KEEP:
        return slot < FC_ASSET_SLOTS && is_asset(message->body) &&
               keep(&client->assets[slot], message->body);
    case FC_PLAN:
        return makes_sense(message->body) && keep(&client->order, message->body);
    case FC_SUBMIT:
        return take_job(client, message);
    case FC_EXTEND:
        if (future && message->fields[1] <= MOST_UNITS)
            extend(future, message->fields[1]);
        return message->fields[1] <= MOST_UNITS;
    case FC_CANCEL:
        if (future)
            fc_run_cancel(future);
        return true;
    default:
        return false;
    }
}

void fc_relay_settled(farcall_future *future) {
    struct fc_client *client = future->client;
    farcall_value *body = future->error ? farcall_value_string(farcall_error_message(future->error))
                                        : fc_value_share(future->run.output);
    fc_worker_send(client->connection,
                   &(struct fc_message){
                       FC_OUTCOME, {future->slot, farcall_error_status(future->error)}, body});
    farcall_value_free(body);
    client->futures[future->slot] = NULL;
    client->settled += future->job->kind->task != 0;
    future->client = NULL;
}

void fc_relay_end_all(struct fc_client *client, const farcall_error *cause) {
    for (size_t slot = 0; slot < client->slots; slot++)
        if (client->futures[slot])
            fc_run_end(client->futures[slot], cause);
}
