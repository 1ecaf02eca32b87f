/* The part of the present allocation that the user's flags select. Farcall works it out itself and
 * names the nodes and GPUs to srun. Left alone, a step inherits its job's --gpus, which a part
 * cannot supply, and reaches only the first component of a heterogeneous job. No I/O. */
#ifndef FC_PROVIDERS_SLURM_PART_H
#define FC_PROVIDERS_SLURM_PART_H

#include "launcher/providers/slurm/grant.h"
#include "proto/error.h"

/* The flags that a selection replaces. */
#define FC_NODE_FLAGS "het-group nodelist exclude relative nodes ntasks-per-node"
#define FC_GPU_FLAGS "gres gpus gpus-per-node gpus-per-task ntasks-per-gpu"

/* Zero and NULL stand for what was not given. The texts belong to the flags. */
struct fc_part {
    const char *components, *nodelist, *exclude, *constraint;
    unsigned relative, fewest_nodes, most_nodes, tasks_per_node;
    unsigned gpus, gpus_per_node, gpus_per_task;
    char gpu_type[64];

    bool selects_nodes;
    bool is_left_to_slurm; /* it has flags whose effect only Slurm knows */
};

void fc_part_read(struct fc_part *part, const struct fc_words *flags);

/* Marks the nodes that do not meet the constraint, given sinfo's output in this format. If none
 * meets it as it is read here, the verdict is left to srun. */
#define FC_FEATURES_FORMAT "%N %f"
void fc_part_apply_constraint(const struct fc_part *part, struct fc_grant *grant,
                              const char *features);

/* Gives room to the nodes of the part: for `workers_per_gpu` on each GPU or, if that is 0, for a
 * worker in place of each task. It fails, naming the flag, if the grant has no such part. */
bool fc_part_select(const struct fc_part *part, struct fc_grant *grant, unsigned workers_per_gpu,
                    farcall_error **error);

#endif
