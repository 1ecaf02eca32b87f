/* The results that later tasks will take (flow.h), by line. A file has told which those are. A
 * stream cannot, so its latest results that have an id are kept too. */
#ifndef FC_TASKS_KEPT_H
#define FC_TASKS_KEPT_H

#include "proto/support/hash_table.h"
#include "proto/support/list.h"
#include "proto/value.h"

struct fc_kept_results {
    struct fc_hash_table by_line;
    struct fc_list all, unwanted; /* the second has the oldest first */
    size_t unwanted_count, unwanted_bytes;
};

#define FC_MOST_UNWANTED 1024
#define FC_MOST_UNWANTED_MEBIBYTES 32

void fc_kept_init(struct fc_kept_results *kept);
void fc_kept_release(struct fc_kept_results *kept);

/* Each use is announced, and later given up. The first is false when out of memory. */
bool fc_kept_want(struct fc_kept_results *kept, uint32_t line);
void fc_kept_give_up(struct fc_kept_results *kept, uint32_t line);
bool fc_kept_is_wanted(const struct fc_kept_results *kept, uint32_t line);

/* Shares the result. Without memory it is not kept. */
void fc_kept_put(struct fc_kept_results *kept, uint32_t line, const farcall_value *result);
const farcall_value *fc_kept_find(const struct fc_kept_results *kept, uint32_t line);

#endif
