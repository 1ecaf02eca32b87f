#include "worker/pace.h"

#include <assert.h>
#include <math.h>

#define MOST_QUEUED 8

/* A shorter time is mostly overhead, and would make a quick task look long. */
#define TELLING_SECONDS 0.01

struct fc_pace fc_pace_start(struct fc_pace_limits limits, uint64_t count, bool may_stop,
                             double now) {
    assert(limits.wave && limits.first >= limits.wave);
    assert(limits.most >= limits.first + limits.wave);
    return (struct fc_pace){.limits = limits,
                            .may_stop = may_stop,
                            .left = count,
                            .piece = limits.first,
                            .started = now,
                            .round_started = now};
}

struct fc_piece fc_pace_take(struct fc_pace *pace) {
    struct fc_piece piece = {pace->taken, pace->piece};
    if (pace->left < pace->piece + pace->limits.wave) /* the rest would be no whole wave */
        piece.count = pace->left;
    pace->taken += piece.count;
    pace->left -= piece.count;
    pace->queued++;
    return piece;
}

bool fc_pace_may_queue(const struct fc_pace *pace) {
    return pace->left && pace->timed && !pace->may_stop && pace->queued < MOST_QUEUED;
}

static uint64_t choose_piece_size(const struct fc_pace *pace, double rate) {
    const struct fc_pace_limits *limits = &pace->limits;
    double size = fmin(rate * FC_PIECE_SECONDS, (double)pace->piece * limits->growth);
    uint64_t waves = (uint64_t)(size / (double)limits->wave);
    uint64_t most_waves = limits->most / limits->wave - 1; /* the last piece may take one more */
    if (waves > most_waves)
        waves = most_waves;
    return waves ? waves * limits->wave : limits->wave;
}

void fc_pace_record(struct fc_pace *pace, double now) {
    double seconds = fmax(now - pace->round_started, 1e-7);
    double rate = (double)(pace->taken - pace->timed) / seconds;
    pace->piece = choose_piece_size(pace, rate);
    pace->timed = pace->taken;
    pace->queued = 0;
    pace->round_started = now;

    double spent = now - pace->started, needed = (double)pace->left / rate;
    if (pace->may_stop && spent >= TELLING_SECONDS && spent + needed > FC_PACE_PATIENCE_SECONDS)
        pace->left = 0;
}
