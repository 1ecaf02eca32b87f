/* What the scheduler's own files share: the bookkeeping of a seat's tasks. */
#ifndef FC_CORE_SEAT_H
#define FC_CORE_SEAT_H

#include "launcher/core/scheduler.h"

/* Long enough that a round trip costs under 1%, short enough that other jobs get their turn. */
#define FC_TARGET_SECONDS 0.05

/* A task under this is short: it is sent ahead, and its result may wait for the next one's. */
#define FC_SHORT_SECONDS 0.001

static inline struct fc_task *fc_task_at(struct fc_list *link) {
    return FC_CONTAINER_OF(link, struct fc_task, link);
}

void fc_seat_add_task(struct fc_scheduler *scheduler, struct fc_seat *seat, struct fc_task *task);
void fc_seat_remove_task(struct fc_scheduler *scheduler, struct fc_seat *seat,
                         struct fc_task *task);

/* Starts the clocks of the task that is now first. */
void fc_seat_begin_first_task(struct fc_seat *seat, double now);

/* Whether a task may be sent to it now. */
bool fc_seat_has_room(const struct fc_seat *seat);

/* Whether it has the time for a task. `tried` is NULL for one that is still to be cut. */
bool fc_seat_can_finish(const struct fc_seat *seat, const struct fc_task *tried, double estimate,
                        double now);

/* Files the seat by what it can take, after any change to it. */
void fc_seat_changed(struct fc_scheduler *scheduler, struct fc_seat *seat);
void fc_seat_file(struct fc_scheduler *scheduler, struct fc_seat *seat);

struct fc_list *fc_queue_of(struct fc_scheduler *scheduler, struct fc_job *job);

/* parties.c */
void fc_party_add_job(struct fc_scheduler *scheduler, struct fc_job *job);
void fc_party_remove_job(struct fc_party *party);
void fc_seat_set_holder(struct fc_seat *seat, struct fc_party *party);
bool fc_parties_are_waiting(const struct fc_scheduler *scheduler);
bool fc_party_has_idle_seat(const struct fc_scheduler *scheduler, const struct fc_party *party);

/* The queue whose turn it is on this seat, which may be the seat's own; or NULL. */
struct fc_list *fc_parties_next_queue(struct fc_scheduler *scheduler, struct fc_seat *seat);

#endif
