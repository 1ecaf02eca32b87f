#include "worker/place.h"

#include "proto/support/system.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool read_variable(const char *name, unsigned *number) {
    const char *text = getenv(name);
    char *end;
    if (!text)
        return false;
    unsigned long value = strtoul(text, &end, 10);
    if (end == text || *end || value > 1u << 30)
        return false;
    *number = (unsigned)value;
    return true;
}

/* The entry for one node in a Slurm list of counts such as "4(x2),1"; 0 if there is none. */
static unsigned count_at(const char *counts, unsigned node) {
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

bool fc_slurm_granted_gpus(void) {
    unsigned count = 0;
    return (read_variable("SLURM_GPUS_ON_NODE", &count) && count) ||
           fc_variable("SLURM_STEP_GPUS") || fc_variable("SLURM_JOB_GPUS");
}

static unsigned at_most(unsigned number, unsigned limit) {
    return limit && limit < number ? limit : number;
}

/* A container's CPU quota, rounded up; 0 where there is none. */
static unsigned cpu_quota(void) {
    char line[64], *end;
    fc_read_start("/sys/fs/cgroup/cpu.max", line, sizeof line);
    unsigned long quota = strtoul(line, &end, 10), period = strtoul(end, NULL, 10);
    return period ? (unsigned)((quota + period - 1) / period) : 0;
}

static unsigned usable_cpus(void) {
    cpu_set_t allowed;
    long count = sched_getaffinity(0, sizeof allowed, &allowed) ? sysconf(_SC_NPROCESSORS_ONLN)
                                                                : CPU_COUNT(&allowed);
    return at_most((unsigned)count, cpu_quota());
}

/* Slurm may bind each task to its own CPUs or to none, so its numbers count for more than the
 * affinity mask, which only caps them. */
static unsigned share_of_cpus(const struct fc_place *place, bool is_slurm_task) {
    unsigned usable = usable_cpus(), granted = 0, share;
    read_variable("SLURM_CPUS_ON_NODE", &granted);
    if (!is_slurm_task)
        share = at_most(usable, granted) / place->local_size;
    else if (!read_variable("SLURM_CPUS_PER_TASK", &share))
        share = granted / place->local_size;
    return share ? at_most(share, usable) : 1;
}

bool fc_place_find(struct fc_place *place, const char *launcher, farcall_error **error) {
    static const struct {
        const char *launcher, *rank, *local_rank, *local_size;
    } variables[] = {
        {"local", "FARCALL_RANK", "FARCALL_RANK", "FARCALL_LOCAL_SIZE"},
        {"srun", "SLURM_PROCID", "SLURM_LOCALID", NULL},
        {"mpi", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
        {"ranks", "FARCALL_RANK", "FARCALL_LOCAL_RANK", "FARCALL_LOCAL_SIZE"},
    };
    *place = (struct fc_place){0};
    fc_host_name(place->host);
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        if (strcmp(launcher, variables[i].launcher) != 0)
            continue;
        if (!read_variable(variables[i].rank, &place->rank) ||
            !read_variable(variables[i].local_rank, &place->local_rank))
            return fc_fail(error, FARCALL_LAUNCH_FAILED,
                           "%s or %s is not set. A --setup or --worker-prefix must keep the "
                           "launcher's variables, and mpirun must be Open MPI's",
                           variables[i].rank, variables[i].local_rank);
        unsigned node = 0;
        if (variables[i].local_size)
            read_variable(variables[i].local_size, &place->local_size);
        else if (read_variable("SLURM_NODEID", &node))
            place->local_size = count_at(getenv("SLURM_STEP_TASKS_PER_NODE"), node);
        place->local_size += !place->local_size;
        place->cpus = share_of_cpus(place, !variables[i].local_size);
        return true;
    }
    return fc_fail(error, FARCALL_BAD_INPUT, "unknown launcher '%s'", launcher);
}
