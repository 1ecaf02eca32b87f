/* The assets that an executor holds, by type and hash. The coordinator's store decides which those
 * are, so nothing here evicts. Only the executor's own thread may call these. */
#ifndef FC_WORKER_EXECUTOR_ASSETS_H
#define FC_WORKER_EXECUTOR_ASSETS_H

#include "proto/asset.h"

/* All that the executor knows of a type of asset. Each has a line in handlers.c. Both functions run
 * between tasks, where no task could take the blame, so neither may run a user's code. */
struct fc_asset_handler {
    /* Makes what tasks will find. NULL if the asset is malformed or memory runs out. */
    void *(*receive)(const farcall_value *asset);
    void (*forget)(void *held);
};

/* An asset that is held already stays as it is. False if the handler fails. */
bool fc_held_asset_add(const struct fc_asset_handler *handler, struct fc_hash_key key,
                       const farcall_value *asset);
void fc_held_asset_remove(struct fc_hash_key key);

/* What the handler made, which lives at least until the task ends; or NULL. */
void *fc_held_asset_find(struct fc_hash_key key);

#endif
