/* Which line of a task file has which id. A stream may have millions, so ids that count along with
 * their lines, such as the default ones or run0, run1, …, cost one byte each. */
#ifndef FC_TASKS_IDS_H
#define FC_TASKS_IDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A byte of flags for each line. All zero is empty. */
struct fc_marks {
    uint8_t *bytes;
    size_t count, capacity;
};

bool fc_mark(struct fc_marks *marks, uint32_t line, unsigned bits); /* false when out of memory */

static inline bool fc_is_marked(const struct fc_marks *marks, uint32_t line, unsigned bits) {
    return line < marks->count && marks->bytes[line] & bits;
}

/* All zero is empty. A failed allocation sticks in `failed`. */
struct fc_ids {
    struct fc_marks in_series;
    struct fc_id_series {
        char *prefix;
        int width;
        int64_t offset; /* of the id's number from its line's */
    } learnt;
    void *others; /* a search tree */
    bool failed;
};

/* The id's line, or 0. */
uint32_t fc_ids_find(const struct fc_ids *ids, const char *id);

/* A NULL id is the line's number. Returns 0, or the line that has this id already. */
uint32_t fc_ids_add(struct fc_ids *ids, const char *id, uint32_t line);

void fc_ids_release(struct fc_ids *ids);

#endif
