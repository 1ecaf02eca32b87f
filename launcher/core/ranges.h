/* A set of units, as sorted ranges with a gap between each two. All zero is empty. */
#ifndef FC_CORE_RANGES_H
#define FC_CORE_RANGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct fc_range {
    uint64_t first, end; /* `end` is the first unit after it */
};

struct fc_ranges {
    struct fc_range *items;
    size_t count, capacity;
    uint64_t units;
};

/* False, with nothing changed, for units that are in the set already, or when out of memory. */
bool fc_ranges_add(struct fc_ranges *ranges, uint64_t first, uint64_t count);

/* As that for each of them, but those before a failure stay added. */
bool fc_ranges_add_all(struct fc_ranges *ranges, const struct fc_range *more, size_t count);

/* Overwrites `copy`. False when out of memory. */
bool fc_ranges_copy(struct fc_ranges *copy, const struct fc_ranges *ranges);
void fc_ranges_release(struct fc_ranges *ranges);

/* The unit after its highest, or 0. */
static inline uint64_t fc_ranges_end(const struct fc_ranges *ranges) {
    return ranges->count ? ranges->items[ranges->count - 1].end : 0;
}

#endif
