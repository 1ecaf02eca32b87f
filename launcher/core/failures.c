/* Telling a bad worker or host from bad tasks, by who else fails.
 *
 * A worker that fails at once is always the first to be free, so it would take the whole queue. It
 * is set aside when it, or its host, has failed more tasks in a row than the others' share of
 * failures can explain. It then leaves to the others what they can take (elsewhere.c), so setting
 * all aside would change nothing. The verdict is never final: after a pause it gets another task,
 * and each further failure doubles the pause. */
#include "launcher/core/inside.h"

#include <math.h>
#include <string.h>

/* A run of failures is no accident if it is less likely than this. With the least share, that
 * takes three. */
#define LEAST_CHANCE 0.002
#define LEAST_FAILURE_SHARE 0.1

/* The weight that an answer keeps, each time its worker gives another. */
#define FADING 0.95

#define FIRST_PAUSE_SECONDS 1.0
#define NOTICEABLE_PAUSE_SECONDS 4.0
#define LONGEST_PAUSE_SECONDS 600.0

/* What the workers elsewhere show. */
struct witnesses {
    double failures, answers;
    double last_success; /* of those whose last task did not fail */
    bool any_is_well;
};

void fc_failures_find_host(struct fc_core *core, struct fc_worker *worker) {
    for (size_t i = 0; i < core->worker_count && worker->facts.host; i++) {
        struct fc_worker *other = core->workers[i];
        if (other != worker && strcmp(fc_worker_host(other), worker->facts.host) == 0) {
            worker->first_on_host = other->first_on_host;
            return;
        }
    }
}

/* One that is only busy may yet show the tasks to be sound, if it runs one like those that failed.
 */
static bool is_doing_well(const struct fc_worker *other, const struct fc_worker *failing) {
    const struct fc_task *running = fc_first_task(other);
    if (other->failures.own.length)
        return false;
    return other->failures.last_success >= failing->failures.own.began ||
           (running && running->job &&
            running->job->plan.duration_key == failing->failures.last_duration_key);
}

static struct witnesses hear_witnesses(const struct fc_core *core, const struct fc_worker *worker,
                                       bool of_other_hosts) {
    struct witnesses witnesses = {.last_success = -INFINITY};
    for (size_t i = 0; i < core->worker_count; i++) {
        const struct fc_worker *other = core->workers[i];
        if (other == worker || !other->ready ||
            (of_other_hosts && other->first_on_host == worker->first_on_host))
            continue;
        witnesses.failures += other->failures.faded_failures;
        witnesses.answers += other->failures.faded_answers;
        if (!is_doing_well(other, worker))
            continue;
        witnesses.any_is_well = true;
        witnesses.last_success = fmax(witnesses.last_success, other->failures.last_success);
    }
    return witnesses;
}

static bool is_no_accident(const struct fc_streak *streak, struct witnesses witnesses) {
    double share = fmax(witnesses.failures / fmax(witnesses.answers, 1), LEAST_FAILURE_SHARE);
    return witnesses.any_is_well && pow(share, streak->length) < LEAST_CHANCE;
}

/* The run of failures that tells against the worker, with those that show it; or NULL. */
static struct fc_streak *find_evidence(const struct fc_core *core, struct fc_worker *worker,
                                       struct witnesses *witnesses) {
    struct fc_streak *streaks[] = {&worker->first_on_host->failures.host, &worker->failures.own};
    for (size_t i = 0; i < 2; i++) {
        if (streaks[i]->length < 2)
            continue;
        *witnesses = hear_witnesses(core, worker, streaks[i] != &worker->failures.own);
        if (is_no_accident(streaks[i], *witnesses))
            return streaks[i];
    }
    return NULL;
}

/* Others that are only busy prove nothing yet, so the user hears of it once one has succeeded, or
 * once the pause is long enough to be noticed. */
static void tell_if_shown(struct fc_core *core, const struct fc_worker *worker,
                          struct fc_streak *streak, struct witnesses witnesses) {
    bool is_shown = witnesses.last_success >= streak->began;
    if (streak->was_told || (!is_shown && streak->pause_seconds < NOTICEABLE_PAUSE_SECONDS))
        return;
    streak->was_told = true;
    fc_core_notice(core, FARCALL_WARNING,
                   "%s %s failed %u tasks in a row while others %s, so it is set aside and "
                   "tried only now and then. The last: %s",
                   streak == &worker->failures.own ? "a worker on" : "the node",
                   fc_worker_host(worker), streak->length,
                   is_shown ? "succeed" : "are still running theirs",
                   farcall_error_message(worker->failures.last_cause));
}

static void take_worker_back(struct fc_core *core, struct fc_worker *worker) {
    worker->is_set_aside = false;
    fc_scheduler_offer_work(&core->scheduler, worker);
}

static void lengthen_streak(struct fc_streak *streak, double now) {
    if (!streak->length++)
        streak->began = now;
}

void fc_failures_note_success(struct fc_worker *worker, double now) {
    struct fc_failures *failures = &worker->failures;
    failures->faded_failures *= FADING;
    failures->faded_answers = FADING * failures->faded_answers + 1;
    failures->last_success = now;
    failures->own = worker->first_on_host->failures.host = (struct fc_streak){0};
    worker->is_set_aside = false;
}

void fc_failures_note_failure(struct fc_core *core, struct fc_worker *worker, struct fc_task *task,
                              const farcall_error *cause) {
    struct fc_failures *failures = &worker->failures;
    double now = core->now;
    if (!task || !task->job || task->job->only)
        return;
    task->failed_on[task->failed_on_count++ % FC_FAILURES_REMEMBERED] = worker;
    task->failed_at = now;
    failures->last_duration_key = task->job->plan.duration_key;
    failures->faded_failures = FADING * failures->faded_failures + 1;
    failures->faded_answers = FADING * failures->faded_answers + 1;
    farcall_error_free(failures->last_cause);
    failures->last_cause = NULL;
    fc_error_copy(&failures->last_cause, cause);
    lengthen_streak(&failures->own, now);
    lengthen_streak(&worker->first_on_host->failures.host, now);

    struct witnesses witnesses;
    struct fc_streak *streak = find_evidence(core, worker, &witnesses);
    if (!streak || worker->is_set_aside)
        return;
    streak->pause_seconds =
        fmin(fmax(2 * streak->pause_seconds, FIRST_PAUSE_SECONDS), LONGEST_PAUSE_SECONDS);
    failures->seconds_aside = streak->pause_seconds;
    worker->is_set_aside = true;
    tell_if_shown(core, worker, streak, witnesses);
}

void fc_failures_tick(struct fc_core *core, struct fc_worker *worker) {
    struct witnesses witnesses;
    if (!worker->is_set_aside)
        return;
    struct fc_streak *streak = find_evidence(core, worker, &witnesses);
    if (streak)
        tell_if_shown(core, worker, streak, witnesses);
    worker->failures.seconds_aside -= core->policy.tick_seconds;
    if (!streak || worker->failures.seconds_aside < 0)
        take_worker_back(core, worker);
    else
        fc_scheduler_offer_work(&core->scheduler, worker); /* which nobody else may be left to do */
}
