/* Before a pool closes, its commands are told to stop and are given their time to do so. Leases
 * and output go on meanwhile. */
#include "launcher/core/inside.h"

#include <math.h>

/* In seconds. The first is for a worker to kill a command and say so. */
#define ANSWER_PATIENCE 2.0
#define SILENT_WAIT 1.5

/* The longest that one of its commands may take to stop; negative if it has none. */
static double longest_stop(const struct fc_worker *worker) {
    double longest = -1;
    if (worker->state != FC_WORKING && worker->state != FC_STOPPING)
        return longest;
    FC_LIST_EACH (at, &worker->tasks) {
        const struct fc_task *task = fc_task_at(at);
        if (task->command_key)
            longest = fmax(longest, worker->is_ending ? INFINITY : task->kill_after);
    }
    return longest;
}

static void begin_closing(struct fc_core *core) {
    core->scheduler.is_closing = true;
    for (size_t i = 0; i < fc_core_count_with_slots(core); i++)
        if (longest_stop(fc_core_worker_or_slot(core, i)) >= 0)
            fc_scheduler_take_back(&core->scheduler, fc_core_worker_or_slot(core, i));
}

static void tell_of_wait(struct fc_core *core, double longest) {
    core->has_told_of_closing = true;
    if (isinf(longest))
        fc_core_notice(core, FARCALL_NOTE, "waiting for the commands to end");
    else
        fc_core_notice(core, FARCALL_NOTE, "the commands have %g s to end", longest);
}

bool fc_core_wind_down(struct fc_core *core) {
    if (core->failure)
        return false;
    if (!core->scheduler.is_closing)
        begin_closing(core);
    double longest = -1;
    for (size_t i = 0; i < fc_core_count_with_slots(core); i++)
        longest = fmax(longest, longest_stop(fc_core_worker_or_slot(core, i)));
    if (longest > SILENT_WAIT && core->seconds_closing > SILENT_WAIT && !core->has_told_of_closing)
        tell_of_wait(core, longest);
    return longest >= 0 && core->seconds_closing < longest + ANSWER_PATIENCE;
}
