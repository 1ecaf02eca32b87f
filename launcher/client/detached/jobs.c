/* Listing, awaiting and cancelling detached jobs. No call keeps anything: each reads the record
 * anew, so any process on any host that shares the state folder may make it. */
#include "launcher/client/detached/record.h"
#include "proto/support/clock.h"

#include <math.h>
#include <stdlib.h>

#define CANCEL_PATIENCE_SECONDS 60.0
#define CANCEL_SILENT_SECONDS 3.0
#define LONGEST_PAUSE_SECONDS 0.5
#define SLOW_TO_END "job %llu was told to end, and its process on %.64s has not yet"

struct listing {
    const farcall_options *options;
    farcall_value *jobs, *pools;
};

static void copy_key_or_nil(farcall_value *to, const farcall_value *from, const char *key) {
    const farcall_value *item = farcall_value_get(from, key);
    farcall_value_put(to, key, item ? fc_value_share(item) : farcall_value_nil());
}

static void put_progress(farcall_value *job, double done, double total) {
    FC_ADD(job, "progress", total > 0 ? farcall_value_float(done / total) : farcall_value_nil());
}

static void put_command(farcall_value *job, const farcall_value *arguments) {
    struct fc_buffer line = {0};
    bool is_flag = true;
    fc_buffer_add_text(&line, "farcall");
    FC_EACH (argument, arguments) {
        const char *word = fc_stored_text(argument);
        is_flag &= strcmp(word, "--") != 0;
        if (!is_flag || strcmp(word, "--detach") != 0)
            fc_buffer_printf(&line, " %s", word);
    }
    fc_put_text(job, "command", fc_buffer_text(&line));
    fc_buffer_release(&line);
}

static farcall_value *describe_job(struct fc_detached *record) {
    static const char *const names[] = {"running", "ok", "failed", "cancelled", "stopped"};
    char path[PATH_MAX];
    enum fc_detached_state state = fc_detached_poll(record);
    const farcall_value *try = record->state, *progress = farcall_value_get(try, "progress");
    double end = state == FC_DETACHED_RUNNING ? (double)time(NULL) : fc_get_real(try, "seen");
    farcall_value *job = farcall_value_map();
    fc_put_count(job, "id", record->id);
    fc_put_text(job, "state", names[state]);
    copy_key_or_nil(job, try ? try : record->job, "pool");
    if (state == FC_DETACHED_OK)
        put_progress(job, 1, 1);
    else
        put_progress(job, fc_get_real(progress, "done"), fc_get_real(progress, "total"));
    fc_put_real(job, "seconds", try ? fmax(end - fc_get_real(try, "began"), 0) : 0);
    put_command(job, farcall_value_get(record->job, "arguments"));
    copy_key_or_nil(job, record->job, "directory");
    copy_key_or_nil(job, try, "host");
    copy_key_or_nil(job, try, "pid");
    copy_key_or_nil(job, try, "exit");
    FC_ADD(job, "fetched",
           farcall_value_bool(access(fc_detached_path(path, record, "fetched"), F_OK) == 0));
    return job;
}

static bool lacks_workers(const farcall_value *pool) {
    return !*fc_get_text(pool, "message") && !fc_get_count(pool, "workers") &&
           !fc_get_count(pool, "leaving");
}

static bool is_waiting(const farcall_value *pools, const farcall_value *try) {
    FC_EACH (pool, pools)
        if (strcmp(fc_get_text(pool, "pool"), fc_get_text(try, "pool")) == 0)
            return lacks_workers(pool);
    return farcall_value_as_bool(farcall_value_get(try, "waiting"));
}

static void list_detached(void *context, struct fc_detached *record) {
    const struct listing *listing = context;
    const char *pool = fc_option_text(listing->options, FC_OPT_POOL);
    if (!fc_detached_load(record, NULL))
        return;
    farcall_value *job = describe_job(record);
    bool is_fetched = farcall_value_as_bool(farcall_value_get(job, "fetched"));
    if (!strcmp(fc_get_text(job, "state"), "running") && is_waiting(listing->pools, record->state))
        fc_put_text(job, "state", "waiting");
    if ((is_fetched && !fc_option_has(listing->options, FC_OPT_ALL)) ||
        (pool && strcmp(pool, fc_get_text(job, "pool")) != 0))
        farcall_value_free(job);
    else
        farcall_value_append(listing->jobs, job);
}

static void list_attached(farcall_value *jobs, const farcall_value *pool,
                          const farcall_value *client) {
    static const char *const keys[] = {"seconds", "command", "directory", "host", "pid"};
    double done = fc_get_real(client, "done"), submitted = fc_get_real(client, "submitted");
    if (fc_get_count(client, "job") || done >= submitted)
        return;
    char id[128];
    farcall_value *job = farcall_value_map();
    snprintf(id, sizeof id, "%s:%llu", fc_get_text(pool, "pool"),
             (unsigned long long)fc_get_count(client, "id"));
    fc_put_text(job, "id", id);
    fc_put_text(job, "state", lacks_workers(pool) ? "waiting" : "running");
    copy_key_or_nil(job, pool, "pool");
    put_progress(job, done, submitted);
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        copy_key_or_nil(job, client, keys[i]);
    farcall_value_append(jobs, job);
}

