/* What the allocation that the coordinator runs in holds, and the workers' places in it. Slurm's
 * variables cannot tell: salloc sets none for --gres, and none says that nodes differ.
 *
 * A grant is read, then part.h gives room to the nodes that the user selects, and then the workers
 * are placed in that room and started step by step. No I/O. */
#ifndef FC_PROVIDERS_SLURM_GRANT_H
#define FC_PROVIDERS_SLURM_GRANT_H

#include "launcher/providers/slurm/lists.h"

/* A node that two components of a heterogeneous job share is two of these. */
struct fc_granted_node {
    char *name;
    unsigned component;
    unsigned cpus, tasks, gpus, gpu_parts;
    unsigned fewest_gpus; /* on any node of its component that has some */
    bool has_other_gpus;  /* of another type than was asked for, which `gpus` leaves out */

    bool lacks_features;
    unsigned selected_gpus, room; /* for workers; a node without room is not used */
    unsigned workers;
};

/* All zero is an allocation of which nothing is known. */
struct fc_grant {
    struct fc_granted_node *nodes;
    size_t node_count;
    unsigned components;        /* more than one in a heterogeneous job */
    unsigned gpus, fewest_gpus; /* in all, and on one node that has some */
    bool is_known, has_ended;
    bool is_per_job_or_task; /* how the GPUs were asked for, rather than per node */
    bool has_gpu_parts;      /* shards or MPS shares, which are not counted as GPUs */
};

/* Reads the output of `scontrol --details show job`. With a type, only GPUs of that type count.
 * False when out of memory. */
bool fc_grant_read(struct fc_grant *grant, const char *details, const char *gpu_type);
void fc_grant_release(struct fc_grant *grant);

unsigned fc_grant_room(const struct fc_grant *grant);

/* Deals the workers out evenly over the nodes that have room, and goes beyond it only when all are
 * full. This reorders the nodes. */
void fc_grant_place(struct fc_grant *grant, unsigned workers);

/* Nodes that one srun can serve, being alike in GPUs and workers. */
struct fc_step {
    const struct fc_granted_node *nodes;
    unsigned node_count, workers;
};

/* The step that begins with this worker, where each task starts `siblings` workers. It has no nodes
 * if there is none. */
struct fc_step fc_grant_step(const struct fc_grant *grant, unsigned first_worker,
                             unsigned siblings);

/* Whether a step can ask for the node's selected GPUs as so many per node. If not, the node has a
 * step of its own, which asks for them as its total. */
bool fc_can_ask_per_node(const struct fc_granted_node *node);

#endif
