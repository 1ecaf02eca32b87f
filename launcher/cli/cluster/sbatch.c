#include "launcher/cli/child.h"
#include "launcher/cli/cluster/preflight.h"
#include "proto/support/inherited.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* In milliseconds, between questions to Slurm. */
enum {
    SHORTEST_PAUSE = 500,
    LONGEST_PAUSE = 30000
};

/* `reduce …` and `farcall reduce …` both mean this very program, whatever is on the job's PATH.
 * Returns 0 or an exit code. */
static int submit(const struct cli_call *call, farcall_value **submitted) {
    size_t count = farcall_value_length(call->operands);
    char **words = cli_allocated(calloc(count + 2, sizeof *words));
    farcall_error *error = NULL;
    for (size_t i = 0; i < count; i++)
        words[i + 1] = (char *)cli_operand(call, i);
    size_t first = cli_find_command(words[1]) ? 0 : 1, length = count + 1 - first;
    bool is_own = !first || strcmp(words[1], "farcall") == 0;
    char invoked[PATH_MAX];
    if (is_own)
        words[first] = fc_invoked_program(invoked) && fc_path_has_link(invoked)
                           ? invoked
                           : (char *)cli_own_program();
    int code = is_own ? cli_prepare_own_command(call, length, words + first)
                      : cli_check_program(call, words[1]);
    if (!code && !(*submitted = farcall_batch_submit(call->options, length, words + first, &error)))
        code = cli_fail(call, error);
    free((void *)words);
    return code;
}

static void print_submission(const struct cli_call *call, const farcall_value *submitted) {
    if (call->json) {
        cli_print_json(submitted);
    } else if (*cli_text(submitted, "command")) {
        puts(cli_text(submitted, "command"));
    } else {
        printf("Submitted Slurm job %s; its output goes to ", cli_text(submitted, "job"));
        cli_write_text(stdout, cli_text(submitted, "output"));
        putchar('\n');
    }
    cli_flush();
}

static void tell_change(char last[320], const char *message) {
    if (strncmp(last, message, 319) != 0)
        cli_notice(NULL, FARCALL_NOTE, message);
    snprintf(last, 320, "%s", message);
}

/* Returns the exit code, or -1 while the job has not ended. */
static int look(const struct cli_call *call, const farcall_value *submitted, char last[320]) {
    farcall_error *error = NULL;
    farcall_value *state = farcall_batch_state(submitted, &error);
    int code = farcall_value_get(state, "exit") ? (int)cli_count(state, "exit") : -1;
    if (!state && farcall_error_status(error) != FARCALL_UNREACHABLE)
        return cli_fail(call, error);
    if (last && code != 0 && strcmp(cli_text(state, "state"), "COMPLETING") != 0)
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
        int code = look(call, submitted, last);
        if (code >= 0)
            return code;
        pause = pause + pause / 4 < LONGEST_PAUSE ? pause + pause / 4 : LONGEST_PAUSE;
    }
    const char *id = cli_text(submitted, "job");
    cli_note(FARCALL_NOTE, "Slurm job %s goes on; `scancel %s` ends it", id, id);
    return 128 + cli_take_signal(signals.fd);
}

/* Slurm accepts some jobs that can never start, and only then says so. */
static int confirm(const struct cli_call *call, const farcall_value *submitted) {
    farcall_error *error = NULL;
    farcall_value_free(farcall_batch_state(submitted, &error));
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
        "A command that has --journal resumes by itself when Slurm requeues the job.\n",
    .examples = "  farcall sbatch --device gpu -p a100 -j 8 -t 30 -- reduce mean --count 1e13\n"
                "  farcall sbatch -N 2 --gres gpu:4 --wait -- ./study.sh\n",
    .run = run,
};
