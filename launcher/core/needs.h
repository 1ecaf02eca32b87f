/* What a task asks for. It is part of a job's plan, so it has no pointers, bools or padding. */
#ifndef FC_CORE_NEEDS_H
#define FC_CORE_NEEDS_H

#include "proto/support/buffer.h"

#include <stdint.h>

/* GPUs are counted in parts, so that fractions add up exactly. */
#define FC_WHOLE_GPU 10000u

#define FC_MOST_RANKS 100000u

enum fc_grouping {
    FC_ALONE,
    FC_AS_RANKS, /* even if there is only one */
    FC_AS_MPI
};

/* All zero for a plain task, which has one worker. Any other is "shaped". */
struct fc_needs {
    uint32_t ranks;    /* at least 1 */
    uint32_t grouping; /* an fc_grouping */

    /* For each rank. With no cores, a lone rank has as much as one worker of its node. Each of
     * several has one GPU with its part of a worker's cores, or one core where there are no GPUs.
     */
    uint32_t gpu_parts; /* less than one GPU, or whole ones */
    uint32_t cores;
    uint64_t memory; /* bytes */
    double seconds;  /* that must be left of its allocation; or 0 */
};

static inline bool fc_needs_are_same(const struct fc_needs *one, const struct fc_needs *other) {
    return one->ranks == other->ranks && one->grouping == other->grouping &&
           one->gpu_parts == other->gpu_parts && one->cores == other->cores &&
           one->memory == other->memory && one->seconds == other->seconds;
}

/* Whether they are within the rules above, for needs that came over the wire. */
bool fc_needs_are_proper(const struct fc_needs *needs);

/* Adds words such as "4 ranks of 2 GPUs, 1 core and 8 GiB each". */
void fc_needs_describe(const struct fc_needs *needs, struct fc_buffer *text);

/* These add one amount, such as "0.5 GPU", "4 cores", "8 GiB" or "2 h". */
void fc_describe_gpus(uint32_t parts, struct fc_buffer *text);
void fc_describe_cores(uint32_t cores, struct fc_buffer *text);
void fc_describe_memory(uint64_t bytes, struct fc_buffer *text);
void fc_describe_seconds(double seconds, struct fc_buffer *text);

#endif
