/* Sends an executor what its store decides. */
#include "launcher/pool/pool.h"

static void send_to_executor(void *connection, const struct fc_message *message) {
    fc_worker_send(connection, message);
}

void fc_worker_provide(struct fc_worker *worker, farcall_value *asset) {
    fc_store_provide(&worker->assets, &asset, 1, send_to_executor, worker->executor);
}
