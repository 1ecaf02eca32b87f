/* Cuts a task's samples into pieces: launches on a GPU, or runs on a CPU between which the clock is
 * read. A launch cannot be cancelled, and a GPU that drives a display ends long ones, so the first
 * piece is small and later ones aim at 100 ms. But none is less than a wave, however long that
 * takes: fewer samples would take as long and leave the device idle.
 *
 * The caller works in rounds. It takes a piece, takes more while fc_pace_may_queue allows, waits
 * for them all, and calls fc_pace_record. It has finished when nothing is left. */
#ifndef FC_WORKER_PACE_H
#define FC_WORKER_PACE_H

#include <stdbool.h>
#include <stdint.h>

#define FC_PIECE_SECONDS 0.1

/* A task that may stop early does so once it is seen to need more than this. */
#define FC_PACE_PATIENCE_SECONDS 0.25

struct fc_pace_limits {
    uint64_t wave;   /* the samples that the device works on at once */
    uint64_t first;  /* the size of the first piece, a multiple of the wave */
    uint64_t most;   /* of any piece; at least a wave over the first */
    unsigned growth; /* from one round to the next, at most */
};

struct fc_pace {
    struct fc_pace_limits limits;
    bool may_stop;
    uint64_t taken, left;

    uint64_t piece;
    uint64_t timed;  /* the samples of the rounds that are over */
    unsigned queued; /* pieces in this round */
    double started, round_started;
};

struct fc_piece {
    uint64_t offset, count; /* the offset is from the task's first sample */
};

struct fc_pace fc_pace_start(struct fc_pace_limits limits, uint64_t count, bool may_stop,
                             double now);

struct fc_piece fc_pace_take(struct fc_pace *pace);

/* Whether to queue another piece behind those that run, so that the device never waits for it. */
bool fc_pace_may_queue(const struct fc_pace *pace);

/* Ends a round. With `may_stop` this can give up the samples that are left. */
void fc_pace_record(struct fc_pace *pace, double now);

#endif
