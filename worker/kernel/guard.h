/* Runs a user's kernel on a CPU so that whatever goes wrong in it names its sample.
 *
 * Each thread keeps its position up to date (worker/positions.h). A crash is noted there before it
 * ends the executor. If the position is a batch, its samples are first made again, one at a time.
 * Under --check, a fault ends the thread's share of the run and is kept as the run's error. */
#ifndef FC_WORKER_KERNEL_GUARD_H
#define FC_WORKER_KERNEL_GUARD_H

#include "worker/cpu/team.h"
#include "worker/kernel/build.h"
#include "worker/positions.h"

/* Until this is called, positions lie in the process's own memory. */
void fc_guard_share(struct fc_positions *positions);

/* One run of a team. The members after `object` start as zero. */
struct fc_guard {
    fc_summarise *make_samples; /* it has to move fc_guard_position along */
    void *context;
    const struct fc_object *object;

    farcall_error *fault; /* of the lowest sample that has one */
    uint64_t faulty_sample;
};

/* The fc_summarise to give a team, with the guard as its context. */
void fc_guard_make_samples(void *guard, unsigned member, uint64_t first, uint64_t count,
                           struct fc_summary *summaries);

/* After the run: fails if a sample had a fault. */
bool fc_guard_finish(struct fc_guard *guard, farcall_error **error);

/* These two are for code that runs within make_samples. The second takes over the error, whose
 * message is to name no sample. */
struct fc_position *fc_guard_position(void);
_Noreturn void fc_guard_fail(farcall_error *fault);

/* The samples that the GPU has been given and has not finished. */
struct fc_position *fc_guard_gpu_position(void);

#endif
