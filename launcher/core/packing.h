/* Packing shaped tasks (placement.h) onto the nodes' inventories. From the bottom up:
 *
 *     slots.c         which slot a rank runs in
 *     placing.c       a placement's life
 *     fitting.c       which nodes have room for a job, and which of those it gets
 *     reservation.c   keeping room for a task that smaller ones would always overtake
 *     reasons.c       why a task waits, or can never run
 *     packing.c       the order in which waiting tasks are tried, also against plain ones
 *     shaping.c       the allocations that an elastic pool asks for on their behalf
 *
 * A pool that has no shaped tasks runs none of this. */
#ifndef FC_CORE_PACKING_H
#define FC_CORE_PACKING_H

#include "launcher/core/inside.h"
#include "launcher/core/load.h"
#include "launcher/core/placement.h"

/* slots.c */

/* An idle slot of the rank's node, or a new one. NULL when out of memory. */
struct fc_worker *fc_slots_choose(struct fc_core *core, const struct fc_rank *rank);

/* As it is sent a rank. */
void fc_slots_note_use(struct fc_worker *slot, const struct fc_plan *plan);
void fc_slots_tick(struct fc_core *core);

/* placing.c */

/* Takes over a placement whose ranks have their nodes and resources, and grants those. */
void fc_placing_begin(struct fc_core *core, struct fc_placement *placement);

/* Gives up those that have ended or cannot start, and queues their jobs again if need be. */
void fc_placing_release(struct fc_core *core);
void fc_placing_start_ready(struct fc_core *core);
void fc_placing_free_all(struct fc_core *core);

/* fitting.c */

enum fc_view {
    FC_WHAT_IS_FREE,
    FC_WHAT_IS_UNRESERVED, /* and free */
    FC_ALL_THERE_IS
};

/* Takes away what the job's submitter may not use. */
void fc_fitting_narrow(const struct fc_inventory *inventory, const struct fc_job *job,
                       struct fc_resources *resources);

/* Sets each inventory's `room`, and returns their sum. */
uint64_t fc_fitting_count_room(struct fc_core *core, const struct fc_job *job, enum fc_view view);

/* Places the job if there is room for all of its ranks, and says whether there was. */
bool fc_fitting_place(struct fc_core *core, struct fc_job *job, enum fc_view view);

/* Brings `is_too_large` up to date, for a shape that has a job waiting. */
void fc_fitting_judge(struct fc_core *core, struct fc_shape *shape);

/* How many of the job's ranks the allocation held when it was new. */
uint64_t fc_fitting_count_room_when_new(const struct fc_core *core, const struct fc_job *job,
                                        const struct fc_allocation *allocation);

static inline bool fc_allocation_awaits_deadline(const struct fc_allocation *allocation) {
    return allocation && allocation->news < FC_RUNNING;
}

/* reservation.c */
void fc_reservation_make(struct fc_core *core, struct fc_job *job);
void fc_reservation_drop(struct fc_core *core);

/* After the nodes' free resources have been counted. */
void fc_reservation_review(struct fc_core *core);

/* Whether the job, which may be plain, may use what is reserved. */
bool fc_reservation_admits(const struct fc_core *core, const struct fc_job *job);

/* reasons.c: these fail the shape's waiting jobs. The first says what the pool has. */
void fc_shape_refuse_as_too_large(struct fc_core *core, struct fc_shape *shape);
void fc_shape_refuse(struct fc_core *core, struct fc_shape *shape, farcall_status status,
                     const char *because);

/* packing.c */
void fc_packing_advance(struct fc_core *core);
void fc_packing_tick(struct fc_core *core);
void fc_packing_release(struct fc_core *core);

/* shaping.c */
void fc_shaping_tick(struct fc_core *core);

static inline bool fc_shape_is_waiting(const struct fc_shape *shape) {
    return !fc_list_is_empty(&shape->jobs) && !(shape->submitter && shape->submitter->is_paused);
}

#endif
