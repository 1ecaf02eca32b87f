/* The shell's own pool. It has a name, so other terminals can watch and use it. */
#include "launcher/cli/shell/shell.h"

#include "launcher/cli/pools/pools.h"

#include <sys/eventfd.h>

const char *shell_pool_name(const struct shell *shell) {
    return shell->chosen ? shell->chosen : shell->own.name;
}

void shell_choose_pool(struct shell *shell, const char *name) {
    char *copy = name && strcmp(name, shell->own.name) != 0 ? cli_allocated(strdup(name)) : NULL;
    free(shell->chosen);
    shell->chosen = copy;
    setenv("FARCALL_POOL", shell_pool_name(shell), 1);
}

static void keep_notice(void *context, farcall_level level, const char *text) {
    struct shell_pool *own = context;
    pthread_mutex_lock(&own->lock);
    if (!own->listeners && own->notices.count < 1000) {
        fc_words_printf(&own->notices, "%d%.2000s", (int)level, text);
        eventfd_write(own->bell, 1);
    }
    pthread_mutex_unlock(&own->lock);
}

void shell_count_listener(struct shell *shell, int change) {
    pthread_mutex_lock(&shell->own.lock);
    shell->own.listeners += (unsigned)change;
    pthread_mutex_unlock(&shell->own.lock);
}

static void print_notices(struct shell_pool *own) {
    pthread_mutex_lock(&own->lock);
    struct fc_words notices = own->notices;
    own->notices = (struct fc_words){0};
    pthread_mutex_unlock(&own->lock);
    for (size_t i = 0; i < notices.count; i++)
        cli_notice(NULL, (farcall_level)(*notices.items[i] - '0'), notices.items[i] + 1);
    fc_words_release(&notices);
}

static bool has_finished(farcall_future *future) {
    return future && farcall_future_wait(future, 0);
}

bool shell_pool_has_news(struct shell *shell) {
    struct shell_pool *own = &shell->own;
    pthread_mutex_lock(&own->lock);
    bool has_notices = own->notices.count;
    pthread_mutex_unlock(&own->lock);
    return has_notices || has_finished(own->ready) || has_finished(own->end);
}

static void announce(const struct shell *shell, const farcall_value *summary) {
    double idle_limit = cli_number(summary, "idle_timeout");
    char workers[128];
    if (!shell->is_interactive)
        return;
    cli_count_workers(workers, summary);
    if (!shell->own.options && cli_says(summary, "launcher", "local"))
        cli_note(FARCALL_NOTE, "%s here; for a cluster's, `up --device gpu -p PARTITION`", workers);
    else if (idle_limit > 0)
        cli_note(FARCALL_NOTE, "%s, until you leave or are idle for %g %s", workers,
                 idle_limit < 120 ? idle_limit : idle_limit / 60,
                 idle_limit < 120 ? "s" : "minutes");
    else
        cli_note(FARCALL_NOTE, "%s, until you leave", workers);
}

/* Workers that nobody asked for come back by themselves, so their end is no news. */
void shell_tell_pool_news(struct shell *shell) {
    struct shell_pool *own = &shell->own;
    farcall_error *cause = NULL;
    print_notices(own);
    if (has_finished(own->end)) {
        farcall_future_result(own->end, &cause);
        if (own->options)
            cli_note(FARCALL_WARNING, "the shell's pool has ended: %s. `up` starts it again",
                     farcall_error_message(cause));
        farcall_error_free(cause);
        shell_close_pool(shell);
    } else if (has_finished(own->ready)) {
        if (farcall_future_output(own->ready))
            announce(shell, farcall_future_output(own->ready));
        farcall_future_free(own->ready);
        own->ready = NULL;
    }
}

void shell_close_pool(struct shell *shell) {
    struct shell_pool *own = &shell->own;
    farcall_pool_close(own->handle);
    farcall_future_free(own->ready);
    farcall_future_free(own->end);
    own->handle = NULL;
    own->ready = own->end = NULL;
    print_notices(own);
}

void shell_remove_logs(const struct shell *shell) {
    static const char *const names[] = {"log", "log.1", ""};
    char *pools = shell->own.has_run ? farcall_state_folder("pools", NULL) : NULL, path[PATH_MAX];
    char *name = cli_allocated(farcall_pool_full_name(shell->own.name));
    for (size_t i = 0; pools && i < sizeof names / sizeof *names; i++) {
        snprintf(path, sizeof path, "%s/%s/%s", pools, name, names[i]);
        remove(path);
    }
    farcall_free(name);
    farcall_free(pools);
}

/* False after an interruption. */
static bool await(struct shell *shell, farcall_future *future) {
    while (future && !has_finished(future) && !shell->interruption) {
        shell_await_event(shell, -1, -1);
        if (!shell->interruption)
            print_notices(&shell->own);
    }
    return !shell->interruption;
}

static void remember(struct shell_pool *own, const farcall_options *asked) {
    farcall_options *copy = asked ? cli_allocated(farcall_options_copy(asked)) : NULL;
    farcall_options_free(own->options);
    own->options = copy;
}

int shell_start_pool(struct shell *shell, const farcall_options *asked) {
    struct shell_pool *own = &shell->own;
    farcall_options *options = cli_allocated(farcall_options_copy(asked));
    farcall_error *error = NULL;
    bool waits = !cli_option(asked, FC_OPT_NO_WAIT);
    farcall_options_on_notice(options, keep_notice, own);
    own->handle = farcall_pool_serve(own->name, options, &error);
    own->has_run |= own->handle != NULL;
    farcall_options_free(options);
    farcall_future *listening = farcall_pool_when(own->handle, FARCALL_POOL_LISTENING, &error);
    own->ready = farcall_pool_when(own->handle, FARCALL_POOL_READY, &error);
    own->end = farcall_pool_when(own->handle, FARCALL_POOL_ENDED, &error);
    bool listens = await(shell, listening) && !error && farcall_future_result(listening, &error);
    farcall_future_free(listening);
    if (listens && waits && await(shell, own->ready))
        farcall_future_result(own->ready, &error);
    if (!listens || error) {
        shell_close_pool(shell);
        return error ? cli_fail(shell->call, error) : 128 + shell->interruption;
    }
    remember(own, asked);
    if (shell->interruption && !shell->is_leaving)
        fputs("\nfarcall: still waiting for the workers, as commands will; `down` gives up\n",
              stderr);
    shell_tell_pool_news(shell);
    return shell->interruption ? 128 + shell->interruption : 0;
}

/* Workers that were asked for are never replaced by others, nor queued for again unasked. */
int shell_need_pool(struct shell *shell) {
    if (shell->chosen || shell->own.handle)
        return 0;
    if (!shell->own.options)
        return shell_start_pool(shell, NULL);
    cli_say_error("the shell has no workers now; `up` starts them again");
    return farcall_status_exit_code(FARCALL_WORKERS_LOST);
}
