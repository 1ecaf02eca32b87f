/* A pool's thread, from its start to its end. */
#include "launcher/client/pool.h"

#include "launcher/process/child.h"
#include "proto/support/system.h"

#include <assert.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static void shut_down(farcall_pool *pool) {
    struct fc_backend *backend = pool->backend;
    backend->is_closing = true;
    fc_runs_advance(pool); /* a journal may have their results */
    backend->calls->close(backend, pool->handover_asked);
    assert(backend->failure && fc_list_is_empty(&pool->with_backend));
    do {
        fc_runs_advance(pool);
        fc_recorder_collect(pool, true);
    } while (!fc_list_is_empty(&pool->moving));
    assert(fc_list_is_empty(&backend->blocked));
    fc_futures_publish(pool);
    uv_close((uv_handle_t *)&pool->wake, NULL);
    uv_close((uv_handle_t *)&pool->turn, NULL);
    uv_close((uv_handle_t *)&pool->recorder.timer, NULL);
}

/* Runs just before the loop sleeps, so it sees the effect of every event. */
static void on_turn(uv_prepare_t *turn) {
    farcall_pool *pool = turn->data;
    fc_recorder_collect(pool, false);
    const struct fc_backend_calls *calls = pool->backend->calls;
    if (fc_runs_take_requests(pool) && !(calls->wind_down && calls->wind_down(pool->backend))) {
        shut_down(pool);
        return;
    }
    fc_runs_advance(pool);
    pool->backend->calls->flush(pool->backend);
    bool may_move = !fc_list_is_empty(&pool->moving) && !fc_backlog_review(pool);
    if (may_move || !fc_list_is_empty(&pool->backend->net.unsent))
        fc_pool_wake(pool);
    fc_futures_publish(pool);
    fc_spin_for_event(pool);
}

static void free_backend(farcall_pool *pool) {
    fc_words_release(&pool->backend->handover.environment);
    pool->backend->calls->free(pool->backend);
    pool->backend = NULL;
}

static void *run_loop(void *context) {
    farcall_pool *pool = context;
    uv_run(&pool->loop, UV_RUN_DEFAULT);
    uv_loop_close(&pool->loop);
    free_backend(pool);
    return NULL;
}

static farcall_pool *new_pool(struct fc_backend *backend) {
    farcall_pool *pool = calloc(1, sizeof *pool);
    farcall_options *options = farcall_options_copy(backend->options);
    if (!pool || !options) {
        free(pool);
        farcall_options_free(options);
        return NULL;
    }
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&pool->progressed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&pool->lock, NULL);
    atomic_init(&pool->references, 1);
    pool->descriptor = pool->wake_file = -1;
    fc_pool_claim(pool);
    pool->options = options;
    pool->backend = backend;
    struct fc_list *lists[] = {&pool->submitted,       &pool->cancelled,        &pool->finished,
                               &pool->moving,          &pool->with_backend,     &pool->settled,
                               &pool->recorder.saving, &pool->recorder.unsaved, &backend->blocked};
    for (size_t i = 0; i < sizeof lists / sizeof lists[0]; i++)
        fc_list_init(lists[i]);
    return pool;
}

static bool init_loop(farcall_pool *pool, farcall_error **error) {
    int status = fc_loop_init(&pool->loop);
    if (!status && (status = fc_wake_init(pool)))
        uv_loop_close(&pool->loop);
    if (status)
        return fc_fail(error, FARCALL_LAUNCH_FAILED, "cannot start the coordinator: %s",
                       fc_explain_errno(-status));
    uv_timer_init(&pool->loop, &pool->recorder.timer);
    uv_prepare_init(&pool->loop, &pool->turn);
    pool->turn.data = pool;
    uv_prepare_start(&pool->turn, on_turn);
    return true;
}

/* With every signal blocked, the thread neither takes the host's nor dies of SIGPIPE. */
static bool start_thread(farcall_pool *pool, farcall_error **error) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&pool->thread, NULL, run_loop, pool);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return !failure || fc_fail(error, FARCALL_LAUNCH_FAILED,
                               "cannot start a thread; see the limit on processes (ulimit -u)");
}

farcall_pool *fc_pool_start(struct fc_backend *backend, bool is_attached, farcall_error **error) {
    if (!backend)
        return NULL;
    farcall_pool *pool = new_pool(backend);
    if (!pool) {
        backend->calls->free(backend);
        fc_error_set_no_memory(error);
        return NULL;
    }
    pool->recorder.uses_no_workers = is_attached;
    if (!fc_recorder_enter(pool, error) || !init_loop(pool, error)) {
        free_backend(pool);
    } else if (backend->calls->begin(backend, &pool->loop, error) && start_thread(pool, error)) {
        return pool;
    } else {
        pool->close_asked = true;
        run_loop(pool);
    }
    fc_recorder_leave(pool);
    fc_pool_release(pool);
    return NULL;
}

static void close_pool(farcall_pool *pool, bool hands_over) {
    if (!pool || fc_pool_is_inherited(pool) || pthread_equal(pthread_self(), pool->thread))
        return;
    pthread_mutex_lock(&pool->lock);
    pool->close_asked = true;
    pool->handover_asked = hands_over;
    fc_pool_unlock_and_wake(pool);
    pthread_join(pool->thread, NULL);
    fc_recorder_leave(pool);
    pthread_mutex_lock(&pool->lock);
    if (pool->descriptor >= 0)
        close(pool->descriptor);
    pool->descriptor = -1;
    pthread_mutex_unlock(&pool->lock);
    fc_pool_release(pool);
}

void farcall_pool_close(farcall_pool *pool) {
    close_pool(pool, false);
}

void farcall_pool_hand_over(farcall_pool *pool) {
    close_pool(pool, true);
}
