/* This process as one try of a detached job (client/detached/try.h). It runs its command as ever,
 * but into files and with a journal. A heartbeat thread writes its state, so that other hosts can
 * tell that it lives, and looks out for a cancel. In any other process these calls add nothing. */
#include "launcher/cli/pools/pools.h"
#include "proto/support/files.h"

#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

#define HEARTBEAT_SECONDS 10

static struct {
    farcall_value *orders; /* from FC_TRY_VARIABLE; NULL unless this process is a try */
    const char *folder, *try_folder;
    const char *pool; /* NULL if it starts its own workers */
    pthread_t heartbeat;
    atomic_bool is_stopping, was_cancelled;

    pthread_mutex_t lock; /* for the following */
    farcall_value *state;
    bool has_news;
} try = {.lock = PTHREAD_MUTEX_INITIALIZER};

bool cli_is_detached(void) {
    return try.orders != NULL;
}

bool cli_try_was_cancelled(void) {
    return atomic_load(&try.was_cancelled);
}

/* Takes over the item. */
static void change_state(const char *key, farcall_value *item) {
    assert(try.state);
    pthread_mutex_lock(&try.lock);
    try.has_news |= !farcall_value_equal(item, farcall_value_get(try.state, key));
    farcall_value_put(try.state, key, item);
    pthread_mutex_unlock(&try.lock);
}

bool cli_keep_progress(const farcall_value *progress) {
    if (cli_is_detached() && progress)
        change_state("progress", farcall_value_copy(progress));
    return cli_is_detached();
}

/* It runs on the pool's thread. */
static void end_waiting(void *context, farcall_future *ready) {
    (void)context, (void)ready;
    change_state("waiting", farcall_value_bool(false));
    pthread_kill(try.heartbeat, FC_TRY_WAKE_SIGNAL);
}

void cli_accept_if_detached(farcall_pool *pool) {
    if (!cli_is_detached())
        return;
    farcall_future *ready = try.pool ? NULL : farcall_pool_when(pool, FARCALL_POOL_READY, NULL);
    farcall_future_on_finish(ready, end_waiting, NULL);
    farcall_future_free(ready);
    cli_let_go(0);
}

/* Returns false if the state should have been written and was not. */
static bool write_state(bool is_due) {
    char path[PATH_MAX], *text = NULL;
    pthread_mutex_lock(&try.lock);
    farcall_value_put(try.state, "seen", farcall_value_int(time(NULL)));
    if (is_due || try.has_news)
        text = cli_allocated(farcall_value_to_json(try.state));
    try.has_news = false;
    pthread_mutex_unlock(&try.lock);
    bool is_good = !text || fc_replace_file(fc_path_in(path, try.try_folder, "state"), text);
    farcall_free(text);
    return is_good;
}

/* It sends only one SIGTERM: a second would cut the clean-up short. */
static void *run_heartbeat(void *context) {
    sigset_t wake;
    sigemptyset(&wake);
    sigaddset(&wake, FC_TRY_WAKE_SIGNAL);
    for (unsigned second = 1; !atomic_load(&try.is_stopping); second++) {
        if (fc_try_is_cancelled(try.try_folder) && !atomic_exchange(&try.was_cancelled, true))
            kill(getpid(), SIGTERM);
        sigtimedwait(&wake, NULL, &(struct timespec){.tv_sec = 1});
        if (!atomic_load(&try.is_stopping))
            write_state(second % HEARTBEAT_SECONDS == 0);
    }
    return context;
}

