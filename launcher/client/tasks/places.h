/* The places in a journal of commands that are known by their values. A place's number is a hash of
 * those, so adding or removing other commands does not move it. Its part counts the equal ones that
 * came before. */
#ifndef FC_TASKS_PLACES_H
#define FC_TASKS_PLACES_H

#include "launcher/journal/format.h"
#include "proto/support/hash_table.h"

/* All zero has seen none. */
struct fc_places {
    struct fc_hash_table seen;
    struct fc_seen_values *newest;
};

/* Journals store it, so it must never change. It is FNV-1a. */
uint64_t fc_hash_text(const char *text, size_t size);

/* The number is never as small as a line's. False when out of memory. */
bool fc_places_take(struct fc_places *places, const char *values, size_t size,
                    struct fc_key *place);
void fc_places_release(struct fc_places *places);

#endif
