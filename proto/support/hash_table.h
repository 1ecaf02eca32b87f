/* A hash table with keys of 128 bits, whose links live inside its items. It owns only its buckets.
 * All zero is an empty table. */
#ifndef FC_SUPPORT_HASH_TABLE_H
#define FC_SUPPORT_HASH_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct fc_hash_key {
    uint64_t low, high;
};

struct fc_hash_link {
    struct fc_hash_link *next;
    struct fc_hash_key key;
};

struct fc_hash_table {
    struct fc_hash_link **buckets;
    size_t bucket_count, count;
};

struct fc_hash_link *fc_hash_find(const struct fc_hash_table *table, struct fc_hash_key key);

/* The table must not have the key yet. False when out of memory. */
bool fc_hash_add(struct fc_hash_table *table, struct fc_hash_link *link, struct fc_hash_key key);
void fc_hash_remove(struct fc_hash_table *table, const struct fc_hash_link *link);
void fc_hash_release(struct fc_hash_table *table);

#endif
