/* A forked child has a copy of each pool, but not its thread, and shares the parent's sockets and
 * descriptors. So it must neither wait for such a pool nor touch it: even its lock may be held. */
#include "launcher/client/pool.h"

unsigned fc_fork_depth;

static void count_fork(void) {
    fc_fork_depth++;
}

static void register_handler(void) {
    pthread_atfork(NULL, NULL, count_fork);
}

void fc_pool_claim(farcall_pool *pool) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_handler);
    pool->fork_depth = fc_fork_depth;
}

bool fc_fail_inherited(farcall_error **error) {
    return fc_fail(error, FARCALL_BAD_INPUT,
                   "this pool belongs to the process from which this one was forked. Open a pool "
                   "after the fork, or attach to a named one");
}

/* The pool's thread may have been halfway through the result, so what is there is let be. */
bool fc_future_is_inherited(farcall_future *future) {
    if (!fc_pool_is_inherited(future->pool))
        return false;
    if (!future->finished) {
        future->error = NULL;
        future->run.output = NULL;
        fc_fail_inherited(&future->error);
        future->finished = true;
    }
    return true;
}
