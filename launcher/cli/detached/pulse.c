/* A thread of a detached job writes its state and looks out for a cancel. On the job's own host its
 * process is asked instead, which is exact and immediate. */
#include "launcher/cli/detached/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Long enough for NFS's caches and for clocks that differ. */
#define STALE_SECONDS 120.0

/* Makes the thread look at once. It sends the one SIGTERM: a second would cut the clean-up short.
 */
#define WAKE_SIGNAL SIGURG

static struct {
    pthread_mutex_t lock;
    pthread_t thread;
    const struct cli_spool *spool; /* NULL unless this process is a try */
    farcall_value *state;
    bool has_news;
    atomic_bool is_stopping, was_cancelled;
} pulse = {.lock = PTHREAD_MUTEX_INITIALIZER};

static const char *this_host(char host[HOST_NAME_MAX + 1]) {
    return gethostname(host, HOST_NAME_MAX + 1) ? "" : host;
}

/* When the process began, which tells it from a later one with its id. 0 once it has ended. */
static unsigned long long birth_of(unsigned long long pid) {
    enum {
        FIELDS_TO_START_TIME = 20
    };
    char path[64], text[1024];
    snprintf(path, sizeof path, "/proc/%llu/stat", pid);
    fc_read_start(path, text, sizeof text);
    const char *at = strrchr(text, ')');
    if (!at || strncmp(at, ") Z", 3) == 0)
        return 0;
    for (int field = 0; at && field < FIELDS_TO_START_TIME; field++)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
}

static bool is_here(const farcall_value *state) {
    char host[HOST_NAME_MAX + 1];
    return state && strcmp(cli_text(state, "host"), this_host(host)) == 0;
}

/* Opening the folder makes an NFS client ask the server, and not its cache. To remove a job's
 * folder is to cancel it. */
static bool is_cancelled(const struct cli_spool *spool) {
    char path[PATH_MAX];
    int folder = open(cli_try_path(path, spool, ""), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool found = folder < 0 ? errno == ENOENT : faccessat(folder, "cancel", F_OK, 0) == 0;
    if (folder >= 0)
        close(folder);
    return found;
}

static bool lives(const struct cli_spool *spool) {
    char path[PATH_MAX];
    struct stat facts;
    unsigned long long birth = cli_count(spool->state, "birth");
    if (is_here(spool->state) && birth)
        return birth_of(cli_count(spool->state, "pid")) == birth;
    return stat(cli_try_path(path, spool, spool->state ? "state" : ""), &facts) == 0 &&
           difftime(time(NULL), facts.st_mtime) < STALE_SECONDS;
}

enum cli_job_state cli_spool_state(struct cli_spool *spool) {
    if (!farcall_value_get(spool->state, "exit") && lives(spool))
        return CLI_JOB_RUNNING;
    if (!farcall_value_get(spool->state, "exit"))
        cli_spool_reread(spool); /* it may have ended in between */
    const farcall_value *code = farcall_value_get(spool->state, "exit");
    if (code && farcall_value_as_uint(code) <= 2)
        return farcall_value_as_uint(code) ? CLI_JOB_FAILED : CLI_JOB_OK;
    return is_cancelled(spool) ? CLI_JOB_CANCELLED : CLI_JOB_STOPPED;
}

const char *cli_job_state_name(enum cli_job_state state) {
    static const char *const names[] = {"running", "ok", "failed", "cancelled", "stopped"};
    return names[state];
}

bool cli_spool_ask_to_end(const struct cli_spool *spool) {
    char path[PATH_MAX];
    pid_t pid = (pid_t)cli_count(spool->state, "pid");
    bool is_marked = cli_spool_mark(cli_try_path(path, spool, "cancel"));
    if (!is_here(spool->state) || !cli_count(spool->state, "birth") || !lives(spool))
        return is_marked;
    kill(pid, is_marked ? WAKE_SIGNAL : SIGINT);
    kill(pid, SIGCONT);
    return true;
}

bool cli_keep_progress(const farcall_value *progress) {
    if (!pulse.spool || !progress)
        return pulse.spool != NULL;
    pthread_mutex_lock(&pulse.lock);
    if (!farcall_value_equal(progress, farcall_value_get(pulse.state, "progress")))
        pulse.has_news |= farcall_value_put(pulse.state, "progress", farcall_value_copy(progress));
    pthread_mutex_unlock(&pulse.lock);
    return true;
}

void cli_pulse_end_waiting(void) {
    pthread_mutex_lock(&pulse.lock);
    pulse.has_news |= farcall_value_put(pulse.state, "waiting", farcall_value_bool(false));
    pthread_mutex_unlock(&pulse.lock);
    pthread_kill(pulse.thread, WAKE_SIGNAL);
}

/* Returns false if the state should have been written and was not. */
static bool write_state(bool is_due) {
    char path[PATH_MAX];
    pthread_mutex_lock(&pulse.lock);
    farcall_value_put(pulse.state, "seen", farcall_value_int(time(NULL)));
    farcall_value *state = is_due || pulse.has_news ? farcall_value_copy(pulse.state) : NULL;
    pulse.has_news = false;
    pthread_mutex_unlock(&pulse.lock);
    bool is_good = !state || cli_spool_write(cli_try_path(path, pulse.spool, "state"), state);
    farcall_value_free(state);
    return is_good;
}

static void *beat(void *context) {
    sigset_t wake;
    sigemptyset(&wake);
    sigaddset(&wake, WAKE_SIGNAL);
    for (unsigned second = 1; !atomic_load(&pulse.is_stopping); second++) {
        if (is_cancelled(pulse.spool) && !atomic_exchange(&pulse.was_cancelled, true))
            kill(getpid(), SIGTERM);
        sigtimedwait(&wake, NULL, &(struct timespec){.tv_sec = 1});
        if (!atomic_load(&pulse.is_stopping))
            write_state(second % CLI_PULSE_SECONDS == 0);
    }
    return context;
}

bool cli_pulse_start(const struct cli_spool *spool, const char *pool) {
    char host[HOST_NAME_MAX + 1];
    sigset_t all, before;
    farcall_value *state = pulse.state = farcall_value_map();
    pulse.spool = spool;
    farcall_value_put(state, "host", farcall_value_string(this_host(host)));
    farcall_value_put(state, "pid", farcall_value_int(getpid()));
    farcall_value_put(state, "birth", farcall_value_uint(birth_of((unsigned long long)getpid())));
    farcall_value_put(state, "pool", pool ? farcall_value_string(pool) : farcall_value_nil());
    farcall_value_put(state, "waiting", farcall_value_bool(!pool));
    farcall_value_put(state, "began", farcall_value_int(time(NULL)));
    if (!write_state(true))
        return false;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    errno = pthread_create(&pulse.thread, NULL, beat, NULL);
    sigaddset(&before, WAKE_SIGNAL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return !errno;
}

bool cli_pulse_was_cancelled(void) {
    return atomic_load(&pulse.was_cancelled);
}

bool cli_pulse_stop(int exit_code) {
    atomic_store(&pulse.is_stopping, true);
    pthread_kill(pulse.thread, WAKE_SIGNAL);
    pthread_join(pulse.thread, NULL);
    farcall_value_put(pulse.state, "exit", farcall_value_int(exit_code));
    return write_state(true);
}
