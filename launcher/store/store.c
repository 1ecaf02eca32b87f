#include "launcher/store/store.h"

#include <assert.h>
#include <stdlib.h>

struct entry {
    struct fc_hash_link by_key; /* first, so that a link that was found is its entry */
    struct fc_list by_use;
    farcall_value *hash;
    uint64_t type, bytes;
};

void fc_store_init(struct fc_store *store, struct fc_store_budget budget) {
    *store = (struct fc_store){.budget = budget};
    fc_list_init(&store->by_use);
}

static void free_entry(struct fc_store *store, struct entry *entry) {
    assert(store->bytes >= entry->bytes);
    store->bytes -= entry->bytes;
    fc_hash_remove(&store->by_key, &entry->by_key);
    farcall_value_free(entry->hash);
    free(entry);
}

void fc_store_release(struct fc_store *store) {
    for (struct fc_list *link; (link = fc_list_pop_front(&store->by_use));)
        free_entry(store, FC_CONTAINER_OF(link, struct entry, by_use));
    assert(!store->bytes && !store->by_key.count);
    fc_hash_release(&store->by_key);
}

/* An entry that is in no store. The asset may be an attached process's, and so malformed. */
static struct entry describe_asset(const farcall_value *asset) {
    const farcall_value *contents = farcall_value_at(asset, FC_ASSET_CONTENTS);
    struct entry entry = {.hash = (farcall_value *)farcall_value_at(asset, FC_ASSET_HASH),
                          .type = farcall_value_as_uint(farcall_value_at(asset, FC_ASSET_TYPE)),
                          .bytes = farcall_value_data(contents) ? contents->size : 0};
    entry.by_key.key = fc_asset_key(entry.type, entry.hash);
    return entry;
}

static struct entry *find_entry(const struct fc_store *store, const farcall_value *asset) {
    return (struct entry *)fc_hash_find(&store->by_key, describe_asset(asset).by_key.key);
}

static void add_entry(struct fc_store *store, struct entry described, struct fc_list *list) {
    struct entry *entry = malloc(sizeof *entry);
    if (entry)
        *entry = described;
    if (!entry || !fc_hash_add(&store->by_key, &entry->by_key, described.by_key.key)) {
        free(entry);
        return;
    }
    fc_value_share(entry->hash);
    store->bytes += entry->bytes;
    fc_list_push_back(list, &entry->by_use);
}

static void make_room(struct fc_store *store, uint64_t bytes, fc_store_send *send, void *context) {
    while (store->by_key.count >= store->budget.count ||
           store->bytes + bytes > store->budget.bytes) {
        struct fc_list *link = fc_list_pop_front(&store->by_use);
        if (!link)
            return;
        struct entry *oldest = FC_CONTAINER_OF(link, struct entry, by_use);
        send(context, &(struct fc_message){FC_FORGET, {oldest->type}, oldest->hash});
        free_entry(store, oldest);
    }
}

/* The task's entries leave the order of use meanwhile, which keeps them from being evicted. Not
 * inlined, so that the short cut below sets up no frame. */
static __attribute__((noinline)) void provide_all(struct fc_store *store,
                                                  farcall_value *const *assets, size_t count,
                                                  fc_store_send *send, void *context) {
    struct fc_list needed;
    fc_list_init(&needed);
    for (size_t i = 0; i < count; i++) {
        struct entry *entry = find_entry(store, assets[i]);
        if (entry)
            fc_list_push_back(&needed, &entry->by_use);
    }
    for (size_t i = 0; i < count; i++) {
        if (find_entry(store, assets[i]))
            continue;
        struct entry described = describe_asset(assets[i]);
        make_room(store, described.bytes, send, context);
        add_entry(store, described, &needed);
        send(context, &(struct fc_message){FC_ASSET, {0}, assets[i]});
    }
    fc_list_take_all(&store->by_use, &needed);
}

/* Most tasks have the one asset of the task before, and then nothing changes. */
void fc_store_provide(struct fc_store *store, farcall_value *const *assets, size_t count,
                      fc_store_send *send, void *context) {
    if (count == 1 && store->by_key.count && assets[0]->type == FARCALL_LIST && assets[0]->count) {
        const struct entry *newest = FC_CONTAINER_OF(store->by_use.previous, struct entry, by_use);
        if (newest->hash == assets[0]->items[FC_ASSET_HASH])
            return;
    }
    provide_all(store, assets, count, send, context);
}
