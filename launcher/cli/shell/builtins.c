/* The lines that concern the shell itself. */
#include "launcher/cli/shell/shell.h"

#include <signal.h>
#include <sys/param.h>

static const char *argument(const struct cli_sentence *sentence) {
    return sentence->words.items[1];
}

static int help(struct shell *shell, const struct cli_sentence *sentence) {
    if (argument(sentence) && cli_find_command(shell->call->table, argument(sentence)))
        return SHELL_NOT_MINE;
    puts("Commands, with the flags that they take outside; `help COMMAND` lists those:");
    cli_print_commands(shell->call->table, stdout);
    printf("\nIn the shell:\n%s", shell->call->command->grammar);
    return 0;
}

static int leave(struct shell *shell, const struct cli_sentence *sentence) {
    const char *status = argument(sentence);
    if (status && (!*status || strlen(status) > 3 || !cli_has_only_digits(status)))
        return cli_refuse(shell->call, "`exit` takes a status, such as 1, or nothing");
    if (!shell->is_interactive)
        shell_await_jobs(shell, NULL);
    if (shell->jobs && !shell->was_warned && !shell->is_leaving) {
        cli_note(FARCALL_NOTE, "jobs are running: `wait` for them, or leave again to cancel them");
        shell->was_warned = true;
        return 0;
    }
    if (status && !shell->is_leaving)
        shell->code = (int)strtol(status, NULL, 10);
    shell->is_leaving = true;
    return 0;
}

/* Commands run in $PWD, as nodes may know a folder only by the name that the user gave. */
static int change_folder(struct shell *shell, const struct cli_sentence *sentence) {
    const char *path = argument(sentence) ? argument(sentence) : getenv("HOME");
    if (path && strcmp(path, "-") == 0 && !(path = shell->last_folder))
        return cli_refuse(shell->call, "`cd -` goes back, and there has been no `cd` yet");
    char *before = get_current_dir_name(), named[2 * PATH_MAX];
    bool is_relative = path && *path != '/' && before;
    snprintf(named, sizeof named, "%s%s%s", is_relative ? before : "", is_relative ? "/" : "",
             path ? path : "/");
    if (chdir(named)) {
        int code = cli_refuse(shell->call, "cannot enter %.500s: %s", named, strerror(errno));
        free(before);
        return code;
    }
    free(shell->last_folder);
    shell->last_folder = before;
    char *real = strstr(named, "/.") ? getcwd(NULL, 0) : NULL;
    setenv("PWD", real ? real : named, 1);
    free(real);
    return 0;
}

static int print_history(struct shell *shell, const struct cli_sentence *sentence) {
    struct fc_words lines = shell_load_history();
    (void)shell, (void)sentence;
    for (size_t i = lines.count > 20 ? lines.count - 20 : 0; i < lines.count; i++)
        cli_write_line(stdout, lines.items[i]);
    fc_words_release(&lines);
    return 0;
}

static int use(struct shell *shell, const struct cli_sentence *sentence) {
    farcall_error *error = NULL;
    if (argument(sentence))
        farcall_pool_close(farcall_pool_attach(argument(sentence), NULL, &error));
    if (error)
        return cli_fail(shell->call, error);
    shell_choose_pool(shell, argument(sentence));
    return 0;
}

static int start_own_pool(struct shell *shell, const farcall_options *options, bool has_flags) {
    if (shell->own.handle && (shell->own.options || shell->jobs))
        return cli_refuse(shell->call, "the shell has workers already; `scale N` changes their "
                                       "number, and `down` gives them back");
    shell_close_pool(shell);
    shell_choose_pool(shell, NULL);
    return shell_start_pool(shell, has_flags || !shell->own.options ? options : shell->own.options);
}

static int up(struct shell *shell, const struct cli_sentence *sentence) {
    struct cli_call call;
    bool is_read = cli_read_call(&call, shell->call->table, sentence->words.count,
                                 sentence->words.items, NULL);
    const char *name = cli_operand(&call, 0);
    name = name ? name : cli_option(call.options, FC_OPT_POOL);
    int code;
    if (!is_read || cli_option(call.options, FC_OPT_DRY_RUN))
        code = SHELL_NOT_MINE;
    else if (!name)
        code = start_own_pool(shell, call.options, argument(sentence) != NULL);
    else if (!(code = shell_run_command(shell, sentence, "")))
        shell_choose_pool(shell, name);
    cli_release_call(&call);
    return code;
}

static int down(struct shell *shell, const struct cli_sentence *sentence) {
    if (argument(sentence) || shell->chosen)
        return SHELL_NOT_MINE;
    if (!shell->own.handle)
        return cli_refuse(shell->call, "the shell has no workers to give back");
    shell_close_pool(shell);
    cli_note(FARCALL_NOTE, "the shell's workers are given back");
    return 0;
}

static int list_jobs(struct shell *shell, const struct cli_sentence *sentence) {
    if (argument(sentence) || !shell->jobs)
        return SHELL_NOT_MINE;
    shell_list_jobs(shell);
    return 0;
}

/* The one that is named, or else the last. */
static struct shell_job *job_meant(const struct shell *shell, const char *name) {
    struct shell_job *last = shell->jobs;
    while (last && last->next)
        last = last->next;
    return name ? shell_find_job(shell, name) : last;
}

