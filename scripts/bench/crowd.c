/* Plays a whole pool of workers in one process, each with its two real, encrypted connections.
 * Named by FARCALL_WORKER, it is started in the janitor's place. It answers a command with exit 0,
 * and any other task with nil.
 *
 * With CROWD_GPUS, each worker says that it has a GPU and four cores on a node of that many. With
 * CROWD_NANOSECONDS, each task is said to have taken so long. */
#include "scripts/bench/figures.h"
#include "worker/link.h"

#include <sodium.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

#define HEARTBEAT_SECONDS 6.0

struct worker {
    struct fc_link supervisor, executor;
    uint64_t id, slot;
    struct worker *next;
};

static struct fc_ticket ticket;
static struct worker *workers; /* and slots */
static uint64_t node_gpus, nanoseconds;
static int events;

static void connect_as(struct fc_link *link, struct fc_message greeting) {
    farcall_error *error = NULL;
    if (!fc_link_dial(link, &ticket, &error))
        require(false, farcall_error_message(error));
    require(fc_link_send(link, greeting) &&
                !epoll_ctl(events, EPOLL_CTL_ADD, link->socket,
                           &(struct epoll_event){EPOLLIN, {.ptr = link}}),
            "cannot greet the coordinator");
}

static farcall_value *map_of(const char *key, const char *text) {
    farcall_value *map = farcall_value_map();
    fc_put_text(map, key, text);
    return map;
}

static void join(uint64_t id, uint64_t slot) {
    struct worker *worker = calloc(1, sizeof *worker);
    char host[32];
    require(worker, "out of memory");
    worker->id = id;
    worker->slot = slot;
    worker->next = workers;
    workers = worker;
    snprintf(host, sizeof host, "crowd%lu", (unsigned long)(node_gpus ? id / node_gpus : 0));
    connect_as(&worker->supervisor,
               (struct fc_message){FC_JOIN, {id, 0, 0, slot}, map_of("host", host)});
}

static farcall_value *describe_device(const struct worker *worker) {
    char uuid[32], name[32];
    if (!node_gpus || worker->slot)
        return map_of("device", "cpu");
    snprintf(uuid, sizeof uuid, "GPU-%lu", (unsigned long)worker->id);
    snprintf(name, sizeof name, "%lu", (unsigned long)(worker->id % node_gpus));
    farcall_value *device = map_of("device", "gpu"), *share = map_of("own_gpus", name);
    fc_put_count(share, "node_memory", node_gpus << 36);
    fc_put_count(device, "threads", 4);
    farcall_value_put(device, "gpu", map_of("uuid", uuid));
    farcall_value_put(device, "share", share);
    return device;
}

static bool queue(struct fc_link *link, struct fc_message message) {
    bool queued = fc_outbox_put(&link->channel.outbox, &message, NULL);
    farcall_value_free(message.body);
    return queued;
}

static farcall_value *result_for(uint64_t kind) {
    if (kind != FC_TASK_EXEC)
        return farcall_value_nil();
    farcall_value *result = map_of("stdout", "");
    fc_put_text(result, "stderr", "");
    farcall_value_put(result, "exit", farcall_value_int(0));
    return result;
}

static bool answer(void *context, const struct fc_message *message) {
    struct fc_link *link = context;
    uint64_t task = message->fields[0];
    require(message->type != FC_ABORT, "crowd cannot restart an executor");
    if (message->type == FC_TASK)
        return queue(link, (struct fc_message){
                               FC_DONE, {task, nanoseconds}, result_for(message->fields[1])});
    if (message->type == FC_TAKE_BACK)
        return queue(link, (struct fc_message){FC_TAKEN_BACK, {task, task}, NULL});
    if (message->type == FC_START) {
        struct worker *worker = context;
        connect_as(&worker->executor, (struct fc_message){FC_READY,
                                                          {worker->id, 1, 0, worker->slot},
                                                          describe_device(worker)});
    }
    if (message->type == FC_START_SLOT)
        join(((struct worker *)context)->id, message->fields[0]);
    return true;
}

/* False once the coordinator has hung up. */
static bool serve(int patience) {
    static double next_heartbeat;
    struct epoll_event ready[256];
    int count = epoll_wait(events, ready, 256, patience);
    for (int i = 0; i < count; i++)
        if (!fc_link_receive(ready[i].data.ptr, answer, ready[i].data.ptr, NULL) ||
            !fc_link_flush(ready[i].data.ptr))
            return false;
    if (fc_now() < next_heartbeat)
        return true;
    next_heartbeat = fc_now() + HEARTBEAT_SECONDS;
    for (struct worker *worker = workers; worker; worker = worker->next)
        fc_link_send(&worker->supervisor, (struct fc_message){.type = FC_HEARTBEAT});
    return true;
}

static uint64_t read_variable(const char *name, uint64_t usual) {
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : usual;
}

int main(int argc, char **argv) {
    char line[FC_TICKET_BYTES];
    require(argc > 3 && sodium_init() >= 0 &&
                fc_ticket_read_line(STDIN_FILENO, fc_now() + 10, line) &&
                fc_ticket_parse(line, &ticket),
            "crowd is started by libfarcall, as FARCALL_WORKER");
    size_t count = strtoul(argv[3], NULL, 10);
    node_gpus = read_variable("CROWD_GPUS", 0);
    nanoseconds = read_variable("CROWD_NANOSECONDS", 1);
    events = epoll_create1(0);
    require(events >= 0, "out of memory");
    for (size_t i = 0; i < count && serve(0); i++)
        join(i, 0);
    while (serve(1000))
        continue;
    return 0;
}
