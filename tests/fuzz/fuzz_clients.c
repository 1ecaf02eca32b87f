/* What attached processes say to a named pool, among its workers' messages. The input is a stream
 * of messages, and the last number of each, which none of them uses, picks its connection. */
#include "launcher/coordinator/server.h"
#include "launcher/process/child.h"
#include "proto/support/clock.h"
#include "tests/fuzz/fuzz.h"

#include <unistd.h>

enum {
    WORKERS = 2,
    CONNECTIONS = 2 * WORKERS + 3,
    MESSAGES_A_TICK = 4
};

static struct {
    uv_loop_t loop;
    struct fc_coordinator *coordinator;
    struct fc_connection *connections[CONNECTIONS];
    int far_ends[CONNECTIONS];
    unsigned messages;
} pool;

/* The loop does not run meanwhile, so a connection that is closed is still there to look at. */
static bool deliver(void *context, const struct fc_message *message) {
    struct fc_backend *backend = &pool.coordinator->backend;
    struct fc_connection *connection = pool.connections[message->fields[4] % CONNECTIONS];
    (void)context;
    if (connection->closing || message->type == FC_COMPILE) /* which would start a compiler */
        return true;
    backend->net.read_at = fc_now();
    if (!backend->net.handlers->message(connection, message) && !connection->closing) {
        fc_connection_close(connection);
        backend->net.handlers->lost(connection, "it sent an unexpected message");
    }
    if (++pool.messages % MESSAGES_A_TICK == 0) {
        fc_scheduler_tick(&pool.coordinator->core.scheduler, fc_now());
        fc_core_tick(&pool.coordinator->core, fc_now());
        fc_server_tick(pool.coordinator);
    }
    backend->calls->flush(backend);
    return true;
}

static void join_worker(uint64_t id) {
    farcall_value *about = farcall_value_map();
    fc_put_text(about, "host", id ? "n2" : "n1");
    fc_put_text(about, "device", "cpu");
    deliver(NULL, &(struct fc_message){FC_JOIN, {id, 1, 0, 0, 2 * id}, about});
    deliver(NULL, &(struct fc_message){FC_READY, {id, 1, 0, 0, 2 * id + 1}, about});
    farcall_value_free(about);
}

/* As if it had been given a name and had launched its workers, but with no files or processes. */
static void serve_by_hand(struct fc_coordinator *coordinator) {
    CHECK((coordinator->server = calloc(1, sizeof *coordinator->server)));
    *coordinator->server = (struct fc_server){
        .log = -1, .is_published = true, .idle_limit = 1e9, .seconds_since_touch = -1e9};
    fc_list_init(&coordinator->server->clients);
    coordinator->backend.net.handlers = &fc_server_handlers;
    coordinator->has_launched = coordinator->core.opening.has_started = true;
    coordinator->core.policy.growth = FC_FIXED_SIZE;
    CHECK(fc_core_add_workers(&coordinator->core, WORKERS));
}

static void open_pool(void) {
    farcall_options *options = farcall_options_parse("--launcher local --device cpu -j 2", NULL);
    struct fc_backend *backend = fc_coordinator_new(options, NULL);
    farcall_options_free(options);
    CHECK(backend && fc_loop_init(&pool.loop) == 0);
    backend->may_need_no_workers = true;
    fc_list_init(&backend->blocked);
    CHECK(backend->calls->begin(backend, &pool.loop, NULL));
    pool.coordinator = FC_CONTAINER_OF(backend, struct fc_coordinator, backend);
    pool.messages = 0;
    serve_by_hand(pool.coordinator);
    for (size_t i = 0; i < CONNECTIONS; i++) {
        int ends[2];
        CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
        pool.connections[i] = fc_connection_adopt(&backend->net, ends[0], &(struct fc_channel){0});
        pool.far_ends[i] = ends[1];
        CHECK(pool.connections[i]);
    }
    for (uint64_t id = 0; id < WORKERS; id++)
        join_worker(id);
    CHECK(pool.coordinator->core.scheduler.ready_workers == WORKERS);
}

/* Whatever was said, every job ends and all is freed. */
static void close_pool(void) {
    struct fc_backend *backend = &pool.coordinator->backend;
    pool.coordinator->server->is_published = false;
    backend->calls->close(backend, false);
    CHECK(fc_list_is_empty(&pool.coordinator->server->clients));
    uv_run(&pool.loop, UV_RUN_DEFAULT);
    CHECK(uv_loop_close(&pool.loop) == 0);
    backend->calls->free(backend);
    for (size_t i = 0; i < CONNECTIONS; i++)
        close(pool.far_ends[i]);
}

void fuzz_one(const char *data, size_t size) {
    struct fc_inbox inbox = {0};
    open_pool();
    fc_inbox_feed(&inbox, (const uint8_t *)data, size, deliver, NULL, NULL);
    fc_inbox_release(&inbox);
    close_pool();
}
