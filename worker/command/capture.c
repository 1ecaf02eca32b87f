#include "worker/command/command.h"

#include "proto/support/system.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SHORT_BYTES = 64 << 10,
    TAIL_BYTES = 16 << 10,
    MOST_WITHOUT_FILE = 64 << 20 /* where the directory takes no file */
};

/* The data are the stream's latest bytes. */
static void write_to_file(struct fc_capture *capture, const char *data, size_t size) {
    if (!capture->file_failure && !fc_write_at(capture->file, data, size, capture->size - size))
        capture->file_failure = errno;
}

static void start_file(struct fc_capture *capture) {
    struct fc_buffer path = {0};
    fc_buffer_printf(&path, "%s/farcall-%08x%04x.%s", capture->directory, randombytes_random(),
                     randombytes_uniform(1 << 16), capture->name);
    capture->file = open(fc_buffer_text(&path), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (capture->file < 0) {
        capture->file_failure = errno;
    } else {
        capture->path = fc_buffer_take(&path);
        write_to_file(capture, capture->text.data, capture->text.size);
    }
    fc_buffer_release(&path);
}

static bool holds_only_tail(const struct fc_capture *capture) {
    return capture->path || capture->size > MOST_WITHOUT_FILE;
}

static void keep_output(struct fc_capture *capture, const char *data, size_t size) {
    fc_buffer_add(&capture->text, data, size);
    capture->size += size;
    if (capture->path)
        write_to_file(capture, data, size);
    else if (capture->size > SHORT_BYTES && !capture->file_failure)
        start_file(capture);
    if (holds_only_tail(capture) && capture->text.size > TAIL_BYTES)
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

static void report_file(struct fc_capture *capture, farcall_value *result) {
    char key[32];
    /* A network file system may tell of a full disk only now. */
    if (close(capture->file) && !capture->file_failure)
        capture->file_failure = errno;
    capture->file = -1;
    snprintf(key, sizeof key, "%s_file", capture->name);
    fc_put_text(result, key, capture->path);
    snprintf(key, sizeof key, "%s_bytes", capture->name);
    fc_put_count(result, key, capture->size);
}

bool fc_capture_report(struct fc_capture *capture, farcall_value *result, farcall_error **error) {
    size_t start = holds_only_tail(capture) ? start_of_tail(&capture->text) : 0;
    farcall_value_put(result, capture->name,
                      fc_value_blob(FARCALL_STRING, fc_buffer_text(&capture->text) + start,
                                    capture->text.size - start));
    if (capture->path)
        report_file(capture, result);
    if (capture->text.failed)
        return fc_fail(error, FARCALL_NO_MEMORY, "out of memory for the command's %s",
                       capture->name);
    if (holds_only_tail(capture) && capture->file_failure)
        return fc_fail(error, FARCALL_TASK_FAILED,
                       "part of the command's %s is lost: cannot write it to %s: %s. Run from a "
                       "directory with room, or have the command write a file of its own",
                       capture->name, capture->path ? capture->path : capture->directory,
                       strerror(capture->file_failure));
    return true;
}

void fc_capture_release(struct fc_capture *capture) {
    if (capture->pipe >= 0)
        close(capture->pipe);
    if (capture->path && capture->file >= 0)
        close(capture->file);
    free(capture->path);
    fc_buffer_release(&capture->text);
}
