#include "proto/support/hash_table.h"

#include <assert.h>
#include <stdlib.h>

/* The pointer in the key's bucket that leads to its link, or else the one that ends the bucket. */
static inline struct fc_hash_link **find_slot(const struct fc_hash_table *table,
                                              struct fc_hash_key key) {
    const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t mixed = key.low * golden;
    mixed = ((mixed ^ mixed >> 32) + key.high) * golden;
    struct fc_hash_link **slot = &table->buckets[(mixed ^ mixed >> 32) & (table->bucket_count - 1)];
    while (*slot && ((*slot)->key.low != key.low || (*slot)->key.high != key.high))
        slot = &(*slot)->next;
    return slot;
}

static void insert_link(struct fc_hash_table *table, struct fc_hash_link *link) {
    struct fc_hash_link **slot = find_slot(table, link->key);
    assert(!*slot);
    link->next = NULL;
    *slot = link;
    table->count++;
}

static bool grow_table(struct fc_hash_table *table) {
    struct fc_hash_table grown = {.bucket_count = table->count ? 4 * table->count : 64};
    grown.buckets = calloc(grown.bucket_count, sizeof(struct fc_hash_link *));
    if (!grown.buckets)
        return false;
    for (size_t i = 0; i < table->bucket_count; i++) {
        for (struct fc_hash_link *link = table->buckets[i], *next; link; link = next) {
            next = link->next;
            insert_link(&grown, link);
        }
    }
    fc_hash_release(table);
    *table = grown;
    return true;
}

struct fc_hash_link *fc_hash_find(const struct fc_hash_table *table, struct fc_hash_key key) {
    return table->count ? *find_slot(table, key) : NULL;
}

bool fc_hash_add(struct fc_hash_table *table, struct fc_hash_link *link, struct fc_hash_key key) {
    if (table->count == table->bucket_count && !grow_table(table))
        return false;
    link->key = key;
    insert_link(table, link);
    return true;
}

void fc_hash_remove(struct fc_hash_table *table, const struct fc_hash_link *link) {
    struct fc_hash_link **slot = find_slot(table, link->key);
    assert(*slot == link);
    *slot = link->next;
    table->count--;
}

void fc_hash_release(struct fc_hash_table *table) {
    free((void *)table->buckets);
    *table = (struct fc_hash_table){0};
}
