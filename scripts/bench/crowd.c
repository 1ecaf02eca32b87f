/* Plays a whole pool of workers in one process, each with its two real, encrypted connections.
 * Named by FARCALL_WORKER, it is started in the janitor's place. It answers every task with nil.
 */
#include "scripts/bench/figures.h"
#include "worker/link.h"

#include <sodium.h>
#include <sys/epoll.h>
#include <unistd.h>

#define HEARTBEAT_SECONDS 6.0

struct worker {
    struct fc_link supervisor, executor;
};

static struct fc_ticket ticket;
static struct worker *workers;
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

static bool queue(struct fc_link *link, struct fc_message message) {
    bool queued = fc_outbox_put(&link->channel.outbox, &message, NULL);
    farcall_value_free(message.body);
    return queued;
}

static bool answer(void *context, const struct fc_message *message) {
    struct fc_link *link = context;
    uint64_t task = message->fields[0];
    if (message->type == FC_TASK)
        return queue(link, (struct fc_message){FC_DONE, {task, 1}, farcall_value_nil()});
    if (message->type == FC_TAKE_BACK)
        return queue(link, (struct fc_message){FC_TAKEN_BACK, {task, task}, NULL});
    if (message->type == FC_START) {
        struct worker *worker = context;
        connect_as(&worker->executor, (struct fc_message){FC_READY,
                                                          {(uint64_t)(worker - workers), 1},
                                                          map_of("device", "cpu")});
    }
    return true;
}

/* False once the coordinator has hung up. */
static bool serve(size_t joined, int patience) {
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
    for (size_t i = 0; i < joined; i++)
        fc_link_send(&workers[i].supervisor, (struct fc_message){.type = FC_HEARTBEAT});
    return true;
}

int main(int argc, char **argv) {
    char line[FC_TICKET_BYTES];
    require(argc > 3 && sodium_init() >= 0 &&
                fc_ticket_read_line(STDIN_FILENO, fc_now() + 10, line) &&
                fc_ticket_parse(line, &ticket),
            "crowd is started by libfarcall, as FARCALL_WORKER");
    size_t count = strtoul(argv[3], NULL, 10);
    workers = calloc(count, sizeof *workers);
    events = epoll_create1(0);
    require(workers && events >= 0, "out of memory");
    for (size_t i = 0; i < count && serve(i, 0); i++)
        connect_as(&workers[i].supervisor,
                   (struct fc_message){FC_JOIN, {i}, map_of("host", "crowd")});
    while (serve(count, 1000))
        continue;
    return 0;
}
