/* Man pages, from the commands' own texts and the table of options. */
#include "launcher/cli/cli.h"

#include <sys/stat.h>

/* Left alone, these would be typeset, and an example could no longer be pasted. */
static void write_escaped(FILE *page, const char *text, size_t length) {
    static const char plain[] = "\\-'`^~\"";
    static const char *const escaped[] = {"\\e",   "\\-",   "\\(aq", "\\(ga",
                                          "\\(ha", "\\(ti", "\\(dq"};
    fputs(*text == '.' ? "\\&" : "", page);
    for (size_t i = 0; i < length; i++) {
        const char *special = strchr(plain, text[i]);
        if (special)
            fputs(escaped[special - plain], page);
        else
            fputc(text[i], page);
    }
}

static void write_word(FILE *page, const char *before, const char *text, const char *after) {
    fputs(before, page);
    write_escaped(page, text, strlen(text));
    fputs(after, page);
}

/* Indented lines keep their layout. */
static void write_text(FILE *page, const char *text) {
    bool is_literal = false;
    for (size_t length; *text; text += length + (text[length] == '\n')) {
        bool is_indented = fc_starts_with(text, "  ");
        size_t indent = is_indented ? 2 : 0;
        length = strcspn(text, "\n");
        if (is_indented != is_literal)
            fputs(is_indented ? ".nf\n" : ".fi\n", page);
        is_literal = is_indented;
        write_escaped(page, text + indent, length - indent);
        fputs(length ? "\n" : ".PP\n", page);
    }
    fputs(is_literal ? ".fi\n" : "", page);
}

static void write_options(FILE *page, const char *command) {
    farcall_value *options = farcall_options_describe(command);
    const char *group = "";
    fputs(".SH OPTIONS\n", page);
    FC_EACH (option, options) {
        if (strcmp(group, cli_text(option, "group")) != 0)
            write_word(page, ".SS ", group = cli_text(option, "group"), "\n");
        fputs(".TP\n", page);
        if (*cli_text(option, "short"))
            write_word(page, "\\fB\\-", cli_text(option, "short"), "\\fR, ");
        write_word(page, "\\fB\\-\\-", cli_text(option, "name"), "\\fR");
        if (*cli_text(option, "value"))
            write_word(page, " \\fI", cli_text(option, "value"), "\\fR");
        write_word(page, "\n", cli_text(option, "help"), "\n");
    }
    farcall_value_free(options);
}

static void write_head(FILE *page, const char *name, const char *summary) {
    fprintf(page, ".TH %s 1 \"\" \"Farcall %s\"\n.nh\n.ad l\n.SH NAME\n", name, farcall_version());
    write_word(page, "", name, " \\- ");
    write_word(page, "", summary, "\n.SH SYNOPSIS\n");
}

static void write_command_page(FILE *page, const char *name, const struct cli_command *command) {
    write_head(page, name, command->summary);
    write_word(page, ".B farcall ", command->name, "\n");
    if (*command->operands)
        write_word(page, "", command->operands, "\n");
    fputs(strstr(command->operands, "[OPTIONS]") ? "" : "[OPTIONS]\n", page);
    fputs(".SH DESCRIPTION\n", page);
    write_text(page, command->description);
    if (command->grammar) {
        fputs(".SH AT THE PROMPT\n", page);
        write_text(page, command->grammar);
    }
    write_options(page, command->name);
    fputs(".SH EXAMPLES\n", page);
    write_text(page, command->examples);
    fputs(".SH SEE ALSO\n.BR farcall (1)\n", page);
}

static void write_main_page(FILE *page, const char *name) {
    static const char *const variables[][2] = {
        {"FARCALL_POOL", "the named pool to use"},
        {"FARCALL_HOME", "where pools, logs and the shell's history are kept; default "
                         "$XDG_STATE_HOME/farcall, or ~/.local/state/farcall"},
        {"FARCALL_SIMD", "avx512, avx2 or portable: pins the CPU path"},
        {"FARCALL_NO_PROGRESS", "if set, no progress is shown"},
        {"NO_COLOR", "if set, no colour is used"}};
    write_head(page, name, "run work on a cluster's GPUs from a machine that has none");
    fputs(".B farcall\nCOMMAND [OPTIONS]\n.SH COMMANDS\n", page);
    for (cli_commands *at = cli_all_commands; *at; at++) {
        write_word(page, ".TP\n.BR farcall\\-", (*at)->name, " (1)\n");
        write_word(page, "", (*at)->summary, "\n");
    }
    fputs(".SH EXAMPLES\n", page);
    write_text(page, cli_first_examples);
    fputs(".SH EXIT STATUS\n", page);
    write_text(page, cli_exit_codes);
    fputs(".SH ENVIRONMENT\n", page);
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        write_word(page, ".TP\n.B ", variables[i][0], "\n");
        write_word(page, "", variables[i][1], "\n");
    }
    fputs(".SH SEE ALSO\nThe manual in share/doc/farcall, beside the bin folder.\n", page);
}

/* NULL is farcall itself. Returns the exit code. */
static int save_page(const char *folder, const struct cli_command *command) {
    char name[64], path[PATH_MAX];
    snprintf(name, sizeof name, "farcall%s%s", command ? "-" : "", command ? command->name : "");
    snprintf(path, sizeof path, "%s/%s.1", folder, name);
    FILE *page = fopen(path, "we");
    if (page && command)
        write_command_page(page, name, command);
    else if (page)
        write_main_page(page, name);
    if (page && fclose(page) == 0)
        return 0;
    return cli_refuse(&(struct cli_call){0}, "cannot write %.500s: %s", path, strerror(errno));
}

int cli_write_man_pages(const char *folder) {
    mkdir(folder, 0777); /* if that fails, so does the first page */
    int code = save_page(folder, NULL);
    for (cli_commands *at = cli_all_commands; *at && !code; at++)
        code = save_page(folder, *at);
    return code;
}
