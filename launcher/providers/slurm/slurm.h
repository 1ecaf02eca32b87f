/* What to ask of Slurm: from a request to the flags of srun, salloc and sbatch. What a running pool
 * knows of its jobs is in state.h. */
#ifndef FC_PROVIDERS_SLURM_SLURM_H
#define FC_PROVIDERS_SLURM_SLURM_H

#include "launcher/providers/provider.h"
#include "launcher/providers/slurm/flags.h"

/* Adds the flags that srun, salloc and sbatch share, clears inherited variables that would change
 * their meaning, and plans the cancelling of a new allocation. */
void fc_slurm_ask(const struct fc_request *request, struct fc_launch_plan *plan);

/* Of those flags, the ones for the job's size and place, with --slurm-args. With no tasks, their
 * number is left to Slurm. */
void fc_slurm_add_shape(const struct fc_request *request, unsigned tasks, struct fc_words *command);

/* The command that cancels every job of the pool. */
void fc_slurm_add_cancel(const struct fc_request *request, struct fc_words *command);

/* srun with the flags that every step of workers needs. */
void fc_slurm_add_srun(struct fc_words *command);

/* Whether the workers run in a Slurm job, the present one or a new one. */
static inline bool fc_slurm_runs_workers(const struct fc_request *request) {
    return request->provider->program && (request->submits || request->in_allocation);
}

/* How many workers the user's Slurm options have room for in one job. */
unsigned fc_slurm_workers_per_job(const struct fc_request *request);

/* Whether Slurm is asked to choose the GPUs that each task sees. */
bool fc_slurm_binds_gpus(const struct fc_request *request);

/* How many the user asks for each task; 0 if they are asked for in another way. */
unsigned fc_slurm_gpus_per_task(const struct fc_request *request);

/* The bytes that the user's flag of this name asks for; 0 if there is none. */
uint64_t fc_slurm_memory(const struct fc_request *request, const char *name);

/* The tasks that hold this many workers, and the workers that each of them starts. */
unsigned fc_slurm_tasks(const struct fc_request *request, unsigned workers);
unsigned fc_slurm_siblings(const struct fc_request *request);

/* Whether the user's options say which nodes or GPUs to use. */
bool fc_slurm_user_places(const struct fc_request *request);

/* Whether they ask for GPUs in any way, and whether for shards or MPS shares. */
bool fc_slurm_asks_for_gpus(const struct fc_request *request);
bool fc_slurm_asks_for_gpu_parts(const struct fc_request *request);

/* environment.c */

/* Drops those that match one of the shell patterns, which are between spaces. */
void fc_drop_variables(struct fc_words *environment, const char *patterns);

/* Clears the variables that change what squeue, sinfo, scontrol and scancel select or print. */
void fc_slurm_clear_preferences(struct fc_words *environment);

/* Clears what srun or sbatch would take for options but came from an outer job or step, or would
 * change how they are read. */
void fc_slurm_clear_inherited(struct fc_words *environment);

/* Clears every trace of the job that this process runs in, or once ran in. */
void fc_slurm_leave_job(struct fc_words *environment);

/* inside.c */

/* Asks Slurm what the present allocation holds, and fits the request's workers to it. */
bool fc_slurm_fit_allocation(struct fc_request *request, farcall_error **error);

/* What SLURM_CPUS_PER_TASK should tell each of so many workers who divide these CPUs of a
 * component: the job's own value, or their share if that is less. 0 if the job has no such value.
 */
unsigned fc_slurm_cpus_per_worker(const struct fc_request *request, unsigned component,
                                  unsigned cpus, unsigned workers);

/* step.c: for workers that one command starts, and that live as long as it does. If that happens
 * in a Slurm job, the job is watched. */
extern const struct fc_provider_calls fc_step_calls;

#define FC_SLURM_JOB "Slurm job"

/* batch_folder.c */

/* The exit status of a worker job that never saw its key file. */
#define FC_KEY_NOT_VISIBLE 97

/* The private folder for a pool's key files and logs, for the caller to free. It is not made. */
char *fc_batch_folder(const struct fc_request *request, farcall_error **error);

#endif
