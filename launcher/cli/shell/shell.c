/* The command shell: its start, its loop over lines, and its end. */
#include "launcher/cli/shell/shell.h"

#include "launcher/cli/pools/pools.h"

#include <sys/eventfd.h>

static const char grammar[] =
    "  up [OPTIONS]     with no NAME: workers until `down` or until you leave\n"
    "  use [NAME]       turn to a pool that `farcall up` started, or back\n"
    "  @2 COMMAND       run it on worker 2; @all runs it on each worker\n"
    "  COMMAND &        in the background; then jobs, wait, fg or cancel [%N]\n"
    "  COMMAND > FILE   save its output; >>, 2>, < and | PROGRAM work too\n"
    "  !PROGRAM         run a program here, as in !vi kernel.c\n"
    "  cd, history, help, exit\n"
    "  Tab completes, Ctrl-R searches the history, and Ctrl-C cancels a job.\n";

/* The next line of a script, or of a terminal without an editor. */
static const char *read_plain(struct shell *shell, struct fc_lines *lines) {
    struct fc_text_line line;
    enum fc_input_step step = FC_INPUT_END;
    bool has_read = false;
    while (!shell->interruption && (step = fc_lines_next(lines, &line)) == FC_INPUT_WAIT) {
        if (has_read && shell->is_interactive)
            return ""; /* the reader passes over blank lines */
        if ((has_read = shell_await_event(shell, lines->file, -1)))
            fc_lines_fill(lines);
        shell_tell_news(shell);
    }
    if (step != FC_INPUT_GOT)
        return NULL;
    snprintf(shell->place, sizeof shell->place, "%.200s:%u: ", lines->name, line.number);
    return fc_line_text(lines, &line);
}

static const char *read_piece(struct shell *shell, struct fc_lines *lines, bool continues) {
    char first[128] = "farcall> ";
    if (shell->chosen)
        snprintf(first, sizeof first, "farcall:%s> ", shell->chosen);
    const char *prompt = continues ? "> " : first;
    if (shell->editor)
        return shell_editor_read(shell->editor, prompt);
    if (shell->is_interactive)
        fputs(prompt, stderr);
    return read_plain(shell, lines);
}

/* Joins lines that end in a backslash. NULL at the end of input, or after an interruption. */
static char *read_line(struct shell *shell, struct fc_lines *lines) {
    struct fc_buffer whole = {0};
    const char *piece = NULL;
    for (bool continues = true; continues && (piece = read_piece(shell, lines, piece));) {
        size_t length = strlen(piece), backslashes = 0;
        while (backslashes < length && piece[length - 1 - backslashes] == '\\')
            backslashes++;
        continues = backslashes % 2;
        fc_buffer_add(&whole, piece, length - continues);
    }
    if (piece || (whole.size && !shell->is_interactive && !shell->interruption))
        return cli_allocated(fc_buffer_take(&whole));
    fc_buffer_release(&whole);
    return NULL;
}

static void read_and_run_lines(struct shell *shell, struct fc_lines *lines) {
    while (!shell->is_leaving) {
        shell->interruption = 0;
        shell_await_event(shell, -1, 0);
        shell_tell_news(shell);
        char *line = shell->is_leaving ? NULL : read_line(shell, lines);
        bool was_warned = shell->was_warned;
        if (!line && shell->is_interactive)
            fputs(shell->interruption && shell->editor ? "^C\n" : "\n", stderr);
        if (*lines->problem)
            shell->code = cli_refuse(shell->call, "%s", lines->problem);
        if (line || !shell->interruption)
            shell_note_failure(shell, shell->place, shell_run_line(shell, line ? line : "exit"));
        shell->was_warned &= !was_warned;
        cli_flush();
        free(line);
    }
}

static bool asks_for_workers(const farcall_options *options) {
    farcall_value *known = farcall_options_describe("shell");
    bool asks = false;
    FC_EACH (option, known)
        asks |= farcall_options_get(options, cli_text(option, "name")) &&
                !cli_says(option, "name", fc_option_name(FC_OPT_JSON));
    farcall_value_free(known);
    return asks;
}

/* Chooses as any command does. Workers that were not asked for start when a line needs them. */
static int find_workers(struct shell *shell) {
    const farcall_options *options = shell->call->options;
    bool is_named = cli_names_pool(options);
    shell_choose_pool(shell, farcall_pool_choose(options));
    if (!shell->chosen)
        return asks_for_workers(options) ? shell_start_pool(shell, options) : 0;
    if (cli_option(options, FC_OPT_TRACE))
        return cli_refuse(shell->call,
                          "pool '%s' is running already, so give --trace on each "
                          "line that is to have one",
                          shell->chosen);
    farcall_error *error = NULL;
    farcall_pool_close(farcall_pool_attach(shell->chosen, options, &error));
    if (!error && (!is_named || shell->is_interactive))
        cli_note(FARCALL_NOTE, "using pool '%s', which stays up when you leave", shell->chosen);
    return error ? cli_fail(shell->call, error) : 0;
}

static int run_lines(const struct cli_call *call, struct fc_lines *lines) {
    struct shell shell = {
        .call = call,
        .own = {.lock = PTHREAD_MUTEX_INITIALIZER, .bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)},
        .is_interactive = lines->is_stream && isatty(STDIN_FILENO) && isatty(STDERR_FILENO),
        .signals = cli_watch_terminal_signals()};
    snprintf(shell.own.name, sizeof shell.own.name, "shell-%d", (int)getpid());
    setenv("PWD", "", 0); /* so that `cd` need not grow the environment under the pool's thread */
    cli_own_program();    /* before a rebuild can replace it */
    if (shell.is_interactive)
        fprintf(stderr, "Farcall %s. `help` lists the commands, and Ctrl-D leaves.\n",
                farcall_version());
    if (shell.is_interactive && cli_is_screen(stderr))
        shell.editor = shell_editor_open(&shell);
    int code = find_workers(&shell);
    if (code && !shell.own.handle)
        shell.code = code;
    else
        read_and_run_lines(&shell, lines);
    shell_editor_close(shell.editor);
    shell.editor = NULL;
    shell_end_jobs(&shell);
    cli_stop_watching_signals(shell.signals);
    shell_close_pool(&shell);
    if (!shell.code)
        shell_remove_logs(&shell);
    farcall_options_free(shell.own.options);
    close(shell.own.bell);
    free(shell.chosen);
    free(shell.last_folder);
    return shell.code;
}

static int run(const struct cli_call *call) {
    const char *path = cli_operand(call, 0);
    if (farcall_value_length(call->operands) > 1)
        return cli_refuse(call, "give one script at most, as in `farcall shell steps.txt`");
    if (cli_option(call->options, FC_OPT_DRY_RUN))
        return cli_print_launch_command(call);
    struct fc_lines *lines = cli_allocated(fc_lines_open(path ? path : "-", true));
    int code = *lines->problem ? cli_refuse(call, "%s", lines->problem) : run_lines(call, lines);
    fc_lines_close(lines);
    return code;
}

const struct cli_command cli_shell = {
    .name = "shell",
    .operands = "[FILE]",
    .summary = "queue once, then type commands at a prompt",
    .description =
        "Keeps workers while you type commands for them, with the same flags as outside.\n"
        "It uses a running pool as any command does; otherwise its workers are given back\n"
        "when you leave. FILE, or standard input that is no terminal, is run as a script,\n"
        "and the exit status is that of the first line that failed.\n",
    .grammar = grammar,
    .examples = "  farcall shell --device gpu -p a100 -j 4 -t 2:00:00\n"
                "  farcall shell steps.txt --pool big\n",
    .run = run,
};
