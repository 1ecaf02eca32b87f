/* Which samples of a user's kernel an executor is making. It lies in the memory that the supervisor
 * shares, which can then name the sample that has crashed or that does not end. */
#ifndef FC_WORKER_POSITIONS_H
#define FC_WORKER_POSITIONS_H

#include "proto/sample_range.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/types.h>

/* A thread that gets this from its supervisor abandons its batch, and makes the same samples one at
 * a time. Its task gives no result. The threads of a team do not block this signal. */
#define FC_NARROW_SIGNAL SIGTRAP

/* One for the GPU, and one for each of the most threads that --threads allows. */
#define FC_POSITIONS (1 + 4096)

/* Only its thread writes it, as often as once a sample, so it has a cache line to itself. */
struct fc_position {
    _Alignas(64) volatile uint64_t first;
    volatile uint64_t count; /* 0 outside a kernel */
    volatile pid_t thread;   /* 0 for the GPU */
};

struct fc_positions {
    atomic_uint used; /* of the items */

    /* The first thread to crash fills this in. */
    struct {
        atomic_bool is_claimed;
        struct fc_sample_range samples; /* none if no kernel has crashed */
        bool is_stack_overflow;
        char line[512]; /* "kernel.c:12", under --check */
    } crash;

    struct fc_position items[FC_POSITIONS];
};

static inline void fc_position_set(struct fc_position *position, uint64_t first, uint64_t count) {
    position->first = first;
    position->count = count;
}

#endif
