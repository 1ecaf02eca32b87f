/* Waking the pool's thread. Not with uv_async: before libuv 1.45, a loop that has pre-empted its
 * waker spins until that has run again, which costs from 5 µs to a whole time slice. */
#include "launcher/client/pool.h"

#include <errno.h>
#include <sys/eventfd.h>

static void on_woken(uv_poll_t *watcher, int status, int events) {
    const farcall_pool *pool = watcher->data;
    (void)status, (void)events;
    eventfd_read(pool->wake_file, &(eventfd_t){0});
}

int fc_wake_init(farcall_pool *pool) {
    pool->wake_file = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int status = pool->wake_file < 0 ? uv_translate_sys_error(errno)
                                     : uv_poll_init(&pool->loop, &pool->wake, pool->wake_file);
    pool->wake.data = pool;
    return status ? status : uv_poll_start(&pool->wake, UV_READABLE, on_woken);
}

void fc_pool_wake(farcall_pool *pool) {
    eventfd_write(pool->wake_file, 1);
}

void fc_pool_unlock_and_wake(farcall_pool *pool) {
    bool was_sent = pool->wake_sent;
    pool->wake_sent = true;
    pthread_mutex_unlock(&pool->lock);
    if (!was_sent)
        fc_pool_wake(pool);
}
