/* Sharing seats between parties. A free seat goes to the party that holds the fewest others, and
 * among those to the one that has had the least time. */
#include "launcher/core/seat.h"

#include <math.h>

static struct fc_party *party_at(struct fc_list *link) {
    return FC_CONTAINER_OF(link, struct fc_party, link);
}

static struct fc_job *job_at(struct fc_list *link) {
    return FC_CONTAINER_OF(link, struct fc_job, in_queue);
}

void fc_scheduler_remove_party(struct fc_scheduler *scheduler, struct fc_party *party) {
    struct fc_list *seats = &scheduler->seats;
    for (struct fc_list *at = seats->next; party->seats_held && at != seats; at = at->next)
        if (FC_CONTAINER_OF(at, struct fc_seat, in_seats)->holder == party)
            fc_seat_set_holder(FC_CONTAINER_OF(at, struct fc_seat, in_seats), NULL);
}

void fc_scheduler_pause_party(struct fc_scheduler *scheduler, struct fc_party *party, bool pauses) {
    struct fc_list *seats = &scheduler->seats;
    bool resumes = party->is_paused && !pauses;
    party->is_paused = pauses;
    for (struct fc_list *at = seats->next; resumes && at != seats; at = at->next)
        if (!fc_list_is_empty(&FC_CONTAINER_OF(at, struct fc_seat, in_seats)->own_jobs))
            fc_seat_changed(scheduler, FC_CONTAINER_OF(at, struct fc_seat, in_seats));
}

void fc_seat_set_holder(struct fc_seat *seat, struct fc_party *party) {
    if (seat->holder)
        seat->holder->seats_held--;
    if (party)
        party->seats_held++;
    seat->holder = party;
}

/* A party saves up no time while it has no jobs. Its first job goes before others' on one seat. */
void fc_party_add_job(struct fc_scheduler *scheduler, struct fc_job *job) {
    struct fc_list *parties = &scheduler->parties;
    double least = fc_list_is_empty(parties) ? 0 : INFINITY;
    if (job->party->job_count++)
        return;
    for (struct fc_list *at = parties->next; at != parties; at = at->next)
        least = fmin(least, party_at(at)->seconds);
    job->party->seconds = least;
    fc_list_push_front(parties, &job->party->link);
    fc_list_push_front(fc_queue_of(scheduler, job), &job->in_queue);
}

void fc_party_remove_job(struct fc_party *party) {
    if (!--party->job_count)
        fc_list_remove(&party->link);
}

static bool is_waiting(const struct fc_party *party) {
    return !party->is_paused && !fc_list_is_empty(&party->jobs);
}

bool fc_parties_are_waiting(const struct fc_scheduler *scheduler) {
    for (struct fc_list *at = scheduler->parties.next; at != &scheduler->parties; at = at->next)
        if (is_waiting(party_at(at)))
            return true;
    return false;
}

bool fc_party_has_idle_seat(const struct fc_scheduler *scheduler, const struct fc_party *party) {
    for (struct fc_list *at = scheduler->idle.next; at != &scheduler->idle; at = at->next)
        if (fc_party_may_use(party, FC_CONTAINER_OF(at, struct fc_seat, in_hungry)))
            return !party || !party->is_paused;
    return false;
}

static bool precedes(const struct fc_party *one, const struct fc_party *other,
                     const struct fc_seat *seat) {
    size_t ones = one->seats_held - (seat->holder == one);
    size_t others = other->seats_held - (seat->holder == other);
    return ones != others ? ones < others : one->seconds < other->seconds;
}

/* Puts first, and returns, one of the seat's own jobs that may go on. */
static const struct fc_job *find_own_job(struct fc_seat *seat) {
    for (struct fc_list *at = seat->own_jobs.next; at != &seat->own_jobs; at = at->next) {
        if (!job_at(at)->party || !job_at(at)->party->is_paused) {
            fc_list_push_front(&seat->own_jobs, at);
            return job_at(at);
        }
    }
    return NULL;
}

struct fc_list *fc_parties_next_queue(struct fc_scheduler *scheduler, struct fc_seat *seat) {
    const struct fc_job *own = find_own_job(seat);
    struct fc_party *next = NULL;
    for (struct fc_list *at = scheduler->parties.next; at != &scheduler->parties; at = at->next)
        if (is_waiting(party_at(at)) && fc_party_may_use(party_at(at), seat) &&
            (!next || precedes(party_at(at), next, seat)))
            next = party_at(at);
    if (own && !(next && own->party && precedes(next, own->party, seat)))
        return &seat->own_jobs;
    return next ? &next->jobs : NULL;
}
