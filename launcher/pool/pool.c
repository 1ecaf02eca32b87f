#include "launcher/attach/attach.h"

#include "launcher/process/child.h"
#include "proto/support/clock.h"

#include <math.h>
#include <signal.h>
#include <sodium.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

void fc_pool_notice(farcall_pool *pool, farcall_level level, const char *format, ...) {
    const farcall_options *options = pool->request.options;
    char *text;
    va_list arguments;
    va_start(arguments, format);
    if ((options->notice || pool->server) && !pool->closing &&
        vasprintf(&text, format, arguments) >= 0) {
        if (pool->server)
            fc_server_notice(pool, level, text);
        if (options->notice)
            options->notice(options->notice_context, level, text);
        free(text);
    }
    va_end(arguments);
}

/* Ends all jobs and gives the allocation back. The janitors' ends are still to come. */
void fc_pool_fail(farcall_pool *pool, const farcall_error *cause) {
    if (pool->failure)
        return;
    fc_error_copy(&pool->failure, cause);
    if (pool->server)
        fc_server_end(pool);
    fc_runs_end_all(pool, pool->failure);
    fc_child_kill(pool->query);
    fc_child_kill(pool->compiler);
    fc_launches_stop(pool);
    fc_allocations_stop(pool);
    fc_presence_dismiss_all(pool);
    fc_net_close(&pool->net);
    uv_timer_stop(&pool->ticker);
    for (size_t i = 0; i < pool->worker_count; i++) {
        pool->workers[i]->executor = NULL;
        fc_worker_retire(pool->workers[i], FARCALL_CANCELLED, "the pool has ended");
    }
}

static void close_handles(farcall_pool *pool) {
    uv_close((uv_handle_t *)&pool->wake, NULL);
    uv_close((uv_handle_t *)&pool->turn, NULL);
    uv_close((uv_handle_t *)&pool->scheduler_timer, NULL);
    uv_close((uv_handle_t *)&pool->ticker, NULL);
    uv_close((uv_handle_t *)&pool->recorder.timer, NULL);
}

static void shut_down(farcall_pool *pool) {
    farcall_error *cause = NULL;
    fc_error_set(&cause, FARCALL_CANCELLED, "the pool was closed");
    if (pool->handover_asked)
        fc_handover_offer(pool);
    fc_pool_fail(pool, cause);
    farcall_error_free(cause);
    fc_recorder_collect(pool, true);
    fc_futures_publish(pool);
    close_handles(pool);
}

static void on_scheduler_timer(uv_timer_t *timer) {
    farcall_pool *pool = timer->data;
    pool->scheduler_due = INFINITY;
    fc_scheduler_tick(&pool->scheduler, fc_now());
}

static void on_tick(uv_timer_t *timer) {
    farcall_pool *pool = timer->data;
    fc_net_expire_strangers(&pool->net, fc_now());
    fc_workers_tick(pool);
    fc_startup_tick(pool);
    fc_allocations_tick(pool);
    fc_scale_tick(pool);
    if (pool->server)
        fc_server_tick(pool);
    fc_trace_flush(pool);
}

static void dispatch(farcall_pool *pool) {
    double now = fc_now();
    fc_scheduler_dispatch(&pool->scheduler, now);
    double patience = fc_scheduler_patience(&pool->scheduler);
    if (now + patience < pool->scheduler_due) {
        pool->scheduler_due = now + patience;
        uv_timer_start(&pool->scheduler_timer, on_scheduler_timer, (uint64_t)(1e3 * patience), 0);
    }
}

/* Runs just before the loop sleeps, so it sees the effect of every event. */
static void on_turn(uv_prepare_t *turn) {
    farcall_pool *pool = turn->data;
    fc_recorder_collect(pool, false);
    fc_runs_take_requests(pool);
    if (pool->closing) {
        shut_down(pool);
        return;
    }
    dispatch(pool);
    fc_net_flush(&pool->net);
    if (pool->server)
        fc_clients_pace(pool);
    dispatch(pool); /* a write that failed has given its worker's tasks back */
    if (!fc_list_is_empty(&pool->net.unsent) || !fc_list_is_empty(&pool->moving))
        fc_pool_wake(pool);
    fc_futures_publish(pool);
    fc_spin_for_event(pool);
}

static void *run_loop(void *context) {
    farcall_pool *pool = context;
    uv_run(&pool->loop, UV_RUN_DEFAULT);
    uv_loop_close(&pool->loop);
    fc_trace_close(pool);
    fc_workers_free(pool);
    fc_allocations_free(pool);
    fc_server_free(pool);
    fc_uplink_free(pool);
    return NULL;
}

