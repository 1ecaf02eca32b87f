/* Arrays that grow, and a loop over the items of a value. */
#ifndef FC_SUPPORT_ARRAY_H
#define FC_SUPPORT_ARRAY_H

#include <stdlib.h>
#include <string.h>

/* Makes room for `larger` items, the new ones all zero. After NULL, nothing has changed. */
static inline void *fc_enlarge(void *items, size_t *capacity, size_t larger, size_t item_size) {
    char *enlarged = reallocarray(items, larger, item_size);
    if (enlarged) {
        memset(enlarged + *capacity * item_size, 0, (larger - *capacity) * item_size);
        *capacity = larger;
    }
    return enlarged;
}

/* Makes sure of room for `count` items, and more to come. After NULL, nothing has changed. */
static inline void *fc_grow(void *items, size_t *capacity, size_t count, size_t item_size) {
    if (count <= *capacity)
        return items;
    size_t larger = count + count / 2 + 16;
    if ((items = reallocarray(items, larger, item_size)))
        *capacity = larger;
    return items;
}

/* Runs a statement with `item` as each item of a list or map in turn. NULL has none. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FC_EACH(item, list)                                                                        \
    for (const farcall_value *item, *item##_list = (list); item##_list; item##_list = NULL)        \
        for (size_t item##_at = 0; ((item) = farcall_value_at(item##_list, item##_at)); item##_at++)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
