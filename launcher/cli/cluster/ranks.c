/* `mpirun -n 9 farcall ...`: only rank 0 reads the command line, so only it can print or fail. */
#include "launcher/cli/cli.h"

static const char *find_value(int argc, char **argv, enum fc_option_id id) {
    const char *value = NULL;
    char flag[64];
    size_t length = (size_t)snprintf(flag, sizeof flag, "--%s", fc_option_name(id));
    for (int i = 0; i < argc && strcmp(argv[i], "--") != 0; i++) {
        if (strcmp(argv[i], flag) == 0)
            value = i + 1 < argc ? argv[i + 1] : NULL;
        else if (fc_starts_with(argv[i], flag) && argv[i][length] == '=')
            value = argv[i] + length + 1;
    }
    return value;
}

/* An unknown command counts, so that it is refused once. */
static bool runs_on_own_pool(const char *command) {
    return cli_takes_option(command, FC_OPT_LAUNCHER) && strcmp(command, "sbatch") != 0 &&
           strcmp(command, "up") != 0;
}

/* A copy that says where its workers come from means to run by itself. */
static bool names_its_workers(int argc, char **argv) {
    const char *launcher = find_value(argc, argv, FC_OPT_LAUNCHER);
    return (launcher && strcmp(launcher, "mpi") != 0) || find_value(argc, argv, FC_OPT_POOL);
}

int cli_run_as_rank(int argc, char **argv, bool json, int (*run)(int argc, char **argv)) {
    farcall_error *error = NULL;
    if (!runs_on_own_pool(argv[0]) || names_its_workers(argc, argv))
        return run(argc, argv);
    if (!farcall_ranks_enter(&error))
        return error ? cli_fail(&(struct cli_call){.json = json}, error) : 0;
    int code = run(argc, argv);
    cli_flush();
    farcall_ranks_leave();
    return code;
}
