/* What a worker has measured of one job so far. It may last for many tasks, and its parts stay
 * where they are made, with each thread or on the GPU, until it is collected. */
#ifndef FC_WORKER_KERNEL_PARTIAL_H
#define FC_WORKER_KERNEL_PARTIAL_H

#include "kernels/user/interface.h"
#include "proto/measured.h"

#include <stdatomic.h>

/* The part of one member of a CPU's team. */
struct fc_member_part {
    struct fc_measured *measured; /* the first member's is the partial's own */
    struct fc_sink sink;
};

struct fc_partial {
    struct fc_measured *measured;  /* its count is of all the parts */
    struct fc_gpu_tallies *on_gpu; /* or NULL */
    atomic_bool lacks_memory;      /* then it is of no more use */

    unsigned member_count;
    struct fc_member_part *members[]; /* each is NULL until it is needed */
};

/* NULL when out of memory. */
struct fc_partial *fc_partial_new(const struct fc_measures *measures, unsigned team_size);
void fc_partial_free(struct fc_partial *partial);

/* For the member's own thread. NULL when out of memory, which the partial then remembers. */
struct fc_member_part *fc_partial_part_of(struct fc_partial *partial,
                                          const struct fc_measures *measures, unsigned member);

/* Brings all the parts together, as the value of a task's result. */
farcall_value *fc_partial_collect(struct fc_partial *partial, farcall_error **error);

#endif
