/* What a pool asks for: its options, with the defaults that this machine and its environment give.
 */
#ifndef FC_PROVIDERS_REQUEST_H
#define FC_PROVIDERS_REQUEST_H

#include "launcher/options/options.h"
#include "launcher/providers/mpi/hostfile.h"
#include "launcher/providers/slurm/part.h"

/* The variable by which `farcall sbatch` gives its options to the pools inside the job. */
#define FC_POOL_OPTIONS "FARCALL_POOL_OPTIONS"

enum fc_device_policy {
    FC_USE_CPU,
    FC_NEED_GPU,
    FC_GPU_IF_GRANTED, /* by Slurm */
    FC_GPU_IF_WORKING
};

struct fc_request {
    farcall_options *options;
    struct fc_words environment; /* as it was when the pool was opened */
    const struct fc_provider *provider;
    char *worker_program;
    char job_name[32]; /* unique, so that Slurm can be asked before it has told the job's id */

    char cluster[64];     /* where Slurm's commands must look; empty for this one */
    char *batch_folder;   /* for the sbatch launcher */
    uint64_t first_files; /* a job's files there are numbered by this plus its first worker */
    double grace_seconds; /* whole ones, by which batch jobs outlive a coordinator that dies */
    unsigned renewals, most_renewals; /* of the `farcall sbatch` job that it runs in */
    struct fc_hosts hosts;            /* for the mpi launcher */

    bool in_allocation;
    struct fc_words slurm_flags; /* the user's; see slurm/flags.h */
    struct fc_grant grant;
    struct fc_part part; /* of that grant */
    bool submits;        /* asks Slurm for a new allocation */
    bool on_login_node;

    unsigned workers, workers_per_gpu;
    unsigned max_workers, job_workers; /* in all, and in one Slurm job */
    bool one_per_gpu;   /* starts one worker, and more when that has counted this machine's GPUs */
    bool own_gpu;       /* Slurm chooses the GPUs that each task sees, and the task takes one */
    bool has_gpu_parts; /* shards or MPS shares, so that workers may well meet on one GPU */
    enum fc_device_policy device;
    const char *why_cpu;
};

/* A request that fails must still be released. */
bool fc_request_init(struct fc_request *request, const farcall_options *options,
                     farcall_error **error);

/* The same for one batch job that holds all the workers, whatever launcher they then use. */
bool fc_request_init_job(struct fc_request *request, const farcall_options *options,
                         farcall_error **error);
void fc_request_release(struct fc_request *request);

/* The variant (variant.h) for workers that `farcall grow` adds with these options; or NULL, and
 * why. */
struct fc_request *fc_request_new_added(const struct fc_request *usual,
                                        const farcall_options *options, farcall_error **error);

/* From its environment; 0 where that has none. */
unsigned fc_request_number(const struct fc_request *request, const char *variable);

/* How many of the `left` workers from this one on are started by one command. */
unsigned fc_request_launch_size(const struct fc_request *request, unsigned first_worker,
                                unsigned left);

/* The settings for an executor. `why_cpu`, if not NULL, overrides the device. */
farcall_value *fc_request_settings(const struct fc_request *request, const char *why_cpu);

/* What starts some workers. The janitor runs it. */
struct fc_launch_plan {
    unsigned first_worker, workers;

    struct fc_words command, environment;
    unsigned first_rank, copies; /* of the command */
    struct fc_words cleanup;     /* frees the allocation if the command could not */
    const char *ticket_variable; /* for a command that cannot pass its input on; else NULL */
};

/* A plan that fails must still be released. */
bool fc_launch_plan_init(struct fc_launch_plan *plan, const struct fc_request *request,
                         unsigned first_worker, unsigned workers, farcall_error **error);
void fc_launch_plan_release(struct fc_launch_plan *plan);

/* The id of the batch system's allocation that this process runs in, or NULL. */
const char *fc_allocation_id(void);

/* A name for that allocation, which begins with a digit, has only digits and letters, and is new
 * when the job is requeued. False outside one. */
#define FC_ALLOCATION_NAME_BYTES 24
bool fc_name_allocation(char name[FC_ALLOCATION_NAME_BYTES]);

#endif