static int refuse_job(const struct shell *shell) {
    return cli_refuse(shell->call, "no such job runs in the background; `jobs` lists them");
}

/* A script cannot know whether its job has ended already. */
static int wait_for_job(struct shell *shell, const char *name) {
    struct shell_job *job = name ? shell_find_job(shell, name) : NULL;
    if (name && !job)
        return shell->is_interactive ? refuse_job(shell) : 0;
    int code = shell_await_jobs(shell, job);
    if (code && !shell->is_leaving)
        cli_note(FARCALL_NOTE, "no longer waiting; `cancel %%N` ends a job");
    return code;
}

static int cancel_job(struct shell *shell, const char *name) {
    struct shell_job *job = job_meant(shell, name);
    if (!job)
        return refuse_job(shell);
    /* On SIGTERM the command would keep its place in the queue. */
    shell_cancel_job(job, SIGINT);
    shell->interruption = 0;
    return shell_await_jobs(shell, job);
}

/* Without its %, a number is that of a detached job. A % that was forgotten must not end one. */
static int steer_jobs(struct shell *shell, const struct cli_sentence *sentence,
                      int (*steer)(struct shell *shell, const char *name)) {
    char *const *words = sentence->words.items;
    size_t count = sentence->words.count, marked = 0;
    for (size_t i = 1; i < count; i++) {
        marked += *words[i] == '%';
        if (*words[i] != '%' && shell->is_interactive && shell_find_job(shell, words[i]))
            return cli_refuse(shell->call,
                              "say `%s %%%.20s` for the shell's job, or `!farcall %s %.20s` for a "
                              "detached one",
                              words[0], words[i], words[0], words[i]);
    }
    if (count > 1 && !marked)
        return SHELL_NOT_MINE;
    if (marked < count - 1)
        return cli_refuse(shell->call, "a line that names a job as %%N takes only such names");
    int worst = steer(shell, words[1]);
    for (size_t i = 2; i < count && worst < 128; i++) {
        int code = steer(shell, words[i]);
        worst = MAX(worst, code);
    }
    return worst;
}

static int wait_for_jobs(struct shell *shell, const struct cli_sentence *sentence) {
    return steer_jobs(shell, sentence, wait_for_job);
}

static int cancel(struct shell *shell, const struct cli_sentence *sentence) {
    return steer_jobs(shell, sentence, cancel_job);
}

static int bring_to_foreground(struct shell *shell, const struct cli_sentence *sentence) {
    struct shell_job *job = job_meant(shell, argument(sentence));
    if (!job)
        return refuse_job(shell);
    bool is_interrupted = shell_await_jobs(shell, job) && !shell->is_leaving;
    return is_interrupted ? cancel_job(shell, argument(sentence)) : 0;
}

static int refuse_nesting(struct shell *shell, const struct cli_sentence *sentence) {
    (void)sentence;
    return cli_refuse(shell->call, "this is the shell; `!farcall shell FILE` runs a script here");
}

static bool asks_for_help(const struct fc_words *words) {
    const char *last = words->items[words->count - 1];
    return strcmp(last, "--help") == 0 || strcmp(last, "-h") == 0;
}

int shell_run_builtin(struct shell *shell, const struct cli_sentence *sentence) {
    static const struct {
        const char *name;
        int (*run)(struct shell *shell, const struct cli_sentence *sentence);
        bool takes_many;
    } builtins[] = {{"help", help, false},         {"?", help, false},
                    {"exit", leave, false},        {"quit", leave, false},
                    {"cd", change_folder, false},  {"history", print_history, false},
                    {"use", use, false},           {"up", up, true},
                    {"down", down, false},         {"jobs", list_jobs, false},
                    {"wait", wait_for_jobs, true}, {"fg", bring_to_foreground, false},
                    {"cancel", cancel, true},      {"shell", refuse_nesting, true}};
    const char *name = sentence->words.items[0];
    bool is_command = cli_find_command(shell->call->table, name) != NULL;
    for (size_t i = 0; i < sizeof builtins / sizeof *builtins; i++) {
        if (strcmp(builtins[i].name, name) != 0)
            continue;
        if (asks_for_help(&sentence->words))
            return is_command ? SHELL_NOT_MINE : help(shell, sentence);
        bool is_plain = !sentence->plumbing && !sentence->is_in_background;
        if (is_plain && (sentence->words.count <= 2 || builtins[i].takes_many))
            return builtins[i].run(shell, sentence);
        if (builtins[i].run != help &&
            (!is_command || builtins[i].run == up || builtins[i].run == refuse_nesting))
            return cli_refuse(shell->call,
                              is_plain ? "`%s` takes one argument at most"
                                       : "`%s` cannot be followed by &, | or >",
                              name);
        return SHELL_NOT_MINE;
    }
    if (!is_command && (strchr(name, '/') || fc_is_on_path(name)))
        return cli_refuse(shell->call,
                          "'%.100s' is not a command: `!%.100s` runs it here, and `exec -- %.100s` "
                          "on a worker",
                          name, name, name);
    return SHELL_NOT_MINE;
}
