/* Workers that srun starts, and what a Slurm allocation grants to any worker within it. */
#include "proto/support/system.h"
#include "proto/support/text.h"
#include "worker/providers/place.h"
#include "worker/providers/slurm_share.h"
#include "worker/providers/slurm_tools.h"

#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    MOST_CLAIMS_ON_A_GPU = 64,
    GPU_NAME_BYTES = 48
};

/* The entry for one node in a Slurm list of counts such as "4(x2),1"; 0 if there is none. */
static unsigned read_count_of_node(const char *counts, unsigned node) {
    while (counts && *counts) {
        char *end;
        unsigned long count = strtoul(counts, &end, 10), repeats = 1;
        if (fc_starts_with(end, "(x"))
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
    place->local_size = MAX(place->local_size, 1);
    if (!fc_place_read_number("SLURM_CPUS_PER_TASK", &place->cpus))
        place->cpus = place->granted_cpus / place->local_size;
}

/* Without a list, a GPU's name is its index. */
static void name_gpu(char name[GPU_NAME_BYTES], const char *list, unsigned index) {
    if (!list) {
        snprintf(name, GPU_NAME_BYTES, "%u", index);
        return;
    }
    for (; index; index--)
        list = strchr(list, ',') + 1;
    snprintf(name, GPU_NAME_BYTES, "%.*s", (int)strcspn(list, ","), list);
}

/* A claim is the name of a socket that nobody can connect to. It needs no file, and it lasts until
 * the worker ends, however that happens. False only if a neighbour has that claim. */
static bool take_claim(const char *step, const char *gpu, unsigned number) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    char *name = address.sun_path + 1;
    snprintf(name, sizeof address.sun_path - 1, "farcall-gpu/%s/%s/%u", step, gpu, number);
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name));
    int claim = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (claim < 0 || bind(claim, (struct sockaddr *)&address, size) == 0)
        return true;
    bool is_taken = errno == EADDRINUSE;
    close(claim);
    return !is_taken;
}

/* A binding such as "closest" or "none" shows several tasks the same GPUs, and no variable says
 * which tasks those are. So each takes the first GPU that has the fewest claims. Under cgroups the
 * visible GPUs of every task are numbered from 0, and only Slurm's own list tells them apart. */
static unsigned claim_gpu(void) {
    const char *gpus = fc_variable("CUDA_VISIBLE_DEVICES"), *ids = fc_variable("SLURM_STEP_GPUS");
    const char *job = fc_variable("SLURM_JOB_ID");
    unsigned count = fc_place_count_entries(gpus), local_rank, step_number;
    char step[40], name[GPU_NAME_BYTES];
    /* With no binding at all, Slurm 22.05 may only count them. */
    if (!gpus)
        fc_place_read_number("SLURM_GPUS_ON_NODE", &count);
    if (!count || !job || !fc_place_read_number("SLURM_STEP_ID", &step_number) ||
        !fc_place_read_number("SLURM_LOCALID", &local_rank))
        return 0;
    snprintf(step, sizeof step, "%.20s.%u", job, step_number);
    if (fc_place_count_entries(ids) == count)
        gpus = ids;
    for (unsigned number = 0; number < MOST_CLAIMS_ON_A_GPU; number++) {
        for (unsigned tried = 0; tried < count; tried++) {
            unsigned index = (local_rank + tried) % count;
            name_gpu(name, gpus, index);
            if (take_claim(step, name, number))
                return index;
        }
    }
    return local_rank % count;
}

/* Slurm sets the one of these variables by which the job has asked, in MiB. */
static uint64_t read_memory(unsigned cpus, unsigned gpus) {
    unsigned each = 0;
    if (fc_place_read_number("SLURM_MEM_PER_NODE", &each))
        return (uint64_t)each << 20;
    if (fc_place_read_number("SLURM_MEM_PER_CPU", &each))
        return (uint64_t)each * cpus << 20;
    fc_place_read_number("SLURM_MEM_PER_GPU", &each);
    return (uint64_t)each * gpus << 20;
}

static void read_allocation(struct fc_place *place) {
    unsigned gpus = 0;
    fc_place_read_number("SLURM_CPUS_ON_NODE", &place->granted_cpus);
    fc_place_read_number("SLURM_GPUS_ON_NODE", &gpus);
    if (gpus || fc_variable("SLURM_STEP_GPUS") || fc_variable("SLURM_JOB_GPUS"))
        place->has_granted_gpus = true;
    place->granted_memory = read_memory(place->granted_cpus, gpus);
    place->claimed_gpu = claim_gpu();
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