farcall_value *farcall_detached_list(const farcall_options *options, farcall_error **error) {
    struct listing listing = {options, farcall_value_list(),
                              farcall_pool_list(fc_option_text(options, FC_OPT_POOL), error)};
    bool good = listing.pools && fc_detached_each(list_detached, &listing, error);
    FC_EACH (pool, listing.pools) {
        if (*fc_get_text(pool, "message"))
            fc_options_notify(options, FARCALL_WARNING, "%s", fc_get_text(pool, "message"));
        FC_EACH (client, farcall_value_get(pool, "clients"))
            list_attached(listing.jobs, pool, client);
    }
    farcall_value_free(listing.pools);
    if (good)
        return listing.jobs;
    farcall_value_free(listing.jobs);
    return NULL;
}

/* It looks ever less often. False after the time-out. */
static bool await_end(struct fc_detached *record, double timeout) {
    double began = fc_now(), deadline = timeout >= 0 ? began + timeout : INFINITY;
    while (fc_detached_poll(record) == FC_DETACHED_RUNNING) {
        double pause = fmin(0.001 + (fc_now() - began) / 8, LONGEST_PAUSE_SECONDS);
        if (fc_now() >= deadline)
            return false;
        usleep((useconds_t)(1e6 * fmax(fmin(pause, deadline - fc_now()), 0)));
    }
    return true;
}

farcall_value *farcall_detached_wait(uint64_t id, double timeout, farcall_error **error) {
    char path[PATH_MAX];
    struct fc_detached record;
    farcall_value *job = NULL;
    if (fc_detached_open(&record, id, error)) {
        await_end(&record, timeout);
        job = describe_job(&record);
        fc_put_count(job, "try", record.try_number);
        fc_put_text(job, "stdout", fc_try_path(path, &record, "stdout"));
        fc_put_text(job, "stderr", fc_try_path(path, &record, "stderr"));
        fc_put_text(job, "json", fc_try_json_path(path, &record));
        if (farcall_value_get(record.state, "progress"))
            FC_ADD(job, "detail", fc_value_share(farcall_value_get(record.state, "progress")));
    }
    fc_detached_close(&record);
    return job;
}

farcall_value *farcall_detached_results(uint64_t id, farcall_error **error) {
    struct fc_detached record;
    farcall_value *results = NULL;
    if (fc_detached_open(&record, id, error))
        results = fc_try_results(&record, error);
    fc_detached_close(&record);
    return results;
}

bool farcall_detached_mark_fetched(uint64_t id, farcall_error **error) {
    char path[PATH_MAX];
    struct fc_detached record;
    bool good = fc_detached_open(&record, id, error);
    if (good && fc_detached_poll(&record) == FC_DETACHED_RUNNING)
        good = fc_fail(error, FARCALL_BAD_INPUT, "job %llu has not ended", record.id);
    if (good && !fc_touch_file(fc_detached_path(path, &record, "fetched")))
        good = fc_fail(error, FARCALL_BAD_INPUT, "cannot write %s: %s", path, strerror(errno));
    fc_detached_close(&record);
    return good;
}

/* A job that has stopped is given up, so that it need not be listed for ever. */
static bool cancel_job(struct fc_detached *record, const farcall_options *options,
                       farcall_error **error) {
    char path[PATH_MAX];
    enum fc_detached_state state = fc_detached_poll(record);
    if ((state == FC_DETACHED_RUNNING || state == FC_DETACHED_STOPPED) &&
        !fc_detached_ask_to_end(record, error))
        return false;
    if (state == FC_DETACHED_STOPPED)
        farcall_journal_cancel_workers(fc_detached_path(path, record, "journal"), NULL);
    if (!await_end(record, CANCEL_SILENT_SECONDS))
        fc_options_notify(options, FARCALL_NOTE, SLOW_TO_END, record->id,
                          fc_get_text(record->state, "host"));
    if (!await_end(record, CANCEL_PATIENCE_SECONDS - CANCEL_SILENT_SECONDS))
        return fc_fail(error, FARCALL_UNREACHABLE, SLOW_TO_END, record->id,
                       fc_get_text(record->state, "host"));
    if (fc_detached_poll(record) == FC_DETACHED_CANCELLED)
        fc_touch_file(fc_detached_path(path, record, "fetched"));
    return true;
}

farcall_value *farcall_detached_cancel(uint64_t id, const farcall_options *options,
                                       farcall_error **error) {
    struct fc_detached record;
    farcall_value *job = NULL;
    if (fc_detached_open(&record, id, error) && cancel_job(&record, options, error))
        job = describe_job(&record);
    fc_detached_close(&record);
    return job;
}
