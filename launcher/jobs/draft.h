/* A file that is written out of sight, and takes its name only when it is whole. Until then an
 * earlier file of that name stays as it is. */
#ifndef FC_JOBS_DRAFT_H
#define FC_JOBS_DRAFT_H

#include "proto/error.h"

#include <limits.h>
#include <pthread.h>
#include <stddef.h>
#include <stdint.h>

struct fc_draft {
    const char *path;
    int file;
    char temporary[PATH_MAX]; /* empty while the file has no name at all */
    uint64_t tag;             /* in the first bytes of a lasting draft; otherwise 0 */
    bool is_kept;             /* when it is closed unpublished */
    bool drops_synced;        /* what has reached the disk is dropped from the page cache */

    size_t unsynced_bytes; /* written since the last sync began */
    bool is_syncing;
    pthread_t syncer;
    int sync_failure; /* an errno, to be read once the syncer has ended */
};

/* Makes the absolute path that `name` stands for, and fails with FARCALL_BAD_INPUT unless a file of
 * `bytes` can be put there now. It leaves nothing behind. `journal`, which may be NULL, must name
 * another file. */
bool fc_draft_check(const char *name, double bytes, const char *journal, char path[PATH_MAX],
                    farcall_error **error);

/* These fail with FARCALL_TASK_FAILED. `path` outlives the draft, which is closed in any case. */
bool fc_draft_open(struct fc_draft *draft, const char *path, farcall_error **error);
bool fc_draft_write(struct fc_draft *draft, uint64_t offset, const void *data, size_t size,
                    farcall_error **error);
bool fc_draft_publish(struct fc_draft *draft, farcall_error **error);

/* A draft that a later run can take up: PATH.farcall-part, known by a random tag in its first eight
 * bytes, which the caller overwrites last. It is the earlier one, with `is_kept` set, if that has
 * this tag and at least `bytes`. */
bool fc_draft_open_lasting(struct fc_draft *draft, const char *path, uint64_t tag, uint64_t bytes,
                           farcall_error **error);

/* Another descriptor of it, to sync; or -1 if what was written so far may be lost. */
int fc_draft_share(struct fc_draft *draft);

/* Whether there is such a draft, which has part of its room already. */
bool fc_draft_has_lasted(const char *name);

/* Removes it, unless it was published or is kept. */
void fc_draft_close(struct fc_draft *draft);

#endif
