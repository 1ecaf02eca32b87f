/* Replies as a NumPy .npz file. Each number, text, list and array in a reply becomes an array, and
 * the keys of the maps that lead to it, joined by dots, become its name. */
#ifndef FC_JOBS_NPZ_H
#define FC_JOBS_NPZ_H

#include "launcher/jobs/draft.h"

#include <farcall/value.h>

/* With `is_sweep`, what may differ between replies gains a first axis with a row for each. Where a
 * reply lacks something, its row holds NaN, zero or no text. Otherwise there is one reply. */
struct fc_npz_contents {
    const farcall_value *const *replies;
    size_t count;
    bool is_sweep;
};

/* The file takes its name only when it is whole. */
bool fc_npz_write(const char *path, const struct fc_npz_contents *contents, farcall_error **error);

#endif
