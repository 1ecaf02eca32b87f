/* A task may attach to the pool that runs it, and give it work. It keeps its worker while it waits,
 * so once every worker is kept so, nothing would ever run again. Then one such client's jobs fail.
 */
#include "launcher/coordinator/server.h"

#include <stdlib.h>
#include <string.h>

/* Longer than a pool that can grow takes to ask for more workers. */
#define PATIENCE_SECONDS 2.0

const struct fc_worker *fc_deadlock_find_host(const struct fc_coordinator *coordinator,
                                              const farcall_value *introduction) {
    const char *pool = fc_get_text(introduction, "task_of_pool");
    unsigned long id = strtoul(fc_get_text(introduction, "task_of_worker"), NULL, 10);
    if (strcmp(pool, coordinator->fleet.request.job_name) != 0 ||
        id >= coordinator->core.worker_count)
        return NULL;
    return coordinator->core.workers[id];
}

static bool waits_on_worker(const struct fc_client *client) {
    return client->submitter.host_worker && fc_client_is_unserved(client);
}

static bool is_kept_waiting(const struct fc_server *server, const struct fc_worker *worker) {
    FC_LIST_EACH (at, &server->clients)
        if (fc_client_at(at)->submitter.host_worker == worker && waits_on_worker(fc_client_at(at)))
            return true;
    return false;
}

/* The client that came last, if no worker can come free. */
static struct fc_client *find_deadlocked(const struct fc_coordinator *coordinator) {
    const struct fc_server *server = coordinator->server;
    struct fc_list *last = server->clients.previous;
    while (last != &server->clients && !waits_on_worker(fc_client_at(last)))
        last = last->previous;
    if (last == &server->clients)
        return NULL;
    for (size_t i = 0; i < coordinator->core.worker_count; i++) {
        const struct fc_worker *worker = coordinator->core.workers[i];
        if (worker->state != FC_GONE && !is_kept_waiting(server, worker))
            return NULL;
    }
    return fc_client_at(last);
}

void fc_deadlock_tick(struct fc_coordinator *coordinator) {
    struct fc_server *server = coordinator->server;
    struct fc_client *client = find_deadlocked(coordinator);
    farcall_error *cause = NULL;
    server->seconds_deadlocked =
        client ? server->seconds_deadlocked + coordinator->core.policy.tick_seconds : 0;
    if (!client || server->seconds_deadlocked < PATIENCE_SECONDS)
        return;
    fc_error_set(
        &cause, FARCALL_LAUNCH_FAILED,
        "this runs as a task of pool '%s', and every worker of that pool has a task that "
        "waits for another worker. Leave out --pool to work within the task's own GPU and CPUs",
        server->record.name);
    fc_relay_end_all(client, cause);
    farcall_error_free(cause);
}
