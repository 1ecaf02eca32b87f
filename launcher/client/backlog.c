/* The results of streamed jobs that have ended and that nobody has taken yet.
 *
 * While there are too many bytes of them, the pool reads no more answers and looks no more up in
 * its journal. That is safe only while all of its jobs are of one stream, as the program may be
 * waiting for any other. Commands' unread output holds the pool back in any case, as a pipe would.
 */
#include "launcher/client/pool.h"

enum {
    LARGEST_BACKLOG = 32 << 20,
    LARGEST_OUTPUT = 8 << 20
};

void fc_backlog_note_job(farcall_pool *pool, const farcall_job *job) {
    if (!job->stream)
        return;
    if (pool->unfinished_streamed++ == 0 && !pool->unread_bytes)
        pool->only_stream = job->stream;
    else if (pool->only_stream != job->stream)
        pool->only_stream = NULL;
}

bool fc_backlog_review(farcall_pool *pool) {
    struct fc_backend *backend = pool->backend;
    bool has_much = (pool->unread_bytes > LARGEST_BACKLOG && !pool->has_other_jobs) ||
                    pool->unread_output > LARGEST_OUTPUT;
    backend->is_full = has_much && !backend->is_closing && !backend->failure;
    return backend->is_full;
}

void fc_backlog_add(farcall_future *future) {
    /* A reduction's size is known beforehand, and a sweep's points are only taken together. */
    bool is_counted = future->job->stream && !future->job->kind->finish;
    if (!is_counted || !future->run.output || future->unread_bytes)
        return;
    future->unread_bytes = fc_value_weight(future->run.output);
    future->pool->unread_bytes += future->unread_bytes;
    fc_backlog_review(future->pool);
}

void fc_backlog_take(farcall_future *future) {
    if (!future || !future->unread_bytes)
        return;
    size_t before = atomic_fetch_sub(&future->pool->unread_bytes, future->unread_bytes);
    if (before > LARGEST_BACKLOG && before - future->unread_bytes <= LARGEST_BACKLOG)
        fc_pool_wake(future->pool);
    future->unread_bytes = 0;
}

void fc_backlog_take_output(farcall_pool *pool) {
    if (atomic_exchange(&pool->unread_output, 0) > LARGEST_OUTPUT)
        fc_pool_wake(pool);
}
