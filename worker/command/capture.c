#include "worker/command/command.h"

#include "proto/support/clock.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* A shorter wait is only the speed of the network or the disk, which is the command's own time. */
#define SHORTEST_PAUSE_SECONDS 0.25

/* The data are the stream's latest bytes. */
static void pass_on(struct fc_capture *capture, const char *data, size_t size) {
    double before = fc_now();
    fc_sender_add(capture->sender, capture->stream, capture->end.size - size, data, size);
    double waited = fc_now() - before;
    if (waited > SHORTEST_PAUSE_SECONDS)
        capture->seconds_held += waited;
}

bool fc_capture_read(struct fc_capture *capture) {
    char data[65536];
    if (capture->pipe < 0)
        return false;
    ssize_t size = read(capture->pipe, data, sizeof data);
    if (size > 0) {
        fc_stream_end_add(&capture->end, data, (size_t)size);
        pass_on(capture, data, (size_t)size);
    } else if (size == 0 || (errno != EAGAIN && errno != EINTR)) {
        close(capture->pipe);
        capture->pipe = -1;
    }
    return size > 0;
}

bool fc_capture_report(struct fc_capture *capture, farcall_value *result, farcall_error **error) {
    const char *name = fc_stream_name(capture->stream);
    fc_stream_end_report(&capture->end, capture->stream, result);
    return !capture->end.text.failed ||
           fc_fail(error, FARCALL_NO_MEMORY, "out of memory for the command's %s", name);
}

void fc_capture_release(struct fc_capture *capture) {
    if (capture->pipe >= 0)
        close(capture->pipe);
    fc_buffer_release(&capture->end.text);
}
