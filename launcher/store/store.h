/* The coordinator's record of the assets that one executor holds. The store decides what that is,
 * and gives the messages that bring it about. They reach the executor in order with its tasks, so
 * the executor needs no policy, and a task that was sent earlier still finds its assets.
 *
 * Past its budget, the store evicts the assets that have gone unused for longest. Those of one task
 * always stay together, even if they alone are past it. A store does no I/O, keeps no contents, and
 * is for one thread. It is released when its executor ends, which leaves it empty. */
#ifndef FC_STORE_STORE_H
#define FC_STORE_STORE_H

#include "proto/asset.h"
#include "proto/message.h"
#include "proto/support/list.h"

struct fc_store_budget {
    uint64_t bytes;
    size_t count;
};

/* The bytes are twice those of the largest library. */
#define FC_EXECUTOR_BUDGET ((struct fc_store_budget){.bytes = UINT64_C(4) << 30, .count = 128})

/* It points into itself, so it must not move. */
struct fc_store {
    struct fc_store_budget budget;
    uint64_t bytes;
    struct fc_hash_table by_key;
    struct fc_list by_use; /* the least recently used first */
};

/* Queues a message for the executor. The message lives until the call returns. */
typedef void fc_store_send(void *context, const struct fc_message *message);

void fc_store_init(struct fc_store *store, struct fc_store_budget budget);
void fc_store_release(struct fc_store *store);

/* Call it with all of a task's assets, just before sending that. For each that the executor lacks,
 * it gives any FC_FORGET that makes room, and then FC_ASSET. It cannot fail: an asset that there is
 * no memory to record is only sent again the next time. */
void fc_store_provide(struct fc_store *store, farcall_value *const *assets, size_t count,
                      fc_store_send *send, void *context);

#endif
