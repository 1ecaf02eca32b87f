/* `@2 COMMAND` runs a command on one worker of a running pool, and `@all COMMAND` on each. */
#include "launcher/cli/child.h"
#include "launcher/cli/pools/pools.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* Each is a process, and a login node limits those. */
#define MOST_AT_ONCE 128

struct round {
    const struct cli_call *call;
    const farcall_value *workers;
    struct cli_child *children;
    size_t count, started, printed;
    int code, signal;
};

static unsigned long long find_id(const struct round *round, size_t position) {
    return cli_count(farcall_value_at(round->workers, position), "id");
}

static void add_command(struct fc_words *words, char **arguments, const char *worker) {
    fc_words_add_all(words, (char *[]){arguments[0], "--on", (char *)worker, NULL});
    fc_words_add_all(words, arguments + 1);
}

static void start_next(struct round *round) {
    struct fc_words words = {0};
    char worker[24];
    snprintf(worker, sizeof worker, "%llu", find_id(round, round->started));
    fc_words_add(&words, cli_own_program());
    add_command(&words, round->call->argv, worker);
    cli_child_start(&round->children[round->started++], cli_argv(&words),
                    CLI_NO_INPUT | CLI_CAPTURED);
    fc_words_release(&words);
}

static void stop(struct round *round, int signal) {
    round->signal = signal;
    for (size_t i = round->printed; i < round->started; i++)
        cli_child_signal(&round->children[i], signal);
}

/* Bad usage would be the same for every worker, so it is told once. */
static void print_next(struct round *round) {
    struct cli_child *child = &round->children[round->printed];
    unsigned long long worker = find_id(round, round->printed++);
    int width = snprintf(NULL, 0, "%llu", find_id(round, round->count - 1));
    char label[40], key[40];
    snprintf(label, sizeof label, "@%-*llu ", width, worker);
    snprintf(key, sizeof key, "{\"worker\":%llu,", worker);
    if (round->code != 2) {
        cli_print_captured(&child->output, stdout, round->call->json ? key : label,
                           round->call->json);
        cli_print_captured(&child->errors, stderr, child->code == 2 ? "" : label, false);
    }
    cli_child_release(child);
    if (child->code == 2)
        stop(round, SIGTERM);
    round->code = round->code && child->code != 2 ? round->code : child->code;
}

static int go_round(struct round *round) {
    int signals = cli_watch_terminal_signals();
    struct signalfd_siginfo signal;
    while (round->printed < (round->signal ? round->started : round->count)) {
        while (!round->signal && round->started < round->count &&
               round->started < round->printed + MOST_AT_ONCE)
            start_next(round);
        if (cli_child_has_ended(&round->children[round->printed])) {
            print_next(round);
            continue;
        }
        poll(&(struct pollfd){.fd = signals, .events = POLLIN}, 1, -1);
        int number = read(signals, &signal, sizeof signal) > 0 ? (int)signal.ssi_signo : SIGCHLD;
        if (number == SIGTSTP)
            cli_suspend();
        else if (number != SIGCHLD && number != SIGWINCH)
            stop(round, number);
    }
    cli_stop_watching_signals(signals);
    return round->signal && round->code != 2 ? 128 + round->signal : round->code;
}

/* As `devices` finds them: once they have started, and as --device and -j choose. */
static int run_on_all(const struct cli_call *call) {
    struct round round = {.call = call};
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
        return 2;
    setenv("FARCALL_POOL", name, 1);
    cli_set_option(call->options, FC_OPT_DRY_RUN, "false", NULL); /* it is for each command */
    int signals = cli_watch_signals();
    farcall_pool *pool = farcall_pool_attach(name, call->options, &error);
    farcall_job *job = farcall_job_devices(&error);
    farcall_future *future = farcall_submit(pool, job, &error);
    int code = cli_await_success(call, pool, future, signals, error);
    cli_stop_watching_signals(signals);
    farcall_pool_close(pool);
    round.workers = farcall_value_get(farcall_future_output(future), "workers");
    round.count = farcall_value_length(round.workers);
    round.children = cli_allocated(calloc(round.count + 1, sizeof *round.children));
    code = code ? code : go_round(&round);
    farcall_future_free(future);
    farcall_job_free(job);
    free(round.children);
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
    if (argc < 2 || (!is_all && (!*which || which[strspn(which, "0123456789")])))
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
