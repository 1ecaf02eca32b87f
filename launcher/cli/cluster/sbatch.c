/* The command sbatch. What can be found out now is not left until after the wait in the queue. */
#include "launcher/cli/child.h"
#include "proto/support/inherited.h"

#include <poll.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum {
    SHORTEST_PAUSE = 500, /* milliseconds between questions to Slurm */
    LONGEST_PAUSE = 30000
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
    static const enum fc_option_id place[] = {
        FC_OPT_PARTITION, FC_OPT_ACCOUNT, FC_OPT_TIME,       FC_OPT_CONSTRAINT, FC_OPT_QOS,
        FC_OPT_MEM,       FC_OPT_DEVICE,  FC_OPT_SLURM_ARGS, FC_OPT_CONTINUE,   FC_OPTION_IDS};
    static const enum fc_option_id size[] = {FC_OPT_WORKERS,       FC_OPT_WORKERS_PER_GPU,
                                             FC_OPT_NODES,         FC_OPT_CPUS_PER_TASK,
                                             FC_OPT_GRES,          FC_OPT_GPUS,
                                             FC_OPT_GPUS_PER_NODE, FC_OPT_GPUS_PER_TASK,
                                             FC_OPTION_IDS};
    const char *launcher = cli_option(command, FC_OPT_LAUNCHER);
    if (launcher && strcmp(launcher, FC_BATCH_LAUNCHER) == 0) /* its options are for further jobs */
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

