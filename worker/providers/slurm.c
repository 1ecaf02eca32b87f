/* Workers that srun starts, and what a Slurm allocation grants to any worker within it. */
#include "proto/support/system.h"
#include "worker/providers/place.h"
#include "worker/providers/slurm_share.h"
#include "worker/providers/slurm_tools.h"

#include <string.h>

/* The entry for one node in a Slurm list of counts such as "4(x2),1"; 0 if there is none. */
static unsigned read_count_of_node(const char *counts, unsigned node) {
    while (counts && *counts) {
        char *end;
        unsigned long count = strtoul(counts, &end, 10), repeats = 1;
        if (strncmp(end, "(x", 2) == 0)
            repeats = strtoul(end + 2, &end, 10);
        if (node < repeats)
            return (unsigned)count;
        node -= (unsigned)repeats;
        counts = strchr(end, ',');
        counts += counts != NULL;
    }
    return 0;
}

/* Slurm may bind each task to its own CPUs or to none, so its numbers count for more than the
 * affinity mask, which only caps them. */
static void read_share(struct fc_place *place) {
    unsigned node = 0;
    if (fc_place_read_number("SLURM_NODEID", &node))
        place->local_size = read_count_of_node(getenv("SLURM_STEP_TASKS_PER_NODE"), node);
    place->local_size += !place->local_size;
    if (!fc_place_read_number("SLURM_CPUS_PER_TASK", &place->cpus))
        place->cpus = place->granted_cpus / place->local_size;
}

static void read_allocation(struct fc_place *place) {
    unsigned gpus = 0;
    fc_place_read_number("SLURM_CPUS_ON_NODE", &place->granted_cpus);
    fc_place_read_number("SLURM_GPUS_ON_NODE", &gpus);
    if (gpus || fc_variable("SLURM_STEP_GPUS") || fc_variable("SLURM_JOB_GPUS"))
        place->has_granted_gpus = true;
    if (getenv("SLURMD_NODENAME"))
        place->node = getenv("SLURMD_NODENAME");
}

static const char *const node_variables[] = {"SLURM_*", "SLURMD_*", NULL};

/* Not SLURM_TASKS_PER_NODE, without which mpirun fails. */
static const char *const rank_variables[] = {
    "SLURM_PROCID=*",      "SLURM_LOCALID=*", "SLURM_NODEID=*",
    "SLURM_GTIDS=*",       "SLURM_NTASKS*",   "SLURM_NPROCS=*",
    "SLURM_TASK_PID=*",    "SLURM_STEP*",     "SLURM_SRUN_COMM_*",
    "SLURM_LAUNCH_NODE_*", "SLURM_CPU_BIND*", "SLURM_MPI_TYPE=*",
    "SLURM_PMI*",          "PMI_*",           NULL,
};

const struct fc_place_provider fc_slurm_place = {.name = "srun",
                                                 .rank = "SLURM_PROCID",
                                                 .local_rank = "SLURM_LOCALID",
                                                 .read_share = read_share,
                                                 .read_allocation = read_allocation,
                                                 .node_variables = node_variables,
                                                 .rank_variables = rank_variables,
                                                 .confine = fc_slurm_confine,
                                                 .name_submitter = fc_slurm_name_submitter,
                                                 .run_tool = fc_slurm_run_tool};
