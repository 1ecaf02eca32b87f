/* What a task that has needs or ranks was granted (proto/grant.h). The executor of a slot has one
 * for each task, and has bound itself to the task's cores, so whatever it starts is bound too. */
#ifndef FC_WORKER_GRANT_H
#define FC_WORKER_GRANT_H

#include "proto/message.h"
#include "worker/command/command.h"

#include <sched.h>

struct fc_task_grant {
    struct fc_words variables; /* NAME=VALUE, with those for threads */
    unsigned threads, gpu_count;
    bool is_mpi;
    cpu_set_t cores;

    /* These rise whenever a task has other variables, or other cores, than the one before. A
     * process that was started with other variables is of no use. */
    uint64_t variables_version, cores_version;

    cpu_set_t first_cores; /* of the executor, for a task that is not bound */
};

/* Replaces the last task's grant. False if the message is malformed or memory has run out. */
bool fc_task_grant_take(struct fc_task_grant *grant, const struct fc_message *message);

/* Turns a plain task's environment into this task's. With NULL it does nothing. */
void fc_task_grant_tell(const struct fc_task_grant *grant, const struct fc_surroundings *worker,
                        struct fc_words *environment);

/* For a task that runs within the executor: sets the variables in this process. */
void fc_task_grant_export(const struct fc_task_grant *grant);

/* Moves all threads of a process that is already running to the task's cores. */
void fc_task_grant_bind(const struct fc_task_grant *grant, pid_t process);

/* Reads numbers between commas, up to any other character. False if there are none. */
bool fc_read_cores(const char *list, cpu_set_t *cores);

#endif
