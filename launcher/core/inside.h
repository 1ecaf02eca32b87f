/* What the files of the core share, above the scheduler. From the bottom up they are:
 *
 *     failures.c                          which workers fail what others can do
 *     workers.c, leases.c, quarantine.c   one worker's life
 *     census.c                            workers, counted
 *     allocations.c, elastic.c            one allocation's life, and how many there are
 *     continuing.c, closing.c             signals to commands, as an allocation or the pool ends
 *     scaling.c, opening.c                the pool's size on request; its beginning and its end
 *     packing.h                           tasks that have needs or ranks
 *     core.c                              jobs, and the order in which all of this happens
 *
 * A part never calls one that is higher, except that allocations.c has a shape refused. So a worker
 * that is retired is only put on the list `departed`, and opening.c draws the consequences. */
#ifndef FC_CORE_INSIDE_H
#define FC_CORE_INSIDE_H

#include "launcher/core/core.h"

/* In seconds. */
#define FC_BACKLOG_PATIENCE 1.0  /* for which work waits before the pool grows for it */
#define FC_CONFIRM_DEADLINE 15.0 /* before acting on a deadline, in case it has been moved */

/* failures.c */
void fc_failures_find_host(struct fc_core *core, struct fc_worker *worker);
void fc_failures_note_success(struct fc_worker *worker, double now);

/* Before the scheduler hears of it. The task may be NULL. */
void fc_failures_note_failure(struct fc_core *core, struct fc_worker *worker, struct fc_task *task,
                              const farcall_error *cause);
void fc_failures_tick(struct fc_core *core, struct fc_worker *worker);

/* workers.c */
void fc_worker_start_executor(struct fc_core *core, struct fc_worker *worker);

/* Hears no more of its executor, and puts the worker in this state. */
void fc_worker_drop_executor(struct fc_core *core, struct fc_worker *worker,
                             enum fc_worker_state state);
void fc_workers_tick(struct fc_core *core);

/* leases.c */
void fc_lease_close_supervisor(struct fc_core *core, struct fc_worker *worker);

/* For a worker that has just been retired: sends its supervisor away and frees its tasks. */
void fc_lease_dismiss_worker(struct fc_core *core, struct fc_worker *worker);
void fc_lease_tick(struct fc_core *core, struct fc_worker *worker);
void fc_leases_tick_inherited(struct fc_core *core);

/* quarantine.c */

/* Keeps the worker's tasks until its next executor is ready or has failed. */
void fc_quarantine_suspect(struct fc_core *core, struct fc_worker *worker,
                           const farcall_error *fault);

/* After the scheduler has been told that it is ready. */
void fc_quarantine_executor_ready(struct fc_core *core, struct fc_worker *worker);
void fc_quarantine_task_succeeded(struct fc_core *core, struct fc_worker *worker,
                                  const struct fc_task *task);
void fc_quarantine_tick(struct fc_core *core, struct fc_worker *worker);

/* census.c. An allocation that has ended counts for nothing. */
struct fc_census {
    unsigned alive, staying, coming, busy, declining, warned, with_command;
    unsigned replaced;                   /* alive, but with successors */
    uint64_t tasks, ranks_sent, answers; /* the first includes the second */
};

struct fc_census fc_census_of(const struct fc_core *core, const struct fc_allocation *allocation);
struct fc_census fc_census_of_pool(const struct fc_core *core);
bool fc_worker_runs_command(const struct fc_worker *worker);

/* allocations.c */

/* True if the worker's end is reported as part of its allocation's. */
bool fc_allocation_worker_gone(struct fc_core *core, struct fc_worker *worker);
void fc_allocations_tick(struct fc_core *core);

/* elastic.c */
void fc_elastic_tick(struct fc_core *core);
bool fc_elastic_may_submit(const struct fc_core *core);

/* Unless `is_excused`, the failure of an allocation counts towards giving up. */
void fc_elastic_note_failure(struct fc_core *core, farcall_status status, const char *cause,
                             bool is_excused);

/* continuing.c */
void fc_continuing_check_plan(struct fc_core *core, struct fc_plan *plan);
void fc_continuing_tick(struct fc_core *core);

/* scaling.c */
void fc_scaling_release_leavers(struct fc_core *core);

/* opening.c */
void fc_opening_tick(struct fc_core *core);
void fc_opening_advance(struct fc_core *core);

#endif
