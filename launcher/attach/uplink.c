/* An attached pool's connection to its server. */
#include "launcher/attach/attach.h"

#include "proto/support/array.h"
#include "proto/support/clock.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct slot {
    farcall_future *future; /* NULL once it has been withdrawn */
    size_t next_free;
    bool is_taken;
};

struct fc_uplink {
    char name[FC_POOL_NAME_BYTES + 1], host[HOST_NAME_MAX + 1];
    struct fc_line line; /* until the loop has it */
    struct fc_connection *connection;
    struct slot *slots;
    size_t slot_count, capacity, first_free; /* which is slot_count when none is */
    farcall_value *assets[FC_ASSET_SLOTS];
    size_t taken, assets_sent;
    farcall_value *order; /* the last that was sent */
};

static bool take_slot(struct fc_uplink *uplink, farcall_future *future) {
    if (uplink->first_free == uplink->capacity) {
        struct slot *slots =
            fc_enlarge(uplink->slots, &uplink->capacity, 2 * uplink->capacity + 4, sizeof *slots);
        if (!slots)
            return false;
        uplink->slots = slots;
    }
    future->slot = uplink->first_free;
    uplink->first_free = future->slot == uplink->slot_count ? ++uplink->slot_count
                                                            : uplink->slots[future->slot].next_free;
    uplink->slots[future->slot] = (struct slot){.future = future, .is_taken = true};
    uplink->taken++;
    return true;
}

static void free_slot(farcall_pool *pool, size_t slot) {
    struct fc_uplink *uplink = pool->uplink;
    if (!fc_list_is_empty(&pool->held))
        fc_list_push_back(&pool->moving, pool->held.next);
    uplink->taken--;
    uplink->slots[slot] = (struct slot){.next_free = uplink->first_free};
    uplink->first_free = slot;
}

static void tell(farcall_pool *pool, struct fc_message message) {
    if (!pool->failure)
        fc_worker_send(pool->uplink->connection, &message);
}

/* Returns the asset's slot plus 1. */
static uint64_t provide(farcall_pool *pool, farcall_value *asset) {
    struct fc_uplink *uplink = pool->uplink;
    for (size_t i = 0; i < FC_ASSET_SLOTS; i++)
        if (uplink->assets[i] == asset)
            return i + 1;
    size_t slot = uplink->assets_sent++ % FC_ASSET_SLOTS;
    farcall_value_free(uplink->assets[slot]);
    uplink->assets[slot] = fc_value_share(asset);
    tell(pool, (struct fc_message){FC_KEEP, {slot}, asset});
    return slot + 1;
}

static struct fc_order order_for(const farcall_future *future) {
    const farcall_job *job = future->job;
    const struct fc_plan *plan = &future->scheduled.plan;
    struct fc_order order = {.units = plan->units,
                             .first_chunk = plan->first_chunk,
                             .fixed_chunk = plan->fixed_chunk,
                             .largest_chunk = plan->largest_chunk,
                             .duration_key = plan->duration_key,
                             .launch_key = plan->launch_key,
                             .launch_size = plan->launch_size,
                             .first_unit = job->first_unit,
                             .task_seconds = plan->task_seconds,
                             .timeout = plan->timeout,
                             .earlier_seconds = future->earlier_seconds,
                             .worker = future->worker,
                             .crash_retries = plan->crash_retries,
                             .failure_retries = plan->failure_retries - future->failures,
                             .task = (uint16_t)job->kind->task,
                             .control = (uint16_t)job->kind->control,
                             .flags = (job->kind->is_status ? FC_ORDER_IS_STATUS : 0) |
                                      (job->kind->absorb ? FC_ORDER_ABSORBS : 0) |
                                      (job->kind->finish ? FC_ORDER_FINISHES : 0) |
                                      (plan->may_grow ? FC_ORDER_MAY_GROW : 0)};
    strncpy(order.title, job->title, sizeof order.title);
    return order;
}

