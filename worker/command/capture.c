#include "worker/command/command.h"

#include "proto/support/clock.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    TAIL_BYTES = 16 << 10
};

/* A shorter wait is only the speed of the network or the disk, which is the command's own time. */
#define SHORTEST_PAUSE_SECONDS 0.25

static bool is_long(const struct fc_capture *capture) {
    return capture->size > FC_SHORT_OUTPUT_BYTES;
}

/* The data are the stream's latest bytes. */
static void pass_on(struct fc_capture *capture, const char *data, size_t size) {
    double before = fc_now();
    fc_sender_add(capture->sender, capture->stream, capture->size - size, data, size);
    double waited = fc_now() - before;
    if (waited > SHORTEST_PAUSE_SECONDS)
        capture->seconds_held += waited;
}

static void keep_output(struct fc_capture *capture, const char *data, size_t size) {
    fc_buffer_add(&capture->text, data, size);
    capture->size += size;
    pass_on(capture, data, size);
    if (is_long(capture) && !capture->text.failed && capture->text.size > TAIL_BYTES)
        fc_buffer_drop_front(&capture->text, capture->text.size - TAIL_BYTES);
}

bool fc_capture_read(struct fc_capture *capture) {
    char data[65536];
    if (capture->pipe < 0)
        return false;
    ssize_t size = read(capture->pipe, data, sizeof data);
    if (size > 0) {
        keep_output(capture, data, (size_t)size);
    } else if (size == 0 || (errno != EAGAIN && errno != EINTR)) {
        close(capture->pipe);
        capture->pipe = -1;
    }
    return size > 0;
}

/* A tail starts with a whole line, or at least with a whole UTF-8 character. */
static size_t start_of_tail(const struct fc_buffer *text) {
    const char *line_end = text->size ? memchr(text->data, '\n', text->size - 1) : NULL;
    size_t start = 0;
    if (line_end)
        return (size_t)(line_end - text->data) + 1;
    while (start < 3 && start < text->size && (text->data[start] & 0xc0) == 0x80)
        start++;
    return start;
}

bool fc_capture_report(struct fc_capture *capture, farcall_value *result, farcall_error **error) {
    const char *name = fc_stream_name(capture->stream);
    size_t start = is_long(capture) ? start_of_tail(&capture->text) : 0;
    char key[32];
    farcall_value_put(result, name,
                      fc_value_blob(FARCALL_STRING, fc_buffer_text(&capture->text) + start,
                                    capture->text.size - start));
    snprintf(key, sizeof key, "%s_bytes", name);
    if (is_long(capture))
        fc_put_count(result, key, capture->size);
    return !capture->text.failed ||
           fc_fail(error, FARCALL_NO_MEMORY, "out of memory for the command's %s", name);
}

void fc_capture_release(struct fc_capture *capture) {
    if (capture->pipe >= 0)
        close(capture->pipe);
    fc_buffer_release(&capture->text);
}
