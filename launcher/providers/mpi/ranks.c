#include "launcher/providers/mpi/ranks.h"

#include "launcher/process/child.h"
#include "launcher/providers/slurm/slurm.h"
#include "proto/support/system.h"

#include <errno.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define OR_OPT_OUT "or set FARCALL_INDEPENDENT=1 to run each copy by itself"

/* In seconds. Rank 0 may have work of its own to do before it opens a pool. */
enum {
    OTHER_RANKS_PATIENCE = 3600
};

/* What this process is. MPI can be started once for each rank, so the ranks serve one pool. */
static struct {
    unsigned long rank, size;
    bool by_srun;
    char *helper;
    atomic_bool entered, available, waiting;
} ranks;

static unsigned long number(const char *name) {
    const char *text = fc_variable(name);
    return text ? strtoul(text, NULL, 10) : 0;
}

static bool is_independent(const char *setting) {
    return setting && strcmp(setting, "0") != 0;
}

/* Steps started from a --pty shell inherit its variable, but their tasks write to pipes. Its own
 * write to the terminal or to /dev/null. */
static bool in_pty_step(void) {
    char path[64];
    struct stat file;
    snprintf(path, sizeof path, "/proc/%lu/fd/2", number("SLURM_TASK_PID"));
    return fc_variable("SLURM_PTY_PORT") && (stat(path, &file) || S_ISCHR(file.st_mode));
}

/* A batch script is one task, though it may inherit the variables of a step that submitted it. */
static bool in_batch_script(void) {
    char path[64], words[1024];
    snprintf(path, sizeof path, "/proc/%lu/cmdline", number("SLURM_TASK_PID"));
    size_t size = fc_read_start(path, words, sizeof words);
    return memmem(words, size, "/slurm_script", sizeof "/slurm_script");
}

/* mpirun's ranks inherit Slurm's variables from their daemon, so mpirun's own come first. */
static bool find_rank(farcall_error **error) {
    ranks.size = 1;
    if (is_independent(fc_variable("FARCALL_INDEPENDENT")))
        return true;
    if (fc_variable("OMPI_COMM_WORLD_SIZE")) {
        ranks.rank = number("OMPI_COMM_WORLD_RANK");
        ranks.size = number("OMPI_COMM_WORLD_SIZE");
        return true;
    }
    unsigned long tasks = number("SLURM_STEP_NUM_TASKS"), others = number("PMI_SIZE");
    if (tasks > 1 && (in_pty_step() || in_batch_script()))
        return true;
    if (tasks > 1 && fc_variable("PMIX_RANK") && number("PMIX_RANK") == number("SLURM_PROCID")) {
        ranks.rank = number("SLURM_PROCID");
        ranks.size = tasks;
        ranks.by_srun = true;
        return true;
    }
    return (tasks < 2 && others < 2) ||
           fc_fail(error, FARCALL_BAD_INPUT,
                   "this is one of %lu copies that have no way to find each other. Start them with "
                   "`srun --mpi=pmix` or Open MPI's mpirun, start only one, " OR_OPT_OUT,
                   others > 1 ? others : tasks);
}

static char *find_worker(farcall_error **error) {
    struct fc_words environment = {0};
    fc_words_add_all(&environment, environ);
    char *path = fc_find_worker_program(&environment, error);
    fc_words_release(&environment);
    return path;
}

char *farcall_ranks_program(farcall_error **error) {
    char *worker = find_worker(error), *path = NULL;
    if (!worker)
        return NULL;
    int folder = (int)(strrchr(worker, '/') - worker);
    if (asprintf(&path, "%.*s/farcall-mpi", folder, worker) < 0) {
        path = NULL;
        fc_error_set_no_memory(error);
    } else if (access(path, X_OK)) {
        fc_error_set(
            error, FARCALL_LAUNCH_FAILED,
            "farcall-mpi is not in %.*s, so `mpirun farcall` and `srun --mpi=pmix farcall` "
            "cannot work. Build Farcall again with Open MPI's mpicc on PATH, or start one "
            "farcall with --launcher mpi or srun",
            folder, worker);
        free(path);
        path = NULL;
    }
    free(worker);
    return path;
}

