#include "launcher/cli/cluster/preflight.h"

#include "launcher/cli/pools/pools.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    BAD_USAGE = 2
};

/* Lists of options end with FC_OPTION_IDS. */
static bool has_any(const farcall_options *options, const enum fc_option_id *ids) {
    while (*ids != FC_OPTION_IDS && !cli_option(options, *ids))
        ids++;
    return *ids != FC_OPTION_IDS;
}

static void adopt(farcall_options *job, const farcall_options *command,
                  const enum fc_option_id *ids) {
    for (; *ids != FC_OPTION_IDS; ids++)
        if (cli_option(command, *ids) && !cli_option(job, *ids))
            cli_set_option(job, *ids, cli_option(command, *ids), NULL);
}

/* In a job that was given a size, the command's own size selects a part of it. */
static void shape_job(farcall_options *job, const farcall_options *command) {
    static const enum fc_option_id place[] = {FC_OPT_PARTITION,  FC_OPT_ACCOUNT,    FC_OPT_TIME,
                                              FC_OPT_CONSTRAINT, FC_OPT_QOS,        FC_OPT_MEM,
                                              FC_OPT_DEVICE,     FC_OPT_SLURM_ARGS, FC_OPTION_IDS};
    static const enum fc_option_id size[] = {FC_OPT_WORKERS,       FC_OPT_WORKERS_PER_GPU,
                                             FC_OPT_NODES,         FC_OPT_CPUS_PER_TASK,
                                             FC_OPT_GRES,          FC_OPT_GPUS,
                                             FC_OPT_GPUS_PER_NODE, FC_OPT_GPUS_PER_TASK,
                                             FC_OPTION_IDS};
    const char *launcher = cli_option(command, FC_OPT_LAUNCHER);
    if (launcher && strcmp(launcher, "sbatch") == 0) /* its options are for further jobs */
        return;
    adopt(job, command, place);
    if (!has_any(job, size))
        adopt(job, command, size);
}

/* The command's files need not be here yet if the job waits for another, or starts elsewhere. */
static bool can_be_tried(const struct cli_call *call) {
    const char *passed = cli_option(call->options, FC_OPT_SLURM_ARGS);
    return !passed || !(strcasestr(passed, "-d") || strstr(passed, "--chdir"));
}

static bool is_refused(char *const *words, int errors) {
    posix_spawn_file_actions_t actions;
    pid_t child;
    int status = 0;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    bool started = posix_spawn(&child, words[0], &actions, NULL, words, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    return started && waitpid(child, &status, 0) == child && WIFEXITED(status) &&
           WEXITSTATUS(status) == BAD_USAGE;
}

/* Passes on the command's complaint without its heading. */
static int repeat_refusal(const struct cli_call *call, int errors) {
    static const char heading[] = "error: ";
    char text[4096];
    ssize_t size = pread(errors, text, sizeof text - 1, 0);
    size -= size > 0 && text[size - 1] == '\n';
    text[size > 0 ? size : 0] = '\0';
    const char *start = strstr(text, heading);
    return cli_refuse(call, "%s", start ? start + strlen(heading) : text);
}

static int try_dry(const struct cli_call *call, size_t count, char *const *words) {
    char **dry = cli_allocated(calloc(count + 2, sizeof *dry));
    int errors = memfd_create("errors", MFD_CLOEXEC), code = 0;
    dry[0] = words[0], dry[1] = words[1], dry[2] = "--dry-run";
    for (size_t i = 2; i < count; i++)
        dry[i + 1] = words[i];
    if (errors >= 0 && is_refused(dry, errors))
        code = repeat_refusal(call, errors);
    if (errors >= 0)
        close(errors);
    free((void *)dry);
    return code;
}

static void advise_journal(const struct cli_call *call, const char *name,
                           const farcall_options *command) {
    const char *passed = cli_option(call->options, FC_OPT_SLURM_ARGS);
    if (cli_takes_option(name, FC_OPT_JOURNAL) && !cli_option(command, FC_OPT_JOURNAL) &&
        !(passed && strstr(passed, "--no-requeue")))
        cli_note(FARCALL_NOTE,
                 "if Slurm requeues this job it starts afresh; `%s --journal FILE` would resume",
                 name);
}

int cli_prepare_own_command(const struct cli_call *call, size_t count, char *const *words) {
    if (count < 2 || words[1][0] == '-')
        return 0;
    farcall_error *error = NULL;
    farcall_options *command = farcall_options_new();
    farcall_value *operands =
        farcall_options_read_arguments(command, words[1], count - 2, words + 2, &error);
    int code = operands ? 0 : cli_fail(call, error);
    if (!code && cli_takes_option(words[1], FC_OPT_DRY_RUN)) {
        shape_job(call->options, command);
        code = can_be_tried(call) ? try_dry(call, count, words) : 0;
    }
    if (!code)
        advise_journal(call, words[1], command);
    farcall_value_free(operands);
    farcall_options_free(command);
    return code;
}

static void warn_of_directives(const char *script) {
    char start[8192];
    size_t size = fc_read_start(script, start, sizeof start);
    if (size > 2 && start[0] == '#' && memmem(start, size, "\n#SBATCH", 8))
        cli_notice(NULL, FARCALL_WARNING,
                   "the script's #SBATCH lines are not read; submit it with sbatch itself, or give "
                   "them as options");
}

/* A program on PATH or at an absolute path may exist only on the nodes. */
int cli_check_program(const struct cli_call *call, const char *program) {
    struct stat file;
    if (!can_be_tried(call))
        return 0;
    if (!strchr(program, '/')) {
        bool is_here =
            stat(program, &file) == 0 && S_ISREG(file.st_mode) && !fc_is_on_path(program);
        return is_here ? cli_refuse(call, "%s is not on PATH; write ./%s", program, program) : 0;
    }
    if (stat(program, &file))
        return *program == '/' ? 0
                               : cli_refuse(call, "cannot run %s: %s", program, strerror(errno));
    if (S_ISREG(file.st_mode))
        warn_of_directives(program);
    if (access(program, X_OK))
        return cli_refuse(call, "%s is not executable; `chmod +x` makes it so", program);
    return 0;
}
