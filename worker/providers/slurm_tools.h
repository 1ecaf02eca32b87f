/* What a task finds first on its PATH under the names of Slurm's launchers.
 *
 * Slurm knows the workers' step, but not how the workers divide it. A step that a task started
 * would wait for ever for the CPUs that the workers hold, or else run on every node and see every
 * GPU, and it would outlive a task that is killed. So `srun PROGRAM` runs the program in place, as
 * a step of one task, and refuses whatever asks for more than the task has.
 *
 * A new job, or a step of another job, is no part of the task. That goes to Slurm's own command,
 * without the variables that confine the task. */
#ifndef FC_WORKER_SLURM_TOOLS_H
#define FC_WORKER_SLURM_TOOLS_H

#include "proto/support/words.h"

/* A task may also reach Slurm's srun, as by its full path. That reads this variable before it does
 * anything else, and ends with an error that quotes the value up to its first comma. */
#define FC_SRUN_STOPPER "SLURM_MEM_BIND"
#define FC_SRUN_STOPPER_TEXT                                                                       \
    "Slurm's own srun would leave the share of this Farcall task. Call srun by its bare name "     \
    "with the task's PATH or run the program without it"

void fc_slurm_put_tools_on_path(struct fc_words *environment);

/* Returns only if argv[0] names none of those launchers. */
void fc_slurm_run_tool(char **argv);

/* srun_request.c: srun's command line, as far as a task's share can meet it. */
struct fc_srun_request {
    char **program;        /* with its arguments; it may be empty */
    const char *directory; /* or NULL */
    bool wants_no_gpu;
    bool is_for_slurm; /* it asks for help, or names another job */
    char refusal[400]; /* empty unless it asks for more than the task has */
};

void fc_srun_request_read(struct fc_srun_request *request, char **argv);

#endif
