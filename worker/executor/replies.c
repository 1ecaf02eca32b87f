#include "worker/executor/replies.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    BATCH = 256,
    LONGEST_HOLD_MILLISECONDS = 2,
    LONGEST_NAP_MICROSECONDS = 10000
};

void fc_replies_init(struct fc_replies *replies, struct fc_link *link, struct fc_shared *shared) {
    *replies = (struct fc_replies){.link = link, .shared = shared};
    replies->prints = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    pthread_mutex_init(&replies->lock, NULL);
    pthread_cond_init(&replies->holding, NULL);
}

/* Costs one system call when nothing was printed, and else a round trip. If the coordinator is
 * gone, the supervisor ends this process. */
static void await_prints(const struct fc_replies *replies) {
    struct fc_shared *shared = replies->shared;
    int unread = 0;
    /* In this order, because the supervisor sets the flag before it reads. */
    if (ioctl(replies->prints, FIONREAD, &unread) ||
        (!unread && !atomic_load(&shared->has_unmarked_prints)))
        return;
    uint64_t mark = atomic_fetch_add(&shared->mark_asked, 1) + 1;
    kill(getppid(), FC_MARK_SIGNAL);
    for (unsigned nap = 20; atomic_load(&shared->mark_seen) < mark;) {
        usleep(nap);
        if (nap < LONGEST_NAP_MICROSECONDS)
            nap += nap / 4;
    }
}

/* A coordinator that is gone shows at the next read. */
static void flush_locked(struct fc_replies *replies) {
    if (replies->held)
        await_prints(replies);
    fc_link_flush(replies->link);
    replies->held = 0;
    replies->flushes++;
}

static void *flush_when_stale(void *context) {
    struct fc_replies *replies = context;
    pthread_mutex_lock(&replies->lock);
    for (;;) {
        uint64_t flushes = replies->flushes;
        pthread_mutex_unlock(&replies->lock);
        poll(NULL, 0, LONGEST_HOLD_MILLISECONDS);
        pthread_mutex_lock(&replies->lock);
        if (replies->flushes != flushes)
            continue;
        flush_locked(replies);
        replies->watcher = FC_WATCHER_ASLEEP;
        while (replies->watcher == FC_WATCHER_ASLEEP)
            pthread_cond_wait(&replies->holding, &replies->lock);
    }
    return NULL;
}

static bool wake_watcher(struct fc_replies *replies) {
    pthread_t thread;
    if (replies->watcher == FC_NO_WATCHER &&
        pthread_create(&thread, NULL, flush_when_stale, replies))
        return false;
    if (replies->watcher == FC_WATCHER_ASLEEP)
        pthread_cond_signal(&replies->holding);
    replies->watcher = FC_WATCHER_AWAKE;
    return true;
}

bool fc_replies_add(struct fc_replies *replies, struct fc_message message, farcall_error **error) {
    pthread_mutex_lock(&replies->lock);
    bool queued = fc_outbox_put(&replies->link->channel.outbox, &message, error);
    replies->held += queued;
    pthread_mutex_unlock(&replies->lock);
    farcall_value_free(message.body);
    return queued;
}

void fc_replies_hold(struct fc_replies *replies) {
    pthread_mutex_lock(&replies->lock);
    bool is_bulky = replies->link->channel.outbox.first_splice != NULL;
    if (replies->held && (replies->held >= BATCH || is_bulky || !wake_watcher(replies)))
        flush_locked(replies);
    pthread_mutex_unlock(&replies->lock);
}

void fc_replies_flush(struct fc_replies *replies) {
    pthread_mutex_lock(&replies->lock);
    if (replies->held)
        flush_locked(replies);
    pthread_mutex_unlock(&replies->lock);
}
