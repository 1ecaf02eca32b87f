/* A queue of a pool's notices, for programs that cannot be called on the pool's thread. */
#include "launcher/options/options.h"
#include "proto/error.h"
#include "proto/support/buffer.h"
#include "proto/support/system.h"
#include "proto/value.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

/* As with a pipe, the pool waits while much is unread. But its workers need to hear from it, so
 * after a while it drops notices instead, and says how many. */
enum {
    MOST_UNREAD_BYTES = 4 << 20,
    BYTES_BESIDE_TEXT = 256,
    PATIENCE_SECONDS = 5
};

struct farcall_notices {
    pthread_mutex_t lock;
    pthread_cond_t was_taken;
    farcall_value *unread; /* a list, or NULL. The descriptor is readable while it is there */
    size_t unread_bytes, dropped;
    int descriptor;
};

static void append_notice(farcall_value *list, farcall_level level, const char *text) {
    farcall_value *notice = fc_map_with_room(2);
    FC_ADD(notice, "level", farcall_value_uint(level));
    FC_ADD(notice, "text", farcall_value_string(text));
    farcall_value_append(list, notice);
}

static bool await_room(farcall_notices *notices) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += PATIENCE_SECONDS;
    while (notices->unread_bytes > MOST_UNREAD_BYTES)
        if (notices->dropped || pthread_cond_timedwait(&notices->was_taken, &notices->lock, &until))
            return false;
    return true;
}

static void add_notice(void *context, farcall_level level, const char *text) {
    farcall_notices *notices = context;
    pthread_mutex_lock(&notices->lock);
    if (await_room(notices)) {
        if (!notices->unread && (notices->unread = farcall_value_list()))
            eventfd_write(notices->descriptor, 1);
        append_notice(notices->unread, level, text);
        notices->unread_bytes += strlen(text) + BYTES_BESIDE_TEXT;
    } else {
        notices->dropped++;
    }
    pthread_mutex_unlock(&notices->lock);
}

farcall_notices *farcall_notices_new(farcall_options *options, farcall_error **error) {
    if (!options) {
        fc_error_set(error, FARCALL_BAD_INPUT, "farcall_notices_new needs options");
        return NULL;
    }
    int descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    farcall_notices *notices = descriptor < 0 ? NULL : malloc(sizeof *notices);
    if (!notices) {
        fc_error_set(error, FARCALL_NO_MEMORY, "cannot make a queue: %s", fc_explain_errno(errno));
        if (descriptor >= 0)
            close(descriptor);
        return NULL;
    }
    *notices = (farcall_notices){.descriptor = descriptor};
    pthread_mutex_init(&notices->lock, NULL);
    pthread_cond_init(&notices->was_taken, NULL);
    farcall_options_on_notice(options, add_notice, notices);
    return notices;
}

farcall_value *farcall_notices_take(farcall_notices *notices) {
    if (!notices)
        return NULL;
    pthread_mutex_lock(&notices->lock);
    farcall_value *taken = notices->unread;
    if (taken)
        eventfd_read(notices->descriptor, &(eventfd_t){0});
    if (notices->dropped) {
        struct fc_buffer text = {0};
        fc_buffer_printf(&text, "%zu lines were dropped, as none was read for %d s",
                         notices->dropped, PATIENCE_SECONDS);
        append_notice(taken, FARCALL_WARNING, fc_buffer_text(&text));
        fc_buffer_release(&text);
    }
    notices->unread = NULL;
    notices->unread_bytes = notices->dropped = 0;
    pthread_cond_broadcast(&notices->was_taken);
    pthread_mutex_unlock(&notices->lock);
    return taken;
}

int farcall_notices_descriptor(const farcall_notices *notices) {
    return notices ? notices->descriptor : -1;
}

void farcall_notices_free(farcall_notices *notices) {
    if (!notices)
        return;
    close(notices->descriptor);
    farcall_value_free(notices->unread);
    pthread_cond_destroy(&notices->was_taken);
    pthread_mutex_destroy(&notices->lock);
    free(notices);
}
