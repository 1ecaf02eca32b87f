/* Not reading from workers whose results and prints have nowhere to go.
 *
 * A worker is held while the process that its tasks belong to is behind. Its executor is then not
 * read, and its prints are not confirmed, so TCP makes the task wait and nothing piles up here. Its
 * supervisor is still heard, so its lease goes on, and its time-outs stand still. */
#include "launcher/coordinator/server.h"

static bool must_hold(const struct fc_peer *peer) {
    const struct fc_coordinator *coordinator = peer->coordinator;
    if (peer->worker.state != FC_WORKING)
        return false; /* its executor's last words are needed */
    if (coordinator->backend.is_full)
        return true;
    if (!coordinator->server)
        return false;
    FC_LIST_EACH (at, &coordinator->server->clients)
        if (fc_client_is_full(fc_client_at(at)) &&
            fc_client_may_be_on(fc_client_at(at), &peer->worker))
            return true;
    return false;
}

void fc_pacing_review(struct fc_peer *peer) {
    bool holds = must_hold(peer);
    peer->worker.is_held = holds;
    peer->coordinator->holds_workers |= holds;
    fc_connection_hold(peer->executor, holds);
    if (holds || !peer->prints_seen.type)
        return;
    fc_connection_post(peer->supervisor, &peer->prints_seen);
    peer->prints_seen = (struct fc_message){0};
}

/* A client that has not taken all that it was sent gets no further tasks. */
static void pause_clients_that_are_behind(struct fc_coordinator *coordinator) {
    FC_LIST_EACH (at, &coordinator->server->clients) {
        struct fc_client *client = fc_client_at(at);
        bool is_behind =
            client->connection->writing && !fc_outbox_is_empty(&client->connection->channel.outbox);
        fc_client_tell_of_skipped(client);
        fc_scheduler_pause_submitter(&coordinator->core.scheduler, &client->submitter, is_behind);
    }
}

void fc_pacing_review_all(struct fc_coordinator *coordinator) {
    if (coordinator->server)
        pause_clients_that_are_behind(coordinator);
    if (!coordinator->holds_workers)
        return;
    coordinator->holds_workers = false;
    for (size_t i = 0; i < fc_core_count_with_slots(&coordinator->core); i++) {
        const struct fc_worker *worker = fc_core_worker_or_slot(&coordinator->core, i);
        if (worker->is_held)
            fc_pacing_review(fc_peer_of(worker));
    }
}
