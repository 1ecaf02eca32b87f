#include "worker/supervisor/search.h"

#include "proto/support/clock.h"

#include <math.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOOK_SECONDS 0.05

enum {
    LOOKS_OF_STUCK = 3,
    MOST_LOOKS = 14 /* within the second that the coordinator waits */
};

/* The executor may have overwritten anything here. */
static unsigned count_used(const struct fc_positions *positions) {
    unsigned used = atomic_load(&positions->used);
    return MIN(used, FC_POSITIONS);
}

void fc_search_reset(struct fc_search *search, struct fc_shared *shared) {
    struct fc_positions *positions = &shared->positions;
    memset(positions->items, 0, count_used(positions) * sizeof *positions->items);
    memset(&positions->crash, 0, sizeof positions->crash);
    atomic_store(&positions->used, 0);
    *search = (struct fc_search){.shared = shared, .due = INFINITY};
}

void fc_search_begin(struct fc_search *search, uint64_t task) {
    *search = (struct fc_search){.shared = search->shared, .due = fc_now(), .task = task};
}

/* Threads take samples in order, so one that is stuck is soon behind all others. */
static const struct fc_position *find_hindmost(const struct fc_positions *positions) {
    const struct fc_position *hindmost = NULL;
    for (unsigned k = 0; k < count_used(positions); k++) {
        const struct fc_position *position = &positions->items[k];
        if (position->count && (!hindmost || position->first < hindmost->first))
            hindmost = position;
    }
    return hindmost;
}

static void take_look(struct fc_search *search) {
    const struct fc_position *suspect = NULL;
    struct fc_sample_range samples = {0};
    if (fc_shared_is_running(search->shared, search->task))
        suspect = find_hindmost(&search->shared->positions);
    if (suspect)
        samples = (struct fc_sample_range){suspect->first, suspect->count};
    bool is_same = suspect == search->suspect && samples.first == search->samples.first &&
                   samples.count == search->samples.count;
    search->same_looks = is_same ? search->same_looks + 1 : 1;
    search->suspect = suspect;
    search->samples = samples;
    search->looks++;
}

static bool is_stuck(const struct fc_search *search) {
    return search->suspect && search->same_looks >= LOOKS_OF_STUCK;
}

static bool can_narrow(const struct fc_search *search) {
    return is_stuck(search) && search->samples.count > 1 && search->suspect->thread;
}

static bool is_over(const struct fc_search *search) {
    if (!search->suspect || search->looks == MOST_LOOKS)
        return true;
    return is_stuck(search) && !can_narrow(search);
}

bool fc_search_continue(struct fc_search *search, pid_t executor, struct fc_link *link) {
    if (fc_now() < search->due)
        return true;
    take_look(search);
    if (executor && !is_over(search)) {
        if (can_narrow(search) && search->same_looks == LOOKS_OF_STUCK)
            syscall(SYS_tgkill, executor, search->suspect->thread, FC_NARROW_SIGNAL);
        search->due = fc_now() + LOOK_SECONDS;
        return true;
    }
    search->due = INFINITY;
    uint64_t count = is_stuck(search) ? search->samples.count : 0;
    return fc_link_send(
        link, (struct fc_message){FC_LOCATED, {search->task, search->samples.first, count}, NULL});
}

void fc_search_describe_crash(const struct fc_search *search, struct fc_buffer *cause) {
    const struct fc_positions *positions = &search->shared->positions;
    if (!positions->crash.samples.count)
        return;
    if (positions->crash.is_stack_overflow)
        fc_buffer_add_text(cause, " for a stack overflow");
    if (*positions->crash.line)
        fc_buffer_printf(cause, " at %.*s", (int)sizeof positions->crash.line,
                         positions->crash.line);
    fc_buffer_printf(cause, " in %s", fc_sample_range_words(positions->crash.samples).text);
}
