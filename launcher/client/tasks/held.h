/* Results that wait for an earlier task's, with the option "keep-order". However large they are,
 * the workers go on. The first 32 MiB stay as values, since encoding would slow down small tasks.
 * Later ones become journal records in a scratch, which moves to the disk in its turn. */
#ifndef FC_TASKS_HELD_H
#define FC_TASKS_HELD_H

#include "proto/support/scratch.h"
#include "proto/value.h"

/* All zero is empty. */
struct fc_held_results {
    size_t weight; /* of those that are values */
    struct fc_scratch scratch;
};

struct fc_held_result {
    farcall_value *value; /* or else: */
    struct fc_scratch_item record;
    size_t weight;
};

/* Putting takes over the result. Taking gives NULL if it cannot be read back. */
struct fc_held_result fc_held_put(struct fc_held_results *all, farcall_value *result);
farcall_value *fc_held_take(struct fc_held_results *all, struct fc_held_result held);

#endif
