#include "worker/supervisor/prints.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* In bytes. The first, with a full pipe twice and a line on top, is within the 64 KiB that Linux
 * lets a new connection hold. */
enum {
    MOST_UNCONFIRMED = 8192,
    PIPE_SIZE = 16384,
    LONGEST_LINE = 16384
};

bool fc_prints_open(struct fc_prints *prints) {
    if (pipe2(prints->pipe, O_CLOEXEC))
        return false;
    fcntl(prints->pipe[0], F_SETPIPE_SZ, PIPE_SIZE);
    return fcntl(prints->pipe[0], F_SETFL, O_NONBLOCK) == 0;
}

int fc_prints_awaited(const struct fc_prints *prints) {
    return prints->sent - prints->confirmed < MOST_UNCONFIRMED ? prints->pipe[0] : -1;
}

static bool send_text(struct fc_prints *prints, size_t size) {
    farcall_value *text = fc_value_blob(FARCALL_STRING, prints->unfinished_line.data, size);
    fc_buffer_drop_front(&prints->unfinished_line, size);
    prints->sent += size;
    return fc_link_send(prints->link, (struct fc_message){FC_PRINTED, {0, prints->sent}, text});
}

/* One read takes all that a pipe can hold, even where pages are 64 KiB. */
bool fc_prints_forward(struct fc_prints *prints, bool is_last) {
    struct fc_buffer *text = &prints->unfinished_line;
    char data[65536];
    atomic_store(&prints->shared->has_unmarked_prints, true);
    ssize_t size = read(prints->pipe[0], data, sizeof data);
    if (size > 0)
        fc_buffer_add(text, data, (size_t)size);
    if (!text->size)
        return true;
    const char *end = memrchr(text->data, '\n', text->size);
    if (is_last || (!end && text->size > LONGEST_LINE))
        return send_text(prints, text->size);
    return !end || send_text(prints, (size_t)(end - text->data) + 1);
}

bool fc_prints_mark(struct fc_prints *prints) {
    uint64_t mark = atomic_load(&prints->shared->mark_asked);
    bool is_sent = fc_prints_forward(prints, true);
    atomic_store(&prints->shared->has_unmarked_prints, false);
    return is_sent &&
           fc_link_send(prints->link, (struct fc_message){FC_PRINTED, {mark, prints->sent}, NULL});
}

void fc_prints_confirm(struct fc_prints *prints, const struct fc_message *seen) {
    if (seen->fields[0])
        atomic_store(&prints->shared->mark_seen, seen->fields[0]);
    prints->confirmed = seen->fields[1];
}