static void init_shared(farcall_pool *pool) {
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&pool->progressed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&pool->lock, NULL);
    atomic_init(&pool->references, 1);
    pool->descriptor = pool->wake_file = -1;
    struct fc_list *lists[] = {
        &pool->submitted,       &pool->cancelled,   &pool->finished, &pool->held,
        &pool->scheduled,       &pool->settled,     &pool->launches, &pool->moving,
        &pool->blocked,         &pool->allocations, &pool->watching, &pool->recorder.saving,
        &pool->recorder.unsaved};
    for (size_t i = 0; i < sizeof lists / sizeof lists[0]; i++)
        fc_list_init(lists[i]);
}

static bool init_loop(farcall_pool *pool, farcall_error **error) {
    int status = fc_loop_init(&pool->loop);
    if (!status && (status = fc_wake_init(pool)))
        uv_loop_close(&pool->loop);
    if (status)
        return fc_fail(error, FARCALL_LAUNCH_FAILED, "cannot start the coordinator: %s",
                       uv_strerror(status));
    const farcall_options *options = pool->request.options;
    pool->heartbeat_timeout = fc_option_real(options, FC_OPT_HEARTBEAT_TIMEOUT);
    pool->start_timeout = fc_option_real(options, FC_OPT_START_TIMEOUT);
    pool->tick_seconds =
        fmax(fmin(0.5, fmin(pool->heartbeat_timeout, pool->start_timeout) / 8), 0.01);
    pool->scheduler_due = INFINITY;
    pool->opened = fc_now();
    uint64_t tick = (uint64_t)(1e3 * pool->tick_seconds);
    uv_prepare_init(&pool->loop, &pool->turn);
    uv_timer_init(&pool->loop, &pool->scheduler_timer);
    uv_timer_init(&pool->loop, &pool->ticker);
    uv_timer_init(&pool->loop, &pool->recorder.timer);
    pool->turn.data = pool->scheduler_timer.data = pool->ticker.data = pool;
    uv_prepare_start(&pool->turn, on_turn);
    uv_timer_start(&pool->ticker, on_tick, tick, tick);
    fc_scheduler_init(&pool->scheduler, &fc_run_actions);
    fc_net_init(&pool->net, &pool->loop, &fc_worker_handlers);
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

farcall_pool *fc_pool_new(farcall_error **error) {
    farcall_pool *pool = error && *error ? NULL : calloc(1, sizeof *pool);
    if (pool)
        init_shared(pool);
    else
        fc_error_set(error, FARCALL_NO_MEMORY, "out of memory");
    return pool;
}

farcall_pool *fc_pool_start(farcall_pool *pool, bool (*begin)(farcall_pool *, farcall_error **),
                            farcall_error **error) {
    if (!pool)
        return NULL;
    if (begin && fc_recorder_enter(pool, error) && init_loop(pool, error)) {
        if (fc_trace_open(pool, error) && begin(pool, error) && start_thread(pool, error))
            return pool;
        pool->close_asked = true;
        run_loop(pool);
    }
    fc_server_free(pool);
    fc_uplink_free(pool);
    fc_recorder_leave(pool);
    fc_pool_release(pool);
    return NULL;
}

farcall_pool *farcall_pool_open(const farcall_options *options, farcall_error **error) {
    if (fc_option_text(options, FC_OPT_POOL))
        return farcall_pool_attach(NULL, options, error);
    farcall_pool *pool = fc_pool_new(error);
    bool is_prepared = pool && fc_request_init(&pool->request, options, error);
    return fc_pool_start(pool, is_prepared ? fc_startup_begin : NULL, error);
}

static void close_pool(farcall_pool *pool, bool hands_over) {
    if (!pool || pthread_equal(pthread_self(), pool->thread))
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

void fc_pool_release(farcall_pool *pool) {
    if (atomic_fetch_sub_explicit(&pool->references, 1, memory_order_acq_rel) > 1)
        return;
    if (pool->wake_file >= 0)
        close(pool->wake_file);
    fc_request_release(&pool->request);
    farcall_error_free(pool->failure);
    pthread_cond_destroy(&pool->progressed);
    pthread_mutex_destroy(&pool->lock);
    sodium_memzero(&pool->ticket, sizeof pool->ticket);
    free(pool);
}
