/* From a line to the process that runs it. */
#include "launcher/cli/shell/shell.h"

static bool names_workers(const struct cli_call *call) {
    farcall_value *known = farcall_options_describe(call->command->name);
    bool found =
        cli_option(call->options, FC_OPT_POOL) || cli_option(call->options, FC_OPT_LAUNCHER);
    FC_EACH (option, known)
        found |= fc_starts_with(cli_text(option, "group"), "Slurm") &&
                 farcall_options_get(call->options, cli_text(option, "name"));
    farcall_value_free(known);
    return found;
}

enum need {
    NO_POOL,
    WATCHES_POOL,
    RUNS_TASKS,
    OUTLIVES_SHELL
};

/* A line that is wrong needs none: the command itself will say what is wrong. */
static enum need find_need(const struct shell *shell, char **words, size_t count) {
    const char *name = words[0];
    struct cli_call call;
    enum need need = NO_POOL;
    if (cli_read_call(&call, shell->call->table, count, words, NULL) &&
        !cli_option(call.options, FC_OPT_HELP) && !cli_option(call.options, FC_OPT_DRY_RUN) &&
        !names_workers(&call)) {
        bool looks = strcmp(name, "status") == 0 || strcmp(name, "top") == 0;
        if (cli_takes_option(name, FC_OPT_ON) || strcmp(name, "devices") == 0)
            need = cli_option(call.options, FC_OPT_DETACH) ? OUTLIVES_SHELL : RUNS_TASKS;
        else if (strcmp(name, "scale") == 0 || strcmp(name, "grow") == 0 ||
                 (looks && !cli_operand(&call, 0)))
            need = WATCHES_POOL;
    }
    cli_release_call(&call);
    return need;
}

static void pass_option(struct fc_words *words, const struct shell *shell, enum fc_option_id id) {
    if (cli_option(shell->call->options, id))
        fc_words_printf(words, "--%s=%s", fc_option_name(id), cli_option(shell->call->options, id));
}

/* These come before the line's own, which then win. --pool holds even where $FARCALL_POOL gives
 * way, as in a batch job or under mpirun. */
static void add_defaults(struct fc_words *words, const struct shell *shell, const char *command,
                         enum need need) {
    if (shell->call->json && cli_find_command(shell->call->table, command))
        fc_words_add(words, "--json");
    if (need < RUNS_TASKS)
        return;
    fc_words_add_all(words, (char *[]){"--pool", (char *)shell_pool_name(shell), NULL});
    if (shell->chosen && !shell->own.options) {
        pass_option(words, shell, FC_OPT_DEVICE);
        pass_option(words, shell, FC_OPT_WORKERS);
    }
}

/* The line's words reach sh as arguments, never as script. With the trap, sh outlasts them. */
static void add_plumbing(struct fc_words *words, const char *plumbing) {
    fc_words_add_all(words, (char *[]){"/bin/sh", "-c", NULL});
    fc_words_printf(words, "trap : INT; \"$@\" %s", plumbing);
    fc_words_add(words, "farcall");
}

int shell_run_command(struct shell *shell, const struct cli_sentence *sentence, const char *line) {
    char **typed = sentence->words.items;
    size_t count = sentence->words.count, first = count > 1 && *typed[0] == '@';
    enum need need = find_need(shell, typed + first, count - first);
    struct fc_words words = {0};
    if (need == OUTLIVES_SHELL && !shell->chosen)
        return cli_refuse(shell->call, "--detach: the shell's workers end with it. End the line "
                                       "with & instead, or start workers that stay with `up NAME`");
    int code = need == NO_POOL ? 0 : shell_need_pool(shell);
    if (code)
        return code;
    if (sentence->plumbing)
        add_plumbing(&words, sentence->plumbing);
    fc_words_add(&words, cli_own_program());
    for (size_t i = 0; i <= first; i++)
        fc_words_add(&words, typed[i]);
    add_defaults(&words, shell, typed[first], need);
    fc_words_add_all(&words, typed + first + 1);
    if (sentence->is_in_background) {
        bool runs_commands = strcmp(typed[first], "exec") == 0 || strcmp(typed[first], "run") == 0;
        code = shell_run_in_background(shell, cli_argv(&words), line, runs_commands);
    } else {
        shell_count_listener(shell, need != NO_POOL);
        code = shell_run_in_foreground(shell, cli_argv(&words));
        shell_count_listener(shell, -(need != NO_POOL));
    }
    fc_words_release(&words);
    return code;
}

static int run_program(struct shell *shell, const char *text) {
    char *program = shell->is_interactive ? getenv("SHELL") : NULL;
    char *arguments[] = {program && *program ? program : "/bin/sh", "-c", (char *)text, NULL};
    if (!text[strspn(text, " \t")])
        arguments[1] = NULL;
    return shell_run_in_foreground(shell, arguments);
}

/* So that a line from a manual or from bash's history can be pasted. */
static void drop_own_name(struct fc_words *words) {
    if (words->count < 2 || strcmp(words->items[0], "farcall") != 0)
        return;
    free(words->items[0]);
    memmove(words->items, words->items + 1, words->count-- * sizeof *words->items);
}

int shell_run_line(struct shell *shell, const char *line) {
    line += strspn(line, " \t");
    if (*line == '!')
        return run_program(shell, line + 1);
    struct cli_sentence sentence = cli_parse_sentence(line);
    int code = 0;
    drop_own_name(&sentence.words);
    if (sentence.open_quote)
        code = cli_refuse(shell->call, "the quote %c is not closed", sentence.open_quote);
    else if (sentence.foreign_sign && strcmp(sentence.foreign_sign, "&>") == 0)
        code = cli_refuse(shell->call, "write `> FILE 2>&1` for `&> FILE`");
    else if (sentence.foreign_sign)
        code = cli_refuse(shell->call,
                          "a line has one command, so `%s` cannot join two. Put each on its own "
                          "line, or quote the sign, as in `exec -- sh -c 'a %s b'`",
                          sentence.foreign_sign, sentence.foreign_sign);
    else if (!sentence.words.count && (sentence.plumbing || sentence.is_in_background))
        code = cli_refuse(shell->call, "the line must begin with a command; `help` lists them");
    else if (sentence.words.count && (code = shell_run_builtin(shell, &sentence)) == SHELL_NOT_MINE)
        code = shell_run_command(shell, &sentence, line);
    cli_sentence_release(&sentence);
    return code;
}
