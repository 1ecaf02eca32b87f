/* One job as Slurm shows it, and what follows from that: whether it has ended, whether it can ever
 * start, and how to say so. No I/O. */
#ifndef FC_PROVIDERS_SLURM_JOB_H
#define FC_PROVIDERS_SLURM_JOB_H

#include "proto/support/buffer.h"

#include <time.h>

/* From here on, a job's "signal" is part of an error number of Slurm's own. */
#define FC_NOT_A_SIGNAL 32

struct fc_slurm_job {
    char id[32], state[32], reason[160];
    time_t start, end; /* estimates until they have come; 0 for unknown or never */
    int exit_code, signal;

    /* Slurm tries a waiting job in each of these, and gives the reason of whichever was last. */
    char partitions[256], clusters[128];
    bool has_several_qos;
    bool is_hopeless_on_all_clusters;

    unsigned long least_seconds, least_nodes;      /* that it needs; 0 where it does not say */
    bool exceeds_time_limits, exceeds_node_limits; /* of all its partitions, once they are known */
};

bool fc_job_is(const struct fc_slurm_job *job, const char *state);
bool fc_job_has_ended(const struct fc_slurm_job *job);

/* What to change in a request that waits for a reason that time will not cure; else NULL. */
const char *fc_job_advice(const struct fc_slurm_job *job);

/* The same, but only if that reason holds wherever the job may run. */
const char *fc_job_hopeless(const struct fc_slurm_job *job);

/* Whether the limits of its other partitions would show that it is hopeless. */
bool fc_job_needs_partitions(const struct fc_slurm_job *job);

/* "Slurm job 12 is waiting in the queue (Priority); estimated start …", or how it ended. */
void fc_describe_job(const struct fc_slurm_job *job, struct fc_buffer *text);

#endif
