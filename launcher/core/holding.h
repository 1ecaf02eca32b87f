/* Results that stay on their workers, for a job whose results are too large to travel with every
 * task.
 *
 * A worker adds such a task's result to one of its holdings and answers with nothing. The task is
 * then not done, but waits in the holding. A collection, which is a task of no units, brings the
 * sum back and so finishes all tasks that wait there. If the sum is lost, they all run again.
 *
 * Both ends agree on what a holding contains without ever saying so, because a worker runs and
 * answers its tasks in order, and both empty the holding when one of its tasks fails. */
#ifndef FC_CORE_HOLDING_H
#define FC_CORE_HOLDING_H

#include "launcher/core/cut.h"

/* Before a task of this cut goes to the worker. Collects what must not wait behind it, and gives
 * the holding that its result is to join, or NULL if that is to travel. */
struct fc_holding *fc_holding_choose(struct fc_scheduler *scheduler, struct fc_worker *worker,
                                     struct fc_job *job, struct fc_task_cut cut, double now);

/* After each dispatch: collects those that are due, and frees those that are empty. */
void fc_holdings_review(struct fc_scheduler *scheduler, double now);

/* These take over a task that has succeeded and has left its worker. The second is for a
 * collection, and gives the units that are now done. */
void fc_holding_keep(struct fc_task *task);
uint64_t fc_holding_finish(struct fc_task *collection);

/* What the worker had added up is gone, so its tasks are sent again. */
void fc_holding_lose(struct fc_scheduler *scheduler, struct fc_holding *holding);
void fc_holdings_lose_all(struct fc_scheduler *scheduler, struct fc_worker *worker);

/* For a job that has ended, and has no tasks out. */
void fc_holdings_drop(struct fc_scheduler *scheduler, struct fc_job *job);

/* Some of the job's results have arrived, which wins back time that losses have cost it. */
void fc_job_trust_holdings(struct fc_job *job);

#endif
