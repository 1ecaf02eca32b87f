/* `@2 COMMAND` runs a command on one worker of a running pool, and `@all COMMAND` on each. */
#include "launcher/cli/child.h"
#include "launcher/cli/pools/pools.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

/* Each is a process, and a login node limits those. */
#define MOST_AT_ONCE 128

/* A command that runs once for each worker. Results are printed in the workers' order. */
struct fan_out {
    const struct cli_call *call;
    const farcall_value *workers;
    struct cli_child *children;
    size_t count, started, printed;
    int code, signal;
};

static unsigned long long find_id(const struct fan_out *all, size_t position) {
    return cli_count(farcall_value_at(all->workers, position), "id");
}

static void add_command(struct fc_words *words, char **arguments, const char *worker) {
    fc_words_add_all(words, (char *[]){arguments[0], "--on", (char *)worker, NULL});
    fc_words_add_all(words, arguments + 1);
}

static void start_next(struct fan_out *all) {
    struct fc_words words = {0};
    char worker[24];
    snprintf(worker, sizeof worker, "%llu", find_id(all, all->started));
    fc_words_add(&words, cli_own_program());
    add_command(&words, all->call->argv, worker);
    cli_child_start(&all->children[all->started++], cli_argv(&words), CLI_NO_INPUT | CLI_CAPTURED);
    fc_words_release(&words);
}

static void stop(struct fan_out *all, int signal) {
    all->signal = signal;
    for (size_t i = all->printed; i < all->started; i++)
        cli_child_signal(&all->children[i], signal);
}

/* Bad usage would be the same for every worker, so it is told once. */
static void print_next(struct fan_out *all) {
    struct cli_child *child = &all->children[all->printed];
    unsigned long long worker = find_id(all, all->printed++);
    int width = snprintf(NULL, 0, "%llu", find_id(all, all->count - 1));
    char label[40], key[40];
    snprintf(label, sizeof label, "@%-*llu ", width, worker);
    snprintf(key, sizeof key, "{\"worker\":%llu,", worker);
    if (all->code != CLI_BAD_USAGE) {
        cli_print_captured(&child->output, stdout, all->call->json ? key : label, all->call->json);
        cli_print_captured(&child->errors, stderr, child->code == CLI_BAD_USAGE ? "" : label,
                           false);
    }
    cli_child_release(child);
    if (child->code == CLI_BAD_USAGE)
        stop(all, SIGTERM);
    if (!all->code || child->code == CLI_BAD_USAGE)
        all->code = child->code;
}

static int run_children(struct fan_out *all) {
    int signals = cli_watch_terminal_signals();
    struct signalfd_siginfo signal;
    while (all->printed < (all->signal ? all->started : all->count)) {
        while (!all->signal && all->started < all->count &&
               all->started < all->printed + MOST_AT_ONCE)
            start_next(all);
        if (cli_child_has_ended(&all->children[all->printed])) {
            print_next(all);
            continue;
        }
        poll(&(struct pollfd){.fd = signals, .events = POLLIN}, 1, -1);
        int number = read(signals, &signal, sizeof signal) > 0 ? (int)signal.ssi_signo : SIGCHLD;
        if (number == SIGTSTP)
            cli_suspend();
        else if (number != SIGCHLD && number != SIGWINCH)
            stop(all, number);
    }
    cli_stop_watching_signals(signals);
    return all->signal && all->code != CLI_BAD_USAGE ? 128 + all->signal : all->code;
}

/* As `devices` finds them: once they have started, and as --device and -j choose. */
static int run_on_all(const struct cli_call *call) {
    struct fan_out all = {.call = call};
    farcall_error *error = NULL;
    if (cli_option(call->options, FC_OPT_TRACE) || cli_option(call->options, FC_OPT_OUTPUT) ||
        cli_option(call->options, FC_OPT_JOURNAL))
        return cli_refuse(call, "@all would write the same file once for each worker");
    const char *log = cli_option(call->options, FC_OPT_LOG);
    if (log && !strstr(log, "{worker}"))
        return cli_refuse(call, "with @all, the name of --log needs {worker} in it, as in "
                                "'logs/{worker}.log'");
    const char *name = cli_pool_named(call, false);
    if (!name)
        return CLI_BAD_USAGE;
    setenv("FARCALL_POOL", name, 1);
    cli_set_option(call->options, FC_OPT_DRY_RUN, "false", NULL); /* it is for each command */
    int signals = cli_watch_signals();
    farcall_pool *pool = farcall_pool_attach(name, call->options, &error);
    farcall_job *job = farcall_job_devices(&error);
    farcall_future *future = farcall_submit(pool, job, &error);
    int code = cli_await_success(call, pool, future, signals, error);
    cli_stop_watching_signals(signals);
    farcall_pool_close(pool);
    all.workers = farcall_value_get(farcall_future_output(future), "workers");
    all.count = farcall_value_length(all.workers);
    all.children = cli_allocated(calloc(all.count + 1, sizeof *all.children));
    code = code ? code : run_children(&all);
    farcall_future_free(future);
    farcall_job_free(job);
    free(all.children);
    return code;
}

static int check_and_run_on_all(int argc, char **argv) {
    struct cli_call call;
    farcall_error *error = NULL;
    int code;
    if (!cli_read_call(&call, cli_all_commands, (size_t)argc, argv, &error))
        code = cli_fail(&call, error);
    else if (cli_option(call.options, FC_OPT_HELP))
        code = cli_run_command(argc, argv);
    else if (cli_option(call.options, FC_OPT_ON))
        code = cli_refuse(&call, "give @all or --on, not both");
    else
        code = run_on_all(&call);
    cli_release_call(&call);
    return code;
}

int cli_run_on_workers(int argc, char **argv) {
    const struct cli_call plain = {0};
    const char *which = argv[0] + 1;
    bool is_all = strcmp(which, "all") == 0;
    if (argc < 2 || (!is_all && (!*which || !cli_has_only_digits(which))))
        return cli_refuse(&plain, "put a worker's number or 'all' after the @, and then a "
                                  "command, as in `@0 reduce sum --count 10`");
    if (cli_find_command(cli_all_commands, argv[1]) && !cli_takes_option(argv[1], FC_OPT_ON))
        return cli_refuse(&plain, "`%s` is not sent to a worker, so it takes no %s", argv[1],
                          argv[0]);
    if (is_all)
        return check_and_run_on_all(argc - 1, argv + 1);
    struct fc_words words = {0};
    add_command(&words, argv + 1, which);
    int code = cli_run_command((int)words.count, cli_argv(&words));
    fc_words_release(&words);
    return code;
}
