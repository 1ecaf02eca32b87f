/* A future's life as its caller sees it: waiting, reading and freeing, and the one step at which
 * the pool's thread hands them results. */
#include "launcher/client/pool.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

farcall_future *fc_future_new(farcall_pool *pool, const farcall_job *job, int64_t worker) {
    farcall_future *future = malloc(sizeof *future);
    if (!future)
        return NULL;
    *future = (farcall_future){.submission = {.job = {.plan = job->plan, .worker = worker},
                                              .task = job->kind->task,
                                              .question = job->kind->question,
                                              .first_unit = job->first_unit,
                                              .spec = job->spec,
                                              .assets = job->assets,
                                              .title = job->title},
                               .run = {.job = job, .spec = job->spec, .units = job->plan.units},
                               .pool = pool,
                               .job = fc_job_share(job),
                               .started = -1};
    fc_node_init(&future->node);
    future->node.awaits_all = worker == FC_ALL_WORKERS;
    atomic_init(&future->references, 1);
    atomic_fetch_add_explicit(&pool->references, 1, memory_order_relaxed);
    return future;
}

void fc_pool_release(farcall_pool *pool) {
    if (atomic_fetch_sub_explicit(&pool->references, 1, memory_order_acq_rel) > 1)
        return;
    if (pool->wake_file >= 0)
        close(pool->wake_file);
    farcall_options_free(pool->options);
    pthread_cond_destroy(&pool->progressed);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

void fc_future_release(farcall_future *future) {
    if (!fc_drop_reference(&future->references))
        return;
    farcall_job_free(future->job);
    farcall_value_free(future->run.output);
    farcall_value_free(future->run.last_attempt);
    farcall_error_free(future->error);
    fc_pool_release(future->pool);
    free(future);
}

void fc_future_add_need(farcall_future *waiter, farcall_future *needed) {
    atomic_fetch_add_explicit(&needed->references, 1, memory_order_relaxed);
    fc_node_add_need(&waiter->node, &needed->node);
}

static void release_need(struct fc_node *needed) {
    fc_future_release(fc_future_of(needed));
}

void fc_future_drop_needs(farcall_future *waiter) {
    if (waiter->node.needs)
        fc_node_drop_needs(&waiter->node, release_need);
}

/* The descriptor follows the list of finished futures. Both are under the lock. */
static void add_finished(farcall_pool *pool, farcall_future *future) {
    if (pool->descriptor >= 0 && fc_list_is_empty(&pool->finished))
        eventfd_write(pool->descriptor, 1);
    fc_list_push_back(&pool->finished, &future->link);
}

static void remove_finished(farcall_pool *pool, farcall_future *future) {
    bool was_listed = fc_list_is_linked(&future->link);
    fc_list_remove(&future->link);
    if (was_listed && pool->descriptor >= 0 && fc_list_is_empty(&pool->finished))
        eventfd_read(pool->descriptor, &(eventfd_t){0});
}

void fc_futures_publish(farcall_pool *pool) {
    enum {
        BATCH = 256
    };
    while (!fc_list_is_empty(&pool->settled)) {
        farcall_future *batch[BATCH];
        size_t count = 0;
        pthread_mutex_lock(&pool->lock);
        for (struct fc_list *link; count < BATCH && (link = fc_list_pop_front(&pool->settled));) {
            farcall_future *future = batch[count++] = fc_future_at(link);
            atomic_store_explicit(&future->finished, true, memory_order_release);
            fc_list_remove(&future->in_cancelled);
            pool->unfinished_streamed -= future->job->stream != NULL;
            if (!future->abandoned)
                add_finished(pool, future);
        }
        pool->unfinished -= count;
        pthread_mutex_unlock(&pool->lock);
        pool->spin.publications++;
        pthread_cond_broadcast(&pool->progressed);
        for (size_t i = 0; i < count; i++) {
            if (batch[i]->callback) /* it no longer changes */
                batch[i]->callback(batch[i]->callback_context, batch[i]);
            fc_future_release(batch[i]);
        }
    }
}

/* Waits, under the lock, for futures to finish. False at the deadline, and at once on the pool's
 * own thread, which would be waiting for itself. */
static bool await_progress(farcall_pool *pool, double deadline) {
    if (pthread_equal(pthread_self(), pool->thread))
        return false;
    if (fc_spin_for_progress(pool, deadline))
        return true;
    if (isinf(deadline))
        return !pthread_cond_wait(&pool->progressed, &pool->lock);
    struct timespec until = {(time_t)deadline, (long)(1e9 * (deadline - floor(deadline)))};
    return fc_now() < deadline && !pthread_cond_timedwait(&pool->progressed, &pool->lock, &until);
}

static bool wait_until(farcall_future *future, double deadline) {
    if (fc_future_is_inherited(future))
        return true;
    pthread_mutex_lock(&future->pool->lock);
    while (!future->finished && await_progress(future->pool, deadline))
        continue;
    bool finished = future->finished;
    pthread_mutex_unlock(&future->pool->lock);
    return finished;
}

bool farcall_future_wait(farcall_future *future, double timeout) {
    return future && (future->finished || wait_until(future, fc_deadline_after(timeout)));
}

const farcall_value *farcall_future_result(farcall_future *future, farcall_error **error) {
    if (!farcall_future_wait(future, -1)) {
        fc_error_set(error, FARCALL_BAD_INPUT,
                     future ? "a callback cannot wait for a future of its own pool"
                            : "farcall_future_result needs a future");
        return NULL;
    }
    if (future->error)
        fc_error_copy(error, future->error);
    return future->error ? NULL : future->run.output;
}

farcall_status farcall_future_status(farcall_future *future) {
    return farcall_future_wait(future, -1) ? farcall_error_status(future->error)
                                           : FARCALL_BAD_INPUT;
}

const farcall_value *farcall_future_output(farcall_future *future) {
    return farcall_future_wait(future, -1) ? future->run.output : NULL;
}

/* Looks at those of one pool, under its lock. */
static ptrdiff_t find_finished(farcall_future *const *futures, size_t count, farcall_pool *pool,
                               farcall_pool **other_pool) {
    for (size_t i = 0; i < count; i++) {
        if (futures[i] && futures[i]->pool != pool)
            *other_pool = futures[i]->pool;
        else if (futures[i] && futures[i]->finished)
            return (ptrdiff_t)i;
    }
    return -1;
}

/* One pool's condition says nothing of another's, so futures of several are looked at in turn. */
static ptrdiff_t poll_several_pools(farcall_future *const *futures, size_t count, double deadline) {
    do {
        for (size_t i = 0; i < count; i++)
            if (farcall_future_wait(futures[i], 0))
                return (ptrdiff_t)i;
    } while (fc_now() < deadline && poll(NULL, 0, 1) <= 0);
    return -1;
}

ptrdiff_t farcall_wait_any(farcall_future *const *futures, size_t count, double timeout) {
    double deadline = fc_deadline_after(timeout);
    farcall_pool *pool = NULL, *other_pool = NULL;
    ptrdiff_t found;
    for (size_t i = 0; futures && i < count && !pool; i++) {
        if (futures[i] && fc_future_is_inherited(futures[i]))
            return (ptrdiff_t)i;
        pool = futures[i] ? futures[i]->pool : NULL;
    }
    if (!pool)
        return -1;
    pthread_mutex_lock(&pool->lock);
    while ((found = find_finished(futures, count, pool, &other_pool)) < 0 && !other_pool &&
           await_progress(pool, deadline))
        continue;
    pthread_mutex_unlock(&pool->lock);
    return found < 0 && other_pool ? poll_several_pools(futures, count, deadline) : found;
}

bool farcall_wait_all(farcall_future *const *futures, size_t count, double timeout) {
    double deadline = fc_deadline_after(timeout);
    /* From the back: the last tends to finish last, and then the others need no waking. */
    for (size_t i = futures ? count : 0; i-- > 0;)
        if (futures[i] && !wait_until(futures[i], deadline))
            return false;
    return true;
}

bool farcall_future_on_finish(farcall_future *future, farcall_finish_callback *callback,
                              void *context) {
    if (!future || !callback || fc_future_is_inherited(future))
        return false;
    pthread_mutex_lock(&future->pool->lock);
    bool accepted = !future->callback, finished = future->finished;
    if (accepted && !finished) {
        future->callback = callback;
        future->callback_context = context;
    }
    pthread_mutex_unlock(&future->pool->lock);
    if (accepted && finished)
        callback(context, future);
    return accepted;
}

void farcall_future_set_context(farcall_future *future, void *context) {
    if (future)
        atomic_store_explicit(&future->context, context, memory_order_release);
}

void *farcall_future_context(const farcall_future *future) {
    return future ? atomic_load_explicit(&future->context, memory_order_acquire) : NULL;
}

/* A job that stops at a time may do less by then than its total. */
static void forecast_stop(const farcall_future *future, farcall_value *progress) {
    double done = (double)fc_get_count(progress, "done");
    double seconds = fc_get_real(progress, "seconds");
    if (done <= 0 || seconds <= 0)
        return;
    double expected = ceil(done * fmax(future->job->plan.stop_seconds / seconds, 1));
    if (expected < (double)fc_get_count(progress, "total"))
        fc_put_count(progress, "total", (uint64_t)expected);
}

farcall_value *farcall_future_progress(farcall_future *future) {
    if (!future || fc_pool_is_inherited(future->pool))
        return NULL;
    farcall_value *progress = farcall_value_map();
    pthread_mutex_lock(&future->pool->lock);
    uint64_t done = future->units_done, run = future->units_run;
    done = MAX(done, run);
    fc_put_count(progress, "done", done);
    fc_put_count(progress, "total", MAX(done, future->job->plan.units));
    double started = future->started, seconds = started < 0 ? 0 : fc_now() - started;
    fc_put_real(progress, "seconds", future->submission.earlier_seconds + seconds);
    if (future->can_report)
        future->job->kind->report(&future->run, progress);
    if (future->pass) {
        fc_put_count(progress, "total", future->run.units);
        fc_put_count(progress, "pass", future->pass + 1);
        fc_put_real(progress, "rate", seconds > 0 ? (double)done / seconds : 0);
    } else if (future->job->plan.stop_seconds > 0) {
        forecast_stop(future, progress);
    }
    pthread_mutex_unlock(&future->pool->lock);
    return progress;
}

bool fc_future_ask_to_end(farcall_future *future, enum fc_ending ending) {
    if (future->finished || future->pool->close_asked)
        return false;
    future->ending = MAX(future->ending, ending);
    fc_list_push_back(&future->pool->cancelled, &future->in_cancelled);
    return true;
}

static void ask_to_end(farcall_future *future, enum fc_ending ending) {
    farcall_pool *pool = future->pool;
    pthread_mutex_lock(&pool->lock);
    if (fc_future_ask_to_end(future, ending))
        fc_pool_unlock_and_wake(pool);
    else
        pthread_mutex_unlock(&pool->lock);
}

void farcall_future_cancel(farcall_future *future) {
    if (future && !fc_pool_is_inherited(future->pool))
        ask_to_end(future, FC_END_BY_CANCEL);
}

bool farcall_future_stop(farcall_future *future) {
    if (!future || fc_pool_is_inherited(future->pool) || !future->job->count ||
        fc_future_is_for_all(future))
        return false;
    future->is_asked_to_stop = true;
    ask_to_end(future, FC_END_BY_STOP);
    return true;
}

void farcall_future_free(farcall_future *future) {
    if (!future || fc_pool_is_inherited(future->pool))
        return;
    pthread_mutex_lock(&future->pool->lock);
    future->abandoned = true;
    if (future->finished)
        remove_finished(future->pool, future);
    pthread_mutex_unlock(&future->pool->lock);
    fc_future_release(future);
}

farcall_future *farcall_pool_next_finished(farcall_pool *pool, double timeout) {
    if (!pool || fc_pool_is_inherited(pool))
        return NULL;
    double deadline = fc_deadline_after(timeout);
    pthread_mutex_lock(&pool->lock);
    while (fc_list_is_empty(&pool->finished) && pool->unfinished && await_progress(pool, deadline))
        continue;
    farcall_future *future =
        fc_list_is_empty(&pool->finished) ? NULL : fc_future_at(pool->finished.next);
    if (future)
        remove_finished(pool, future);
    pthread_mutex_unlock(&pool->lock);
    return future;
}

int farcall_pool_descriptor(farcall_pool *pool) {
    if (!pool || fc_pool_is_inherited(pool))
        return -1;
    pthread_mutex_lock(&pool->lock);
    if (pool->descriptor < 0)
        pool->descriptor = eventfd(!fc_list_is_empty(&pool->finished), EFD_CLOEXEC | EFD_NONBLOCK);
    int descriptor = pool->descriptor;
    pthread_mutex_unlock(&pool->lock);
    return descriptor;
}