/* A run of like jobs shares one order. */
static bool send_order(farcall_pool *pool, const struct fc_order *order,
                       const struct fc_ranges *done) {
    struct fc_uplink *uplink = pool->uplink;
    size_t range_bytes = done ? done->count * sizeof *done->items : 0;
    if (!range_bytes && uplink->order && uplink->order->size == sizeof *order &&
        memcmp(uplink->order->data, (const char *)order, sizeof *order) == 0)
        return true;
    farcall_value_free(uplink->order);
    if (!(uplink->order = fc_value_blob(FARCALL_BYTES, NULL, sizeof *order + range_bytes)))
        return false;
    memcpy(uplink->order->data, order, sizeof *order);
    if (range_bytes)
        memcpy(uplink->order->data + sizeof *order, done->items, range_bytes);
    tell(pool, (struct fc_message){FC_PLAN, {0}, uplink->order});
    return true;
}

bool fc_uplink_has_room(const farcall_pool *pool) {
    return pool->uplink->taken < FC_MOST_SLOTS;
}

bool fc_uplink_forward(farcall_future *future, const struct fc_ranges *done,
                       farcall_error **error) {
    const farcall_job *job = future->job;
    farcall_pool *pool = future->pool;
    bool asks_for_workers = future->worker == FC_ALL_WORKERS;
    struct fc_order order = asks_for_workers
                                ? (struct fc_order){.units = 1, .worker = FC_ANY_WORKER}
                                : order_for(future);
    if (!send_order(pool, &order, done) || !take_slot(pool->uplink, future))
        return fc_fail(error, FARCALL_NO_MEMORY, "out of memory");
    uint64_t asset = job->asset ? provide(pool, job->asset) : 0;
    future->scheduled.started = -1;
    tell(pool, (struct fc_message){
                   FC_SUBMIT, {future->slot, asset}, asks_for_workers ? NULL : job->spec});
    return true;
}

void fc_uplink_extend(farcall_future *future, uint64_t units) {
    if (units)
        future->scheduled.plan.units = units;
    if (future->job->plan.may_grow)
        tell(future->pool, (struct fc_message){FC_EXTEND, {future->slot, units}, NULL});
}

void fc_uplink_withdraw(farcall_future *future) {
    future->pool->uplink->slots[future->slot].future = NULL;
    tell(future->pool, (struct fc_message){FC_CANCEL, {future->slot}, NULL});
}

/* Only this end can tell that a command has failed, so trying it again is this end's task. */
static void take_piece(farcall_future *future, const struct fc_message *message) {
    const struct fc_plan *plan = &future->job->plan;
    struct fc_task task = {.first = message->fields[1], .count = message->fields[2]};
    farcall_error *cause = NULL;
    future->scheduled.started = fc_now() - 1e-9 * (double)message->fields[3];
    if (fc_run_absorb(future, &task, message->body, &cause))
        return;
    fc_uplink_withdraw(future);
    if (plan->first_chunk || ++future->failures > plan->failure_retries ||
        !fc_uplink_forward(future, NULL, NULL))
        fc_run_settle(future, cause);
    farcall_error_free(cause);
}

/* The server has added its timing and its workers to an empty result. */
static void finish(farcall_future *future, const farcall_value *output) {
    const struct fc_job_kind *kind = future->job->kind;
    if (kind->finish && (future->run.output = kind->finish(&future->run, &future->error)))
        for (size_t i = 0; farcall_value_key(output, i); i++)
            farcall_value_put(future->run.output, farcall_value_key(output, i),
                              fc_value_share(farcall_value_at(output, i)));
    else if (!kind->finish && !kind->absorb)
        future->run.output = fc_value_share(output);
    fc_run_settle(future, NULL);
}

static void take_outcome(farcall_future *future, const struct fc_message *message) {
    farcall_error *cause = NULL;
    if (message->fields[1]) {
        fc_error_set(&cause, (farcall_status)message->fields[1], "%s", fc_text_of(message->body));
        fc_run_settle(future, cause);
    } else if (future->worker == FC_ALL_WORKERS) {
        fc_run_spread(future, message->body);
    } else {
        finish(future, message->body);
    }
    farcall_error_free(cause);
}

static bool hear_of_job(farcall_pool *pool, const struct fc_message *message) {
    struct fc_uplink *uplink = pool->uplink;
    uint64_t slot = message->fields[0];
    if (slot >= uplink->slot_count || !uplink->slots[slot].is_taken)
        return false;
    farcall_future *future = uplink->slots[slot].future;
    if (message->type == FC_OUTCOME)
        free_slot(pool, slot);
    if (future)
        (message->type == FC_OUTCOME ? take_outcome : take_piece)(future, message);
    return true;
}

