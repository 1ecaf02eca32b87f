#include "worker/providers/place.h"

#include "proto/support/system.h"

#include <fnmatch.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROVIDERS(X)                                                                               \
    X(fc_local_place)                                                                              \
    X(fc_slurm_place)                                                                              \
    X(fc_mpirun_place)                                                                             \
    X(fc_ranks_place)

#define DECLARE(provider) extern const struct fc_place_provider provider;
#define ROW(provider) &(provider),
PROVIDERS(DECLARE)
static const struct fc_place_provider *const providers[] = {PROVIDERS(ROW) NULL};

/* A limit of 0 is none. */
static unsigned at_most(unsigned number, unsigned limit) {
    return limit && limit < number ? limit : number;
}

/* A container's CPU quota, rounded up; 0 where there is none. */
static unsigned read_cpu_quota(void) {
    char line[64], *end;
    fc_read_start("/sys/fs/cgroup/cpu.max", line, sizeof line);
    unsigned long quota = strtoul(line, &end, 10), period = strtoul(end, NULL, 10);
    return period ? (unsigned)((quota + period - 1) / period) : 0;
}

static unsigned count_usable_cpus(void) {
    cpu_set_t allowed;
    long count = sched_getaffinity(0, sizeof allowed, &allowed) ? sysconf(_SC_NPROCESSORS_ONLN)
                                                                : CPU_COUNT(&allowed);
    return at_most((unsigned)count, read_cpu_quota());
}

static bool read_ranks(struct fc_place *place, const struct fc_place_provider *provider,
                       farcall_error **error) {
    if (!fc_place_read_number(provider->rank, &place->rank) ||
        !fc_place_read_number(provider->local_rank, &place->local_rank))
        return fc_fail(error, FARCALL_LAUNCH_FAILED,
                       "%s or %s is not set. A --setup or --worker-prefix must keep the "
                       "launcher's variables, and mpirun must be Open MPI's",
                       provider->rank, provider->local_rank);
    unsigned usable = count_usable_cpus();
    if (provider->read_share) {
        provider->read_share(place);
    } else {
        fc_place_read_number(provider->local_size, &place->local_size);
        place->local_size = MAX(place->local_size, 1);
        place->cpus = at_most(usable, place->granted_cpus) / place->local_size;
    }
    place->cpus = place->cpus ? at_most(place->cpus, usable) : 1;
    place->node_cpus = place->granted_cpus ? place->granted_cpus : usable;
    return true;
}

bool fc_place_find(struct fc_place *place, const char *provider_name, farcall_error **error) {
    *place = (struct fc_place){0};
    fc_host_name(place->host);
    for (size_t i = 0; providers[i]; i++)
        if (providers[i]->read_allocation)
            providers[i]->read_allocation(place);
    for (size_t i = 0; providers[i]; i++)
        if (strcmp(providers[i]->name, provider_name) == 0)
            return read_ranks(place, providers[i], error);
    return fc_fail(error, FARCALL_BAD_INPUT, "unknown launcher '%s'", provider_name);
}

static void take_place(struct fc_place *place, unsigned index, unsigned siblings, unsigned here) {
    place->rank = place->rank * siblings + index;
    place->local_rank = place->local_rank * siblings + index;
    place->local_size *= siblings;
    place->cpus = place->cpus > here ? place->cpus / here : 1;
}

/* Blocks them, and returns them as a set. */
static sigset_t block_signals(sigset_t *before) {
    static const int numbers[] = {SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        sigaddset(&set, numbers[i]);
    sigprocmask(SIG_BLOCK, &set, before);
    return set;
}

/* A provider may signal only this process, and ends the workers when it has ended. An entry is 0
 * once that worker has been reaped. Returns whether all have succeeded. */
static bool await_workers(pid_t *workers, unsigned count, const sigset_t *blocked) {
    bool have_succeeded = true;
    for (unsigned alive = count; alive;) {
        int number = sigwaitinfo(blocked, NULL), status;
        for (unsigned i = 0; number > 0 && i < count; i++) {
            if (workers[i] && number != SIGCHLD) {
                kill(workers[i], number);
            } else if (workers[i] && waitpid(workers[i], &status, WNOHANG) > 0) {
                workers[i] = 0;
                alive--;
                have_succeeded &= status == 0;
            }
        }
    }
    return have_succeeded;
}

bool fc_place_fork(struct fc_place *place, unsigned siblings, unsigned total, int *exit_code) {
    unsigned first = place->rank * siblings, left = total > first ? total - first : 0;
    unsigned here = MIN(left, siblings);
    pid_t parent = getpid(), *workers = calloc(here + 1, sizeof *workers);
    unsigned started = 0;
    sigset_t before, blocked = block_signals(&before);
    signal(SIGCHLD, SIG_DFL);
    for (unsigned index = 0; workers && index < here; index++) {
        pid_t child = here == 1 ? 0 : fork();
        if (child < 0) {
            perror("farcall-worker: cannot start a worker");
        } else if (child > 0) {
            workers[started++] = child;
        } else {
            free(workers);
            sigprocmask(SIG_SETMASK, &before, NULL);
            take_place(place, index, siblings, here);
            return here == 1 || (prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && getppid() == parent);
        }
    }
    *exit_code = await_workers(workers, started, &blocked) && started == here ? 0 : 3;
    free(workers);
    return false;
}

static bool matches_any(const char *const *patterns, const char *variable) {
    for (; patterns && *patterns; patterns++)
        if (fnmatch(*patterns, variable, 0) == 0)
            return true;
    return false;
}

bool fc_is_node_variable(const char *variable) {
    for (size_t i = 0; providers[i]; i++)
        if (matches_any(providers[i]->node_variables, variable))
            return true;
    return false;
}

bool fc_is_rank_variable(const char *variable) {
    for (size_t i = 0; providers[i]; i++)
        if (matches_any(providers[i]->rank_variables, variable))
            return true;
    return false;
}

void fc_place_confine(const struct fc_place *place, unsigned gpus, struct fc_words *environment) {
    for (size_t i = 0; providers[i]; i++)
        if (providers[i]->confine)
            providers[i]->confine(place, gpus, environment);
}

void fc_place_name_submitter(const struct fc_submitter_place *submitter,
                             struct fc_words *environment) {
    for (size_t i = 0; providers[i]; i++)
        if (providers[i]->name_submitter)
            providers[i]->name_submitter(submitter, environment);
}

void fc_place_run_tool(char **argv) {
    for (size_t i = 0; providers[i]; i++)
        if (providers[i]->run_tool)
            providers[i]->run_tool(argv);
}
