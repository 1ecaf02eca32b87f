/* From a line to the process that runs it. */
#include "launcher/cli/shell/shell.h"

#include <stdlib.h>
#include <string.h>

static bool is_slurms(const farcall_value *option) {
    return strncmp(cli_text(option, "group"), "Slurm", strlen("Slurm")) == 0;
}

static bool names_workers(const char *command, const farcall_options *options) {
    farcall_value *known = farcall_options_describe(command);
    bool found = cli_option(options, FC_OPT_POOL) || cli_option(options, FC_OPT_LAUNCHER);
    for (size_t i = 0; i < farcall_value_length(known); i++)
        found |= is_slurms(farcall_value_at(known, i)) &&
                 farcall_options_get(options, cli_text(farcall_value_at(known, i), "name"));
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
static enum need need_of(char *const *words, size_t count) {
    const char *name = words[0];
    farcall_options *options = cli_allocated(farcall_options_new());
    farcall_value *operands =
        farcall_options_read_arguments(options, name, count - 1, words + 1, NULL);
    enum need need = NO_POOL;
    if (operands && !cli_option(options, FC_OPT_HELP) && !cli_option(options, FC_OPT_DRY_RUN) &&
        !names_workers(name, options)) {
        bool looks = strcmp(name, "status") == 0 || strcmp(name, "top") == 0;
        if (cli_takes_option(name, FC_OPT_ON) || strcmp(name, "devices") == 0)
            need = cli_option(options, FC_OPT_DETACH) ? OUTLIVES_SHELL : RUNS_TASKS;
        else if (strcmp(name, "scale") == 0 || (looks && !farcall_value_length(operands)))
            need = WATCHES_POOL;
    }
    farcall_value_free(operands);
    farcall_options_free(options);
    return need;
}

static void pass_option(struct fc_words *words, const struct shell *shell, const char *flag) {
    const char *value = farcall_options_get(shell->call->options, flag + strlen("--"));
    if (value)
        fc_words_add_all(words, (char *[]){(char *)flag, (char *)value, NULL});
}

/* These come before the line's own, which then win. --pool holds even where $FARCALL_POOL gives
 * way, as in a batch job or under mpirun. */
static void add_defaults(struct fc_words *words, const struct shell *shell, const char *command,
                         enum need need) {
    if (shell->call->json && cli_find_command(command))
        fc_words_add(words, "--json");
    if (need < RUNS_TASKS)
        return;
    fc_words_add_all(words, (char *[]){"--pool", (char *)shell_pool_name(shell), NULL});
    if (shell->chosen && !shell->own.options) {
        pass_option(words, shell, "--device");
        pass_option(words, shell, "--workers");
    }
}

/* The line's words reach sh as arguments, never as script. With the trap, sh outlasts them. */
static void add_plumbing(struct fc_words *words, const char *plumbing) {
    char *script;
    int size = asprintf(&script, "trap : INT; \"$@\" %s", plumbing);
    cli_allocated(size < 0 ? NULL : script);
    fc_words_add_all(words, (char *[]){"/bin/sh", "-c", script, "farcall", NULL});
    free(script);
}

int shell_run_command(struct shell *shell, const struct cli_sentence *sentence, const char *line) {
    char *const *typed = sentence->words.items;
    size_t count = sentence->words.count, first = count > 1 && *typed[0] == '@';
    enum need need = need_of(typed + first, count - first);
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
        code = shell_run_in_background(shell, cli_argv(&words), line);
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