/* Returns false, with errno set. */
static bool start_heartbeat(void) {
    char host[HOST_NAME_MAX + 1];
    sigset_t all, before;
    fc_host_name(host);
    try.state = cli_allocated(farcall_value_map());
    change_state("host", farcall_value_string(host));
    change_state("pid", farcall_value_int(getpid()));
    change_state("birth", farcall_value_uint(fc_process_birth((uint64_t)getpid())));
    change_state("pool", try.pool ? farcall_value_string(try.pool) : farcall_value_nil());
    change_state("waiting", farcall_value_bool(!try.pool));
    change_state("began", farcall_value_int(time(NULL)));
    if (!write_state(true))
        return false;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    errno = pthread_create(&try.heartbeat, NULL, run_heartbeat, NULL);
    sigaddset(&before, FC_TRY_WAKE_SIGNAL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return !errno;
}

const char *cli_try_path(char path[PATH_MAX], const char *name) {
    assert(cli_is_detached());
    return fc_path_in(path, try.try_folder, name);
}

int cli_create_try_file(const char *name) {
    char path[PATH_MAX];
    return open(cli_try_path(path, name), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
}

/* Returns false, with errno set. */
static bool take_streams(void) {
    char path[PATH_MAX];
    int output = cli_create_try_file("stdout");
    cli_take_streams(open(fc_path_in(path, try.folder, "input"), O_RDONLY | O_CLOEXEC), output,
                     dup(STDERR_FILENO));
    if (cli_flag(try.orders, "json"))
        return output >= 0;
    if ((cli_json_copy = fdopen(cli_create_try_file("json"), "w")))
        setlinebuf(cli_json_copy);
    return output >= 0 && cli_json_copy;
}

bool cli_begin_try(void) {
    const char *orders = getenv(FC_TRY_VARIABLE);
    if (!orders || !(try.orders = farcall_value_from_json(orders, strlen(orders), NULL)))
        return false;
    unsetenv(FC_TRY_VARIABLE);
    try.folder = cli_text(try.orders, "folder");
    try.try_folder = cli_text(try.orders, "try_folder");
    try.pool = farcall_value_as_string(farcall_value_get(try.orders, "pool"));
    pid_t child = fork();
    if (child > 0)
        _exit(0);
    cli_enter_background(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    const char *directory = cli_text(try.orders, "directory");
    if (farcall_value_get(try.orders, "umask")) /* the first release recorded none */
        umask((mode_t)cli_count(try.orders, "umask"));
    bool has_streams = take_streams();
    struct cli_call call = {.json = !cli_json_copy};
    if (*directory && chdir(directory))
        exit(cli_refuse(&call, "cannot enter the job's directory, %s: %s", directory,
                        strerror(errno)));
    if (!has_streams || child < 0 || !start_heartbeat())
        exit(cli_refuse(&call, "cannot start a job in %s: %s", try.folder, strerror(errno)));
    return true;
}

/* Results must be on the disk before the journal that could make them again is removed. */
static int save_results(int code) {
    int failure = cli_flush();
    if (!failure && cli_json_copy && (fflush(cli_json_copy) || ferror(cli_json_copy)))
        failure = errno ? errno : EIO;
    if (!failure &&
        (!fc_sync_file(STDOUT_FILENO) || (cli_json_copy && !fc_sync_file(fileno(cli_json_copy)))))
        failure = errno;
    if (!failure)
        return code;
    cli_note(FARCALL_NOTE, "error: cannot write the results: %s", strerror(failure));
    return code ? code : 1;
}

void cli_end_try(int code) {
    static const char *const for_resuming[] = {"environment", "input", "journal"};
    char path[PATH_MAX];
    cli_watch_signals(); /* a cancel comes too late now */
    code = save_results(code);
    atomic_store(&try.is_stopping, true);
    pthread_kill(try.heartbeat, FC_TRY_WAKE_SIGNAL);
    pthread_join(try.heartbeat, NULL);
    change_state("exit", farcall_value_int(code));
    if (write_state(true) && !code)
        for (size_t i = 0; i < sizeof for_resuming / sizeof *for_resuming; i++)
            unlink(fc_path_in(path, try.folder, for_resuming[i]));
    cli_let_go(code);
    exit(code);
}

/* The link lets a cancel find the Slurm jobs that wait for the next try. */
static void use_journal(farcall_options *options, farcall_error **error) {
    char path[PATH_MAX];
    const char *own = cli_option(options, FC_OPT_JOURNAL);
    char *target = own ? cli_allocated(fc_absolute_path(own)) : NULL;
    fc_path_in(path, try.folder, "journal");
    if (!own)
        cli_set_option(options, FC_OPT_JOURNAL, path, error);
    else if (symlink(target, path))
        errno = 0; /* an earlier try has made it, or else they leave in their own time */
    free(target);
}

const char *cli_input_path(const char *named) {
    char path[PATH_MAX];
    bool is_kept = cli_is_detached() && access(fc_path_in(path, try.folder, "input"), F_OK) == 0;
    return is_kept && strcmp(named, "-") != 0 ? "/dev/stdin" : named;
}

static void use_kept_input(farcall_options *options, enum fc_option_id id, farcall_error **error) {
    const char *named = cli_option(options, id);
    if (named && cli_input_path(named) != named)
        cli_set_option(options, id, cli_input_path(named), error);
}

int cli_run_as_try(const struct cli_call *call) {
    farcall_error *error = NULL;
    use_journal(call->options, &error);
    cli_set_option(call->options, FC_OPT_DETACH, "false", &error);
    use_kept_input(call->options, FC_OPT_EACH_LINE, &error);
    use_kept_input(call->options, FC_OPT_EACH_ROW, &error);
    if (try.pool)
        cli_set_option(call->options, FC_OPT_POOL, try.pool, &error);
    return error ? cli_fail(call, error) : call->command->run(call);
}
