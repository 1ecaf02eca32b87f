/* Making futures and handing them to the pool's thread. */
#include "launcher/client/pool.h"

static bool may_submit(const farcall_pool *pool, const farcall_job *job, farcall_error **error) {
    if (pool && fc_pool_is_inherited(pool))
        return fc_fail_inherited(error);
    return (pool && job && !(error && *error)) ||
           fc_fail(error, FARCALL_BAD_INPUT, "submitting needs a pool and a job");
}

static void discard_futures(farcall_future **futures, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (futures[i]) {
            fc_recording_abandon(futures[i]);
            fc_future_drop_needs(futures[i]);
            fc_future_release(futures[i]);
        }
        futures[i] = NULL;
    }
}

/* Takes all or none. NULL among them stands for an allocation that failed. */
static bool hand_to_thread(farcall_pool *pool, farcall_future **futures, size_t count,
                           farcall_error **error) {
    for (size_t i = 0; i < count; i++) {
        if (!futures[i] || !fc_recording_open(futures[i], error)) {
            discard_futures(futures, count);
            return fc_fail_no_memory(error);
        }
    }
    pthread_mutex_lock(&pool->lock);
    bool accepted = !pool->close_asked;
    for (size_t i = 0; accepted && i < count; i++) {
        atomic_store_explicit(&futures[i]->references, 2, memory_order_relaxed); /* the caller's */
        fc_list_push_back(&pool->submitted, &futures[i]->link);
        pool->unfinished++;
        fc_backlog_note_job(pool, futures[i]->job);
    }
    fc_pool_unlock_and_wake(pool);
    if (!accepted)
        discard_futures(futures, count);
    return accepted || fc_fail(error, FARCALL_CANCELLED, "the pool is closing");
}

static farcall_future *submit_to(farcall_pool *pool, const farcall_job *job, int64_t worker,
                                 farcall_error **error) {
    if (!may_submit(pool, job, error))
        return NULL;
    farcall_future *future = fc_future_new(pool, job, worker);
    hand_to_thread(pool, &future, 1, error);
    return future;
}

farcall_future *farcall_submit(farcall_pool *pool, const farcall_job *job, farcall_error **error) {
    return submit_to(pool, job, job ? job->worker : FC_ANY_WORKER, error);
}

farcall_future *farcall_submit_on(farcall_pool *pool, const farcall_job *job, size_t worker,
                                  farcall_error **error) {
    return submit_to(pool, job, worker < INT64_MAX ? (int64_t)worker : INT64_MAX, error);
}

farcall_future *farcall_submit_on_all(farcall_pool *pool, const farcall_job *job,
                                      farcall_error **error) {
    return submit_to(pool, job, FC_ALL_WORKERS, error);
}

bool farcall_submit_many(farcall_pool *pool, farcall_job *const *jobs, size_t count,
                         farcall_future **futures, farcall_error **error) {
    if (!pool || (count && (!jobs || !futures)))
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "submitting needs a pool, jobs and room for futures");
    if (!count && fc_pool_is_inherited(pool))
        return fc_fail_inherited(error);
    bool good = true;
    for (size_t i = 0; i < count; i++) {
        good = good && may_submit(pool, jobs[i], error);
        futures[i] = good ? fc_future_new(pool, jobs[i], jobs[i]->worker) : NULL;
    }
    return hand_to_thread(pool, futures, count, error);
}

farcall_future *farcall_submit_after(farcall_pool *pool, const farcall_job *job,
                                     farcall_future *const *after, size_t count,
                                     farcall_error **error) {
    if (!may_submit(pool, job, error))
        return NULL;
    for (size_t i = 0; i < count; i++) {
        if (!after || !after[i] || after[i]->pool != pool) {
            fc_error_set(error, FARCALL_BAD_INPUT, "a job can follow only futures of its own pool");
            return NULL;
        }
    }
    farcall_future *future = fc_future_new(pool, job, job->worker);
    if (future && !fc_node_reserve_needs(&future->node, count))
        discard_futures(&future, 1);
    for (size_t i = 0; future && i < count; i++)
        fc_future_add_need(future, after[i]);
    hand_to_thread(pool, &future, 1, error);
    return future;
}

static farcall_future *ask_coordinator(farcall_pool *pool, const struct fc_job_kind *kind,
                                       farcall_value *spec, farcall_error **error) {
    farcall_job *job = fc_job_new(kind, NULL, spec, NULL, 0, error);
    farcall_future *future = farcall_submit(pool, job, error);
    farcall_job_free(job);
    return future;
}

farcall_future *farcall_pool_when(farcall_pool *pool, farcall_event event, farcall_error **error) {
    static const struct fc_job_kind kinds[] = {
        [FARCALL_POOL_LISTENING] = {.question = FC_ASK_LISTENING},
        [FARCALL_POOL_READY] = {.question = FC_ASK_READY},
        [FARCALL_POOL_ENDED] = {.question = FC_ASK_ENDED}};
    if ((size_t)event < sizeof kinds / sizeof *kinds)
        return ask_coordinator(pool, &kinds[event], farcall_value_uint(0), error);
    fc_error_set(error, FARCALL_BAD_INPUT, "%d is not a farcall_event", (int)event);
    return NULL;
}

farcall_future *farcall_pool_scale(farcall_pool *pool, size_t workers, farcall_error **error) {
    static const struct fc_job_kind kind = {.question = FC_ASK_SCALE};
    return ask_coordinator(pool, &kind, farcall_value_uint(workers), error);
}

/* A preset's flags are among the settings already. */
farcall_future *farcall_pool_grow(farcall_pool *pool, const farcall_options *options,
                                  farcall_error **error) {
    static const struct fc_job_kind kind = {.question = FC_ASK_GROW};
    struct fc_words flags = {0};
    struct fc_buffer text = {0};
    for (size_t i = 0; options && i < options->count; i++) {
        const struct fc_setting *setting = options->settings[i];
        if (setting->option->group & (FC_GROUP_GROW | FC_GROUP_SLURM) &&
            setting->option->id != FC_OPT_PRESET)
            fc_words_printf(&flags, "--%s=%s", setting->option->name, setting->text);
    }
    if (flags.count)
        fc_quote_words(&text, flags.items);
    farcall_value *spec =
        flags.failed || text.failed ? NULL : farcall_value_string(fc_buffer_text(&text));
    fc_words_release(&flags);
    fc_buffer_release(&text);
    return ask_coordinator(pool, &kind, spec, error);
}
