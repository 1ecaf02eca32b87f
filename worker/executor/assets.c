#include "worker/executor/task.h"

#include <stdlib.h>

struct entry {
    struct fc_hash_link link; /* first, so that a link that was found is its entry */
    const struct fc_asset_handler *handler;
    void *held;
};

static struct fc_hash_table entries;

bool fc_held_asset_add(const struct fc_asset_handler *handler, struct fc_hash_key key,
                       const farcall_value *asset) {
    if (fc_hash_find(&entries, key))
        return true;
    struct entry *entry = malloc(sizeof *entry);
    if (!entry)
        return false;
    *entry = (struct entry){.handler = handler, .held = handler->receive(asset)};
    if (entry->held && fc_hash_add(&entries, &entry->link, key))
        return true;
    if (entry->held)
        handler->forget(entry->held);
    free(entry);
    return false;
}

void fc_held_asset_remove(struct fc_hash_key key) {
    struct entry *entry = (struct entry *)fc_hash_find(&entries, key);
    if (!entry)
        return;
    fc_hash_remove(&entries, &entry->link);
    entry->handler->forget(entry->held);
    free(entry);
}

void *fc_held_asset_find(struct fc_hash_key key) {
    const struct entry *entry = (struct entry *)fc_hash_find(&entries, key);
    return entry ? entry->held : NULL;
}
