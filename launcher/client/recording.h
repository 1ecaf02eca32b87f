/* A pool's jobs in their journals: results that are there already, progress on its way to the disk,
 * and results that are held back until they have reached it. */
#ifndef FC_CLIENT_RECORDING_H
#define FC_CLIENT_RECORDING_H

#include "launcher/jobs/job.h"

#include <uv.h>

struct fc_recorder {
    struct fc_author author; /* in the journal of the pool's own options; with none, all zero */
    uv_timer_t timer;
    struct fc_list saving;  /* futures that have ended, in the order of their last writes */
    struct fc_list unsaved; /* recordings with progress that their journal lacks */
    atomic_bool has_failure;
    bool uses_no_workers; /* of its own, so that any which the journal has must be sent away */
    bool has_met_job;
};

/* One future's part in its journal. */
struct fc_recording {
    struct fc_claim claim;
    farcall_future *future;
    struct fc_list in_unsaved;
    struct fc_ranges done;
    farcall_value *first_pass; /* its progress at its end, from which a larger count can go on */
    uint64_t attempts;         /* of a command, in all runs; 0 until it has begun in this one */
    unsigned rounds_writing, rounds_to_rest;
    bool was_looked_up, is_recalled;
    bool has_lost_track; /* for want of memory, so that only its result can be saved */
};

/* The first is for the thread that opens the pool, and waits for the journal if it must. */
bool fc_recorder_enter(farcall_pool *pool, farcall_error **error);
void fc_recorder_leave(farcall_pool *pool);

/* Settles the futures whose writes are done. With `is_last` it waits for all writes. */
void fc_recorder_collect(farcall_pool *pool, bool is_last);

/* Gives the future a recording if its job or its pool has a journal. For the submitting thread,
 * which abandons it if the future is then not submitted. */
bool fc_recording_open(farcall_future *future, farcall_error **error);
void fc_recording_abandon(farcall_future *future);

/* The rest are for a future that has a recording. */

/* True if the job need not or cannot run; the future then has its result or its error. */
bool fc_recording_recall(farcall_future *future);

/* resuming.c. In place of `begin`, for a kind that resumes. It tells the submission what need not
 * run. */
bool fc_recording_resume(farcall_future *future);

void fc_recording_note_attempt(farcall_future *future, uint64_t number); /* as it begins */
void fc_recording_note_done(farcall_future *future, const struct fc_ranges *units);
void fc_recording_end_first_pass(farcall_future *future); /* while its units are as planned */
void fc_recording_begin_pass(farcall_future *future);     /* any but the first */

/* For a job that has ended, while its run has its state. True if the future must wait in `saving`;
 * otherwise it has no recording any more. */
bool fc_recording_conclude(farcall_future *future);

#endif
