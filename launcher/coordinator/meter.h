/* What each worker has done with its time, for the status and for traces. */
#ifndef FC_COORDINATOR_METER_H
#define FC_COORDINATOR_METER_H

#include "launcher/core/scheduler.h"

/* Times are on this host's clock. */
struct fc_meter {
    double joined, left; /* 0 until then */
    double busy_seconds, counted_until;
    bool is_busy;
    uint64_t tasks;

    double window_start, task_rate; /* tasks a second, over the last full window */
    uint64_t window_tasks;

    double busy_from, traced_until, heard, heard_before;
};

void fc_meter_task_sent(struct fc_worker *worker);

/* Before the scheduler hears of it. `seconds` is the worker's own figure, if the task succeeded. */
void fc_meter_task_ended(struct fc_worker *worker, const struct fc_task *task, bool succeeded,
                         double seconds);

/* After the worker's state has changed, and before the scheduler hears of it. */
void fc_meter_state_changed(struct fc_worker *worker);

void fc_meter_tick(struct fc_worker *worker, double seconds);

double fc_meter_busy_seconds(const struct fc_worker *worker, double now);
double fc_meter_task_rate(const struct fc_meter *meter, double now);

#endif
