/* --help and the command help, with the scripts by which bash and zsh complete a line. */
#include "launcher/cli/syntax.h"

enum {
    HELP_COLUMN = 30,
    WIDTH = 80
};

const char cli_first_examples[] =
    "  farcall reduce sum --count 10 --seed 42\n"
    "  farcall devices --device gpu -p a100 --workers 4\n"
    "  farcall reduce mean,var --count 1e12 --device gpu -p a100 -j 8 -t 30\n";

const char cli_exit_codes[] =
    "Exit codes: 0 success, 1 a task failed, 2 bad usage or input, 3 workers could\n"
    "not be started or kept, 128+N ended by signal N.\n";

void cli_print_overview(FILE *stream) {
    fputs("Runs work on a cluster's GPUs from a machine that has none.\n\n"
          "Usage: farcall COMMAND [OPTIONS]\n\nCommands:\n",
          stream);
    cli_print_commands(cli_all_commands, stream);
    fprintf(stream,
            "\nExamples:\n%s\n`farcall COMMAND --help` lists a command's options. For completion "
            "in bash:\n"
            "  source <(farcall help --bash)     # or --zsh\n\n%s",
            cli_first_examples, cli_exit_codes);
}

static void print_wrapped(const char *text, int column) {
    for (bool is_first = true; *text; is_first = false) {
        int length = (int)strcspn(text, " ");
        if (is_first ? column >= HELP_COLUMN - 1 : column + 1 + length > WIDTH) {
            putchar('\n');
            column = 0;
        }
        column +=
            printf("%*s%.*s", column < HELP_COLUMN ? HELP_COLUMN - column : 1, "", length, text);
        text += length + (text[length] == ' ');
    }
    putchar('\n');
}

static void print_option(const farcall_value *option) {
    const char *letter = cli_text(option, "short"), *value = cli_text(option, "value");
    int column = *letter ? printf("  -%s, ", letter) : printf("      ");
    column += printf("--%s%s%s", cli_text(option, "name"), *value ? " " : "", value);
    print_wrapped(cli_text(option, "help"), column);
}

void cli_print_help(const struct cli_command *command) {
    farcall_value *options = farcall_options_describe(command->name);
    const char *group = "";
    printf("Usage: farcall %s%s%s%s\n\n%s%s%s\nExamples:\n%s", command->name,
           *command->operands ? " " : "", command->operands,
           strstr(command->operands, "[OPTIONS]") ? "" : " [OPTIONS]", command->description,
           command->grammar ? "\nAt the prompt:\n" : "", command->grammar ? command->grammar : "",
           command->examples);
    FC_EACH (option, options) {
        if (strcmp(group, cli_text(option, "group")) != 0)
            printf("\n%s:\n", group = cli_text(option, "group"));
        print_option(option);
    }
    farcall_value_free(options);
}

/* The script asks the program, so it knows this version's flags and the pools that run now. */
static void print_bash_completion(void) {
    puts("# Completion of the farcall command, for bash.\n"
         "_farcall() {\n"
         "    local line=${COMP_LINE:0:COMP_POINT} program=${1/#\\~/$HOME}\n"
         "    mapfile -t COMPREPLY < <(\"$program\" help --complete \"${line#*\"$1\"}\" "
         "2>/dev/null)\n"
         "    if [[ ${COMPREPLY[0]-} == / ]]; then\n"
         "        COMPREPLY=()\n"
         "        compopt -o default\n"
         "    fi\n"
         "}\n"
         "complete -F _farcall farcall");
}

/* It works both when it is sourced and as the file _farcall in a folder of fpath. */
static void print_zsh_completion(void) {
    puts("#compdef farcall\n"
         "_farcall() {\n"
         "    local program=${(Q)words[1]/#\\~/$HOME} line=\"${words[2,CURRENT-1]} $PREFIX\"\n"
         "    local -a choices=(${(f)\"$(\"$program\" help --complete \"$line\" 2>/dev/null)\"})\n"
         "    compset -P 1 '--[^=]#='\n"
         "    if [[ ${choices[1]} == / ]]; then\n"
         "        _files\n"
         "    else\n"
         "        compadd -a choices\n"
         "    fi\n"
         "}\n"
         "if [[ ${funcstack[1]} == _farcall ]]; then\n"
         "    _farcall \"$@\"\n"
         "else\n"
         "    compdef _farcall farcall\n"
         "fi");
}

/* A lone slash stands for the names of files. */
static void print_completions(const char *line) {
    struct cli_completion completion = cli_complete(cli_all_commands, line, NULL);
    for (size_t i = 0; i < completion.choices.count; i++)
        puts(completion.choices.items[i]);
    if (completion.wants_file && !completion.choices.count)
        puts("/");
    cli_completion_release(&completion);
}

int cli_run_help(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[0], "--man") == 0)
        return cli_write_man_pages(argv[1]);
    if (argc == 2 && strcmp(argv[0], "--complete") == 0)
        print_completions(argv[1]);
    else if (argc == 1 && strcmp(argv[0], "--bash") == 0)
        print_bash_completion();
    else if (argc == 1 && strcmp(argv[0], "--zsh") == 0)
        print_zsh_completion();
    else if (argc && *argv[0] == '-')
        return cli_refuse(&(struct cli_call){0},
                          "`farcall help` takes a command, --bash, --zsh, or --man FOLDER");
    else if (argc)
        return cli_run_command(2, (char *[]){argv[0], "--help", NULL});
    else
        cli_print_overview(stdout);
    return 0;
}
