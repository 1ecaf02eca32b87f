/* The GPUs of the allocation that the coordinator runs in, and the workers' places on them. Slurm's
 * variables cannot tell: salloc sets none for --gres, and none says that nodes differ. */
#ifndef FC_PROVIDERS_SLURM_GRANT_H
#define FC_PROVIDERS_SLURM_GRANT_H

#include "proto/support/words.h"

struct fc_granted_node {
    char *name;
    unsigned gpus, workers;
};

/* All zero is an allocation of which nothing is known. */
struct fc_grant {
    struct fc_granted_node *nodes; /* only those with GPUs */
    size_t node_count;
    unsigned gpus, fewest_gpus; /* in all, and on one node */
    bool is_known, has_ended;
    bool is_per_job_or_task; /* how the GPUs were asked for, rather than per node */
    bool has_gpu_parts;      /* shards or MPS shares, which are not counted */
};

/* Reads the output of `scontrol --details show job`. False when out of memory. */
bool fc_grant_read(struct fc_grant *grant, const char *details);
void fc_grant_release(struct fc_grant *grant);

/* Deals the workers out over the nodes, evenly as far as their GPUs allow. */
void fc_grant_place(struct fc_grant *grant, unsigned workers, unsigned workers_per_gpu);

/* Nodes that one srun can serve, being alike in GPUs and workers. */
struct fc_step {
    const struct fc_granted_node *nodes;
    unsigned node_count, workers;
};

/* The step that begins with this worker. It has no nodes if there is none. */
struct fc_step fc_grant_step(const struct fc_grant *grant, unsigned first_worker);

/* The GPUs in "2", "a100:2,v100:1" or, among other resources, "gpu:a100:2(IDX:0,2),tmp:10G". */
unsigned fc_count_gpus(const char *list, bool among_others);

/* Adds up to `most` of the names in a list such as "a[08-10,12],b". */
void fc_expand_hosts(struct fc_words *names, const char *list, size_t most);

#endif
