/* Seats that end at a known time, and how many seats the waiting work could use.
 *
 * A seat that has only just begun is fresh. It takes any task, since no other will have more time,
 * and a task that it cannot finish fails. Later it declines what is expected to take too long. */
#include "launcher/core/seat.h"

#include <math.h>

/* A seat is fresh for this part of its life, within these bounds in seconds. */
#define FRESH_PART 0.1
#define LEAST_FRESH 2.0
#define MOST_FRESH 30.0

#define ESTIMATE_MARGIN 1.25

/* A job that is split is worth another seat for each this many seconds of one seat's work. */
#define SECONDS_PER_SEAT 10.0

void fc_scheduler_set_deadline(struct fc_scheduler *scheduler, struct fc_seat *seat, double began,
                               double deadline) {
    seat->deadline = deadline;
    seat->fresh_until =
        began + fmin(fmax(FRESH_PART * (deadline - began), LEAST_FRESH), MOST_FRESH);
    if (seat->has_declined)
        fc_seat_changed(scheduler, seat);
    seat->has_declined = false;
}

bool fc_seat_can_finish(const struct fc_seat *seat, const struct fc_task *tried, double estimate,
                        double now) {
    double needed = fmax(ESTIMATE_MARGIN * estimate, tried ? 2 * tried->outlasted : 0);
    return !seat->deadline || now <= seat->fresh_until || now + needed <= seat->deadline;
}

void fc_scheduler_seat_expired(struct fc_scheduler *scheduler, struct fc_seat *seat,
                               const farcall_error *too_long, double now) {
    struct fc_task *running = seat->task_count ? fc_task_at(seat->tasks.next) : NULL;
    fc_scheduler_pause_seat(scheduler, seat);
    if (!running || !running->job)
        return;
    running->outlasted = fmax(running->outlasted, now - seat->busy_since);
    bool can_shrink = running->is_split && !running->job->plan.fixed_chunk && running->count > 1;
    if (seat->busy_since <= seat->fresh_until && (!can_shrink || running->outlasted > MOST_FRESH))
        fc_scheduler_end_job(scheduler, running->job, too_long);
}

static double seats_worth(const struct fc_job *job) {
    double rate = 0, seats = 0;
    for (size_t i = 0; i < job->share_count; i++) {
        rate += job->shares[i].rate;
        seats += job->shares[i].rate > 0;
    }
    return rate > 0 ? (double)(job->plan.units - job->done) / (rate / seats) / SECONDS_PER_SEAT : 0;
}

static double demand_of(const struct fc_list *jobs, size_t per_split_job, size_t most) {
    double demand = 0;
    for (const struct fc_list *at = jobs->next; at != jobs && demand < (double)most;
         at = at->next) {
        const struct fc_job *job = FC_CONTAINER_OF(at, struct fc_job, in_queue);
        demand += job->plan.first_chunk ? fmax(seats_worth(job), (double)per_split_job) : 1;
    }
    return demand;
}

size_t fc_scheduler_demand(const struct fc_scheduler *scheduler, size_t per_split_job,
                           size_t most) {
    const struct fc_list *parties = &scheduler->parties, *seats = &scheduler->seats;
    double demand = demand_of(&scheduler->jobs, per_split_job, most);
    for (const struct fc_list *at = parties->next; at != parties; at = at->next) {
        const struct fc_party *party = FC_CONTAINER_OF(at, struct fc_party, link);
        size_t usable = party->chosen_count ? party->chosen_count : most;
        if (!party->is_paused)
            demand += fmin(demand_of(&party->jobs, per_split_job, most), (double)usable);
    }
    for (const struct fc_list *at = seats->next; demand > 0 && at != seats; at = at->next) {
        const struct fc_seat *seat = FC_CONTAINER_OF(at, struct fc_seat, in_seats);
        demand += seat->task_count && !fc_task_at(seat->tasks.next)->is_split;
    }
    return (size_t)fmin(demand, (double)most);
}
