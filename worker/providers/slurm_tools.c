#include "worker/providers/slurm_tools.h"

#include "proto/support/system.h"
#include "proto/support/text.h"
#include "proto/task_variables.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Within the installation. It has links to the worker program under the launchers' names. */
#define TOOLS_FOLDER "/libexec/farcall"

#define USUAL_PATH "/usr/bin:/bin" /* where PATH is not set */

/* The worker is PREFIX/bin/farcall-worker. False if it was copied there alone. */
static bool find_tools(char folder[PATH_MAX]) {
    ssize_t length = readlink("/proc/self/exe", folder, PATH_MAX - sizeof TOOLS_FOLDER);
    if (length <= 0)
        return false;
    folder[length] = '\0';
    for (int level = 0; level < 2; level++) {
        char *slash = strrchr(folder, '/');
        if (!slash)
            return false;
        *slash = '\0';
    }
    memcpy(folder + strlen(folder), TOOLS_FOLDER, sizeof TOOLS_FOLDER);
    return !strchr(folder, ':') && access(folder, X_OK) == 0;
}

void fc_slurm_put_tools_on_path(struct fc_words *environment) {
    const char *path = fc_words_variable(environment, "PATH");
    struct fc_buffer list = {0};
    char folder[PATH_MAX];
    if (!find_tools(folder) || (path && fc_starts_with(path, folder)))
        return;
    fc_buffer_printf(&list, "%s:%s", folder, path ? path : USUAL_PATH);
    fc_words_set_variable(environment, "PATH", fc_buffer_text(&list));
    environment->failed |= list.failed;
    fc_buffer_release(&list);
}

static bool is_variable(const char *name, const char *value) {
    const char *present = getenv(name);
    return value && present && strcmp(present, value) == 0;
}

static _Noreturn void become_program(const char *tool, char **program) {
    execvp(program[0], program);
    int failure = errno;
    fprintf(stderr, "%s: error: cannot run %s: %s\n", tool, program[0], strerror(failure));
    exit(failure == ENOENT ? 127 : 126);
}

/* Those of any copy of Farcall, so that two can never hand a command back and forth. */
static void drop_tools_from_path(void) {
    struct fc_buffer kept = {0};
    const char *separator = "";
    const char *present = getenv("PATH");
    char *path = strdup(present ? present : USUAL_PATH), *rest = path;
    for (const char *folder; (folder = strsep(&rest, ":"));) {
        if (strstr(folder, TOOLS_FOLDER))
            continue;
        fc_buffer_printf(&kept, "%s%s", separator, folder);
        separator = ":";
    }
    setenv("PATH", fc_buffer_text(&kept), 1);
    fc_buffer_release(&kept);
    free(path);
}

static _Noreturn void hand_to_slurm(char **argv) {
    static const char *const of_task[] = {
        FC_TASK_WORKER,          FC_TASK_POOL,         FC_TASK_CPUS, FC_TASK_JOB,
        FC_TASK_DEFAULT_THREADS, "FARCALL_INDEPENDENT"};
    if (is_variable(FC_SRUN_STOPPER, FC_SRUN_STOPPER_TEXT))
        unsetenv(FC_SRUN_STOPPER);
    if (is_variable("OMP_NUM_THREADS", getenv(FC_TASK_DEFAULT_THREADS)))
        unsetenv("OMP_NUM_THREADS");
    for (size_t i = 0; i < sizeof of_task / sizeof *of_task; i++)
        unsetenv(of_task[i]);
    drop_tools_from_path();
    argv[0] = basename(argv[0]);
    become_program(argv[0], argv);
}

/* Not SLURM_STEP_ID, by which MPI_Init would expect to find Slurm's PMI. */
static void describe_step_of_one(void) {
    setenv("SLURM_NTASKS", "1", 1);
    setenv("SLURM_NPROCS", "1", 1);
    setenv("SLURM_PROCID", "0", 1);
    setenv("SLURM_LOCALID", "0", 1);
    setenv("SLURM_NODEID", "0", 1);
}

static _Noreturn void run_in_place(char **argv) {
    struct fc_srun_request request;
    fc_srun_request_read(&request, argv);
    if (request.is_for_slurm)
        hand_to_slurm(argv);
    if (*request.refusal) {
        fprintf(stderr,
                "srun: error: %s. Within a Farcall task, srun runs its program once, on that "
                "task's own GPU and CPUs\n",
                request.refusal);
        exit(1);
    }
    if (request.directory && chdir(request.directory)) {
        fprintf(stderr, "srun: error: cannot enter %s: %s\n", request.directory, strerror(errno));
        exit(1);
    }
    if (request.wants_no_gpu)
        setenv("CUDA_VISIBLE_DEVICES", "", 1);
    describe_step_of_one();
    become_program("srun", request.program);
}

void fc_slurm_run_tool(char **argv) {
    const char *name = basename(argv[0]);
    bool is_srun = strcmp(name, "srun") == 0;
    if (is_srun && is_variable(FC_TASK_JOB, fc_variable("SLURM_JOB_ID")))
        run_in_place(argv);
    if (is_srun || strcmp(name, "sbatch") == 0 || strcmp(name, "salloc") == 0)
        hand_to_slurm(argv);
}
