/* The table of commands, and the way from the process's start to one of them. */
#include "launcher/cli/cli.h"
#include "proto/support/inherited.h"

#include <fcntl.h>
#include <signal.h>

cli_commands cli_all_commands[] = {
    &cli_reduce,        &cli_sample,       &cli_compile,
    &cli_call_command,  &cli_exec,         &cli_run,
    &cli_shell,         &cli_up,           &cli_down,
    &cli_scale,         &cli_grow,         &cli_pools,
    &cli_status,        &cli_top,          &cli_jobs_command,
    &cli_tasks_command, &cli_wait_command, &cli_cancel_command,
    &cli_logs,          &cli_sbatch,       &cli_devices,
    &cli_doctor,        &cli_bench,        NULL,
};

/* Looks before the flags are read, so that this holds even when another flag is wrong. */
static bool mentions(int argc, char **argv, const char *flag) {
    for (int i = 0; i < argc && strcmp(argv[i], "--") != 0; i++)
        if (strcmp(argv[i], flag) == 0)
            return true;
    return false;
}

static int run_checked(const struct cli_call *call) {
    const char *first = cli_operand(call, 0);
    if (first && !*call->command->operands)
        return cli_refuse(call, "unexpected '%s': `farcall %s` takes only options", first,
                          call->command->name);
    if (cli_is_detached())
        return cli_run_as_try(call);
    if (cli_option(call->options, FC_OPT_DETACH) && !cli_option(call->options, FC_OPT_DRY_RUN))
        return cli_detach(call);
    cli_set_option(call->options, FC_OPT_DETACH, "false", NULL);
    return call->command->run(call);
}

int cli_run_command(int argc, char **argv) {
    struct cli_call call = {.command = cli_find_command(cli_all_commands, argv[0]),
                            .json = mentions(argc, argv, "--json")};
    farcall_error *error = NULL;
    if (argv[0][0] == '-')
        return cli_refuse(
            &call, "the command comes before '%s', as in `farcall reduce sum --count 10`", argv[0]);
    if (call.command && (mentions(argc, argv, "--help") || mentions(argc, argv, "-h"))) {
        cli_print_help(call.command);
        return 0;
    }
    bool is_read = cli_read_call(&call, cli_all_commands, (size_t)argc, argv, &error);
    call.json |= mentions(argc, argv, "--json");
    int code = is_read ? run_checked(&call) : cli_fail(&call, error);
    cli_release_call(&call);
    return code;
}

static int dispatch(int argc, char **argv) {
    if (!argc) {
        cli_print_overview(stderr);
        return CLI_BAD_USAGE;
    }
    if (mentions(1, argv, "--version")) {
        printf("farcall %s\n", farcall_version());
        return 0;
    }
    if (*argv[0] == '@')
        return cli_run_on_workers(argc, argv);
    if (!mentions(1, argv, "help") && !mentions(1, argv, "--help") && !mentions(1, argv, "-h"))
        return cli_run_as_rank(argc, argv, mentions(argc, argv, "--json"), cli_run_command);
    return cli_run_help(argc - 1, argv + 1);
}

static void prepare_process(void) {
    /* A socket must not take the place of a standard stream that the caller closed. */
    for (int file = STDIN_FILENO; file <= STDERR_FILENO; file++)
        if (fcntl(file, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
    /* Each worker takes two descriptors. */
    fc_raise_file_limit();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
}

int main(int argc, char **argv) {
    prepare_process();
    if (argc > 1 && cli_begin_try())
        cli_end_try(cli_run_command(argc - 1, argv + 1));
    int code = dispatch(argc - 1, argv + 1);
    int failure = cli_flush();
    if (!failure)
        return code;
    if (failure == EPIPE)
        return 128 + SIGPIPE;
    fprintf(stderr, "farcall: cannot write the result: %s\n", strerror(failure));
    return code ? code : 1;
}