/* Runs the command with --dry-run, and passes on any complaint of bad usage without its heading. */
static int try_dry(const struct cli_call *call, char *const *words) {
    static const char heading[] = "error: ";
    struct fc_words dry = {0};
    struct cli_child child;
    char text[4096];
    int status = 0, code = 0;
    fc_words_add_all(&dry, (char *[]){words[0], words[1], "--dry-run", NULL});
    fc_words_add_all(&dry, words + 2);
    if (cli_child_start(&child, cli_argv(&dry), CLI_NO_INPUT | CLI_CAPTURED) &&
        waitpid(child.pid, &status, 0) > 0 && WIFEXITED(status) &&
        WEXITSTATUS(status) == CLI_BAD_USAGE) {
        ssize_t size = pread(fileno(child.errors), text, sizeof text - 1, 0);
        size -= size > 0 && text[size - 1] == '\n';
        text[size > 0 ? size : 0] = '\0';
        const char *start = strstr(text, heading);
        code = cli_refuse(call, "%s", start ? start + strlen(heading) : text);
    }
    cli_child_release(&child);
    fc_words_release(&dry);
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

/* For a farcall command, whose first word is this program: tries it, and gives the job the
 * partition, size and so on that the command names. */
static int prepare_own_command(const struct cli_call *call, size_t count, char **words) {
    if (count < 2 || words[1][0] == '-')
        return 0;
    farcall_error *error = NULL;
    struct cli_call own;
    int code = 0;
    if (!cli_read_call(&own, call->table, count - 1, words + 1, &error))
        code = cli_fail(call, error);
    if (!code && cli_takes_option(words[1], FC_OPT_DRY_RUN)) {
        shape_job(call->options, own.options);
        code = can_be_tried(call) ? try_dry(call, words) : 0;
    }
    if (!code && cli_option(call->options, FC_OPT_CONTINUE) &&
        !cli_option(own.options, FC_OPT_JOURNAL))
        code =
            cli_refuse(call, "a batch job can --continue only if its command has --journal FILE");
    if (!code)
        advise_journal(call, words[1], own.options);
    cli_release_call(&own);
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
static int check_program(const struct cli_call *call, const char *program) {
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

/* A symbolic link on the way may lead elsewhere on the node. */
static const char *own_program_for_job(void) {
    static char invoked[PATH_MAX];
    return fc_invoked_program(invoked) && fc_path_has_link(invoked) ? invoked : cli_own_program();
}

/* `reduce …` and `farcall reduce …` both mean this very program, whatever is on the job's PATH.
 * Returns 0 or an exit code. */
static int submit(const struct cli_call *call, farcall_value **submitted) {
    size_t count = farcall_value_length(call->operands);
    char **words = cli_allocated(calloc(count + 2, sizeof *words));
    farcall_error *error = NULL;
    for (size_t i = 0; i < count; i++)
        words[i + 1] = (char *)cli_operand(call, i);
    size_t first = cli_find_command(call->table, words[1]) ? 0 : 1, length = count + 1 - first;
    bool is_own = !first || strcmp(words[1], "farcall") == 0;
    if (is_own)
        words[first] = (char *)own_program_for_job();
    int code =
        is_own ? prepare_own_command(call, length, words + first) : check_program(call, words[1]);
    if (!code && !(*submitted = farcall_batch_submit(call->options, length, words + first, &error)))
        code = cli_fail(call, error);
    free((void *)words);
    return code;
}

static void print_submission(const struct cli_call *call, const farcall_value *submitted) {
    if (call->json) {
        cli_print_json(submitted);
    } else if (*cli_text(submitted, "command")) {
        cli_print_command(cli_text(submitted, "command"));
    } else {
        printf("Submitted Slurm job %s; its output goes to ", cli_text(submitted, "job"));
        cli_write_line(stdout, cli_text(submitted, "output"));
    }
    cli_flush();
}

static void tell_change(char last[320], const char *message) {
    if (strncmp(last, message, 319) != 0)
        cli_notice(NULL, FARCALL_NOTE, message);
    snprintf(last, 320, "%s", message);
}

/* Returns the exit code, or -1 while the job has not ended. It shortens the pause before the next
 * look if Slurm could forget the job's end in that time. */
static int look(const struct cli_call *call, const farcall_value *submitted, char last[320],
                int *pause) {
    farcall_error *error = NULL;
    farcall_value *state = farcall_batch_state(submitted, &error);
    int code = farcall_value_get(state, "exit") ? (int)cli_count(state, "exit") : -1;
    uint64_t safe_pause = cli_count(state, "forgotten_after") * 1000 / 2;
    if (safe_pause && safe_pause < (uint64_t)*pause)
        *pause = (int)safe_pause;
    if (!state && farcall_error_status(error) != FARCALL_UNREACHABLE)
        return cli_fail(call, error);
    if (code != 0 && !cli_says(state, "state", "COMPLETING"))
        tell_change(last, state ? cli_text(state, "message") : farcall_error_message(error));
    farcall_error_free(error);
    farcall_value_free(state);
    return code;
}

/* As with sbatch --wait, the job outlives the wait. */
static int await_end(const struct cli_call *call, const farcall_value *submitted) {
    struct pollfd signals = {.fd = cli_watch_signals(), .events = POLLIN};
    char last[320] = "";
    for (int pause = SHORTEST_PAUSE; poll(&signals, 1, pause) <= 0;) {
        pause = MIN(pause + pause / 4, LONGEST_PAUSE);
        int code = look(call, submitted, last, &pause);
        if (code >= 0)
            return code;
    }
    const char *id = cli_text(submitted, "job");
    cli_note(FARCALL_NOTE, "Slurm job %s goes on; `scancel %s` ends it", id, id);
    return 128 + cli_take_signal(signals.fd);
}

/* Gives the last state. A signal cuts the wait short, so that the job's id is still printed. */
static farcall_value *await_verdict(const farcall_value *submitted, farcall_value *state,
                                    farcall_error **error) {
    struct pollfd signals = {.fd = cli_watch_signals(), .events = POLLIN};
    uint64_t waited = 0;
    while (waited < cli_count(state, "verdict_within") * 1000 &&
           poll(&signals, 1, SHORTEST_PAUSE) <= 0) {
        waited += SHORTEST_PAUSE;
        farcall_value_free(state);
        state = farcall_batch_state(submitted, error);
    }
    close(signals.fd);
    return state;
}

/* Slurm accepts some jobs that can never start, and says so only a moment later. */
static int confirm(const struct cli_call *call, const farcall_value *submitted) {
    farcall_error *error = NULL;
    farcall_value *state = farcall_batch_state(submitted, &error);
    if (cli_count(state, "verdict_within"))
        state = await_verdict(submitted, state, &error);
    if (*cli_text(state, "warning"))
        cli_notice(NULL, FARCALL_WARNING, cli_text(state, "warning"));
    farcall_value_free(state);
    if (farcall_error_status(error) == FARCALL_LAUNCH_FAILED)
        return cli_fail(call, error);
    farcall_error_free(error);
    return 0;
}

static int run(const struct cli_call *call) {
    farcall_value *submitted = NULL;
    if (!farcall_value_length(call->operands))
        return cli_refuse(call, "what should the job run? For example: farcall sbatch -p gpu -- "
                                "farcall reduce mean --count 1e12");
    int code = submit(call, &submitted);
    if (code)
        return code;
    bool is_real = *cli_text(submitted, "job");
    code = is_real ? confirm(call, submitted) : 0;
    if (!code)
        print_submission(call, submitted);
    if (!code && is_real && cli_option(call->options, FC_OPT_WAIT))
        code = await_end(call, submitted);
    farcall_value_free(submitted);
    return code;
}

const struct cli_command cli_sbatch = {
    .name = "sbatch",
    .operands = "[OPTIONS] -- COMMAND...",
    .summary = "submit a command as a batch job, coordinator included",
    .description =
        "Submits COMMAND as one Slurm job and prints the job's id and output file. It may\n"
        "be a farcall command, a script of several, or a program that uses the library.\n"
        "Slurm's options shape the job, and the others are the defaults of pools in it.\n"
        "Options come before the --. A farcall command's own, such as -p and -j, count too.\n"
        "A command that has --journal resumes by itself when Slurm requeues the job.\n"
        "With --continue N too, it requeues the job up to N times until its work is done.\n",
    .examples = "  farcall sbatch --device gpu -p a100 -j 8 -t 30 -- reduce mean --count 1e13\n"
                "  farcall sbatch -N 2 --gres gpu:4 --wait -- ./study.sh\n",
    .run = run,
};