static bool on_message(struct fc_connection *connection, const struct fc_message *message) {
    farcall_pool *pool = FC_CONTAINER_OF(connection->net, farcall_pool, net);
    farcall_error *cause = NULL;
    switch (message->type) {
    case FC_PIECE:
    case FC_OUTCOME:
        return hear_of_job(pool, message);
    case FC_STINT:
        return fc_trace_add_relayed(pool, message->body);
    case FC_NOTICE:
        fc_pool_notice(pool, (farcall_level)message->fields[0], "%s", fc_text_of(message->body));
        return true;
    case FC_ENDED:
        fc_error_set(&cause, (farcall_status)message->fields[0], "%s", fc_text_of(message->body));
        fc_pool_fail(pool, cause);
        farcall_error_free(cause);
        return true;
    default:
        return false;
    }
}

static void on_lost(struct fc_connection *connection, const char *why) {
    farcall_pool *pool = FC_CONTAINER_OF(connection->net, farcall_pool, net);
    farcall_error *cause = NULL;
    fc_error_set(&cause, FARCALL_WORKERS_LOST,
                 "lost pool '%s' on %s: %s. `farcall logs %s` may tell why", pool->uplink->name,
                 pool->uplink->host, why, pool->uplink->name);
    fc_pool_fail(pool, cause);
    farcall_error_free(cause);
}

static void introduce(farcall_pool *pool) {
    const farcall_options *options = pool->request.options;
    char host[HOST_NAME_MAX + 1], line[FC_COMMAND_LINE_BYTES], *directory = get_current_dir_name();
    farcall_value *about = farcall_value_map();
    fc_host_name(host);
    fc_put_text(about, "version", FC_VERSION);
    fc_put_text(about, "host", host);
    fc_put_count(about, "pid", (uint64_t)getpid());
    fc_put_text(about, "directory", directory);
    fc_put_count(about, "traces", pool->trace.file != NULL);
    fc_put_text(about, "command", fc_command_line(line));
    const char *job = getenv("FARCALL_JOB_ID");
    fc_put_count(about, "job", job ? strtoull(job, NULL, 10) : 0);
    uint64_t device = fc_option_is(options, FC_OPT_DEVICE, "gpu")   ? FC_GPUS_ONLY
                      : fc_option_is(options, FC_OPT_DEVICE, "cpu") ? FC_CPUS_ONLY
                                                                    : FC_ANY_DEVICE;
    tell(pool,
         (struct fc_message){FC_ATTACH,
                             {FC_ATTACH_REVISION, fc_option_whole(options, FC_OPT_WORKERS), device},
                             about});
    farcall_value_free(about);
    free(directory);
}

/* Takes over the line. */
bool fc_uplink_init(farcall_pool *pool, const struct fc_record *record, struct fc_line *line,
                    farcall_error **error) {
    struct fc_uplink *uplink = pool->uplink = calloc(1, sizeof *uplink);
    if (!uplink)
        return fc_fail(error, FARCALL_NO_MEMORY, "out of memory");
    memcpy(uplink->name, record->name, sizeof uplink->name);
    memcpy(uplink->host, record->host, sizeof uplink->host);
    uplink->line = *line;
    *line = (struct fc_line){.socket = -1};
    return true;
}

bool fc_uplink_begin(farcall_pool *pool, farcall_error **error) {
    static const struct fc_net_handlers handlers = {on_message, on_lost};
    struct fc_uplink *uplink = pool->uplink;
    uv_timer_stop(&pool->ticker);
    pool->net.handlers = &handlers;
    uplink->connection =
        fc_connection_adopt(&pool->net, uplink->line.socket, &uplink->line.channel);
    uplink->line = (struct fc_line){.socket = -1};
    if (!uplink->connection)
        return fc_fail(error, FARCALL_NO_MEMORY, "out of memory");
    introduce(pool);
    return true;
}

void fc_uplink_free(farcall_pool *pool) {
    struct fc_uplink *uplink = pool->uplink;
    if (!uplink)
        return;
    for (size_t i = 0; i < FC_ASSET_SLOTS; i++)
        farcall_value_free(uplink->assets[i]);
    farcall_value_free(uplink->order);
    fc_line_close(&uplink->line);
    free(uplink->slots);
    free(uplink);
    pool->uplink = NULL;
}
