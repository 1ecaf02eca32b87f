/* The one .npz file that all points of a sweep share. */
#ifndef FC_JOBS_SWEEP_FILE_H
#define FC_JOBS_SWEEP_FILE_H

#include "launcher/jobs/job.h"

/* sweep.c: NULL if it has none, or if nothing is swept, as its only job then writes the file. */
const farcall_value *fc_sweep_answer_path(const farcall_sweep *sweep);

/* For points that are all submitted at once to one pool. Each point's job refers to this, and the
 * last to end writes the file, so that it is there for any job that follows them. It must outlive
 * their runs, and the sweep must outlive it. */
struct fc_sweep_replies {
    const farcall_sweep *sweep;
    size_t unsettled;
    bool is_saved;
    farcall_value *replies[]; /* NULL for a point that has none */
};

/* NULL for a sweep that writes no file, and with an error when out of memory. */
struct fc_sweep_replies *fc_sweep_replies_new(const farcall_sweep *sweep, farcall_error **error);
void fc_sweep_replies_free(struct fc_sweep_replies *all);

/* Once for each point, on the pool's thread. The reply is NULL if the point has failed. */
void fc_sweep_replies_add(struct fc_sweep_replies *all, size_t point, const farcall_value *reply,
                          farcall_error **error);

#endif