static void add_helper(struct fc_words *command, const char *worker, double patience) {
    fc_words_add(command, ranks.helper);
    fc_words_printf(command, "%lu", ranks.size);
    fc_words_printf(command, "%.0f", patience + 0.49);
    fc_words_add(command, worker);
}

/* With no command to pass on, rank 0's helper sends the others home. */
static bool run_helper(double patience, farcall_error **error) {
    struct fc_words command = {0};
    char *worker = find_worker(error);
    pid_t child;
    if (!worker)
        return false;
    add_helper(&command, worker, patience);
    int failure = command.failed
                      ? ENOMEM
                      : posix_spawn(&child, ranks.helper, NULL, NULL, command.items, environ);
    while (!failure && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    fc_words_release(&command);
    free(worker);
    return !failure || fc_fail(error, FARCALL_LAUNCH_FAILED, "cannot run %s: %s", ranks.helper,
                               strerror(failure));
}

bool farcall_ranks_enter(farcall_error **error) {
    if (atomic_exchange(&ranks.entered, true))
        return ranks.rank == 0;
    if (!find_rank(error))
        return false;
    if (ranks.size < 2)
        return true;
    if (!(ranks.helper = farcall_ranks_program(error)))
        return false;
    if (ranks.rank > 0) {
        run_helper(OTHER_RANKS_PATIENCE, error);
        return false;
    }
    ranks.available = ranks.waiting = true;
    return true;
}

void farcall_ranks_leave(void) {
    ranks.available = false;
    if (atomic_exchange(&ranks.waiting, false))
        run_helper(fc_option_real(NULL, FC_OPT_START_TIMEOUT), NULL);
}

static void plan_ranks(const struct fc_request *request, struct fc_launch_plan *plan) {
    add_helper(&plan->command, request->worker_program,
               fc_option_real(request->options, FC_OPT_START_TIMEOUT));
    if (!fc_option_text(request->options, FC_OPT_DRY_RUN))
        ranks.waiting = false;
}

static const struct fc_provider ranks_provider = {.name = "ranks",
                                                  .program = "farcall-mpi",
                                                  .allocation_noun = FC_SLURM_JOB,
                                                  .calls = &fc_step_calls,
                                                  .plan = plan_ranks};

static bool slurm_binds_gpus(void) {
    const char *binding = fc_variable("SLURM_GPU_BIND");
    return ranks.by_srun &&
           (fc_variable("SLURM_GPUS_PER_TASK") || fc_variable("SLURM_NTASKS_PER_GPU") ||
            (binding && (strstr(binding, "single") || strstr(binding, "map_"))));
}

bool fc_ranks_are_independent(const struct fc_request *request) {
    return is_independent(fc_words_variable(&request->environment, "FARCALL_INDEPENDENT"));
}

bool fc_ranks_are_waiting(void) {
    return ranks.available;
}

bool fc_ranks_adjust(struct fc_request *request, farcall_error **error) {
    uint64_t asked = fc_option_whole(request->options, FC_OPT_WORKERS);
    if (!ranks.available)
        return true;
    if (asked && asked != ranks.size)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "--workers %u does not match the %lu ranks, each of which is one worker; "
                       "leave it out",
                       (unsigned)asked, ranks.size);
    if (!fc_option_text(request->options, FC_OPT_DRY_RUN) &&
        !atomic_exchange(&ranks.available, false))
        return true;
    request->provider = &ranks_provider;
    request->workers = (unsigned)ranks.size;
    request->submits = request->one_per_gpu = false;
    request->own_gpu = slurm_binds_gpus();
    return true;
}
