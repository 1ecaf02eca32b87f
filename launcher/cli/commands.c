/* Finding a command and reading its arguments. */
#include "launcher/cli/cli.h"

const struct cli_command *cli_find_command(cli_commands *table, const char *name) {
    while (*table && strcmp((*table)->name, name) != 0)
        table++;
    return *table;
}

void cli_print_commands(cli_commands *table, FILE *stream) {
    for (; *table; table++)
        fprintf(stream, "  %-9s %s\n", (*table)->name, (*table)->summary);
}

bool cli_takes_option(const char *command, enum fc_option_id id) {
    farcall_value *options = farcall_options_describe(command);
    bool found = !options && command[0] != '-';
    FC_EACH (option, options)
        found |= cli_says(option, "name", fc_option_name(id));
    farcall_value_free(options);
    return found;
}

bool cli_read_call(struct cli_call *call, cli_commands *table, size_t count, char **words,
                   farcall_error **error) {
    *call =
        (struct cli_call){table, cli_find_command(table, words[0]),
                          cli_allocated(farcall_options_new()), .argc = (int)count, .argv = words};
    call->operands =
        farcall_options_read_arguments(call->options, words[0], count - 1, words + 1, error);
    call->json = cli_option(call->options, FC_OPT_JSON) != NULL;
    farcall_options_on_notice(call->options, cli_notice, NULL);
    return call->operands && call->command;
}

void cli_release_call(struct cli_call *call) {
    farcall_value_free(call->operands);
    farcall_options_free(call->options);
}

void cli_warn_if_unused(const struct cli_call *call, enum fc_option_id id, const char *why) {
    if (cli_option(call->options, id))
        cli_note(FARCALL_WARNING, "--%s has no effect, as %s", fc_option_name(id), why);
}
