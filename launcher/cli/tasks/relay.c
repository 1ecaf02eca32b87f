/* Passing on what commands wrote: byte for byte, except that a terminal gets no escapes. */
#include "launcher/cli/tasks/report.h"

#include <poll.h>
#include <sys/stat.h>

/* A pipe that polls as writable takes PIPE_BUF bytes without blocking. */
static ssize_t write_output(void *context, const char *data, size_t size) {
    struct cli_report *report = context;
    for (size_t done = 0; done < size && !report->write_failure;) {
        struct pollfd watched[] = {{.fd = STDOUT_FILENO, .events = POLLOUT},
                                   {.fd = report->signals, .events = POLLIN}};
        if (poll(watched, 2, -1) > 0 && !watched[0].revents) {
            report->write_failure = EINTR;
            break;
        }
        size_t piece = size - done < PIPE_BUF || report->out_is_file ? size - done : PIPE_BUF;
        ssize_t written = write(STDOUT_FILENO, data + done, piece);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR && errno != EAGAIN)
            report->write_failure = errno;
    }
    return (ssize_t)size;
}

FILE *cli_open_output(struct cli_report *report) {
    static char file_buffer[128 << 10]; /* a command has one such stream */
    struct stat facts;
    report->out_is_terminal = isatty(STDOUT_FILENO);
    report->out_is_file = fstat(STDOUT_FILENO, &facts) == 0 && S_ISREG(facts.st_mode);
    FILE *out =
        cli_allocated(fopencookie(report, "w", (cookie_io_functions_t){.write = write_output}));
    if (report->out_is_file)
        setvbuf(out, file_buffer, _IOFBF, sizeof file_buffer);
    return out;
}

/* One stream of a command's result. */
struct stream {
    const char *name;
    const farcall_value *text; /* only its end, if there is a file */
    const char *path;          /* or "" */
    unsigned long long size;   /* of the file */
};

static const struct stream_keys {
    const char *text, *file, *size;
} stdout_keys = {"stdout", "stdout_file", "stdout_bytes"},
  stderr_keys = {"stderr", "stderr_file", "stderr_bytes"};

static struct stream read_stream(const farcall_value *result, const struct stream_keys *keys) {
    const char *path = cli_text(result, keys->file);
    return (struct stream){keys->text, farcall_value_get(result, keys->text), path,
                           *path ? cli_count(result, keys->size) : 0};
}

static bool is_file_whole(struct stream stream) {
    struct stat facts;
    return stat(stream.path, &facts) == 0 && (unsigned long long)facts.st_size == stream.size;
}

/* Returns how many bytes it has copied. */
static unsigned long long copy_file(FILE *out, const char *path) {
    char data[65536];
    unsigned long long copied = 0;
    FILE *file = fopen(path, "re");
    for (size_t got; file && (got = fread(data, 1, sizeof data, file)); copied += got)
        fwrite(data, 1, got, out);
    if (file)
        fclose(file);
    return copied;
}

/* A file is removed only when it has been printed whole and nothing else names it. */
static void settle_file(struct cli_report *report, struct stream stream, bool is_printed) {
    if (!is_printed)
        cli_note(FARCALL_NOTE, "that was not all of the %llu bytes of %s; they are in %s",
                 stream.size, stream.name, stream.path);
    else if (cli_is_detached())
        return; /* its JSON names the file */
    else if (report->has_journal)
        cli_note(FARCALL_NOTE, "%s stays, as the journal needs it to print that %s again",
                 stream.path, stream.name);
    else
        unlink(stream.path);
}

static void relay_stream(struct cli_report *report, struct stream stream, FILE *out,
                         bool ends_line) {
    const char *data = farcall_value_data(stream.text);
    size_t size = farcall_value_length(stream.text);
    if (!size)
        return;
    bool is_terminal = out == stderr ? isatty(STDERR_FILENO) : report->out_is_terminal;
    bool has_file = *stream.path && is_file_whole(stream), is_copied = false;
    if (has_file && !is_terminal) {
        is_copied = copy_file(out, stream.path) == stream.size;
        report->has_loss |= !is_copied;
    } else if (is_terminal) {
        cli_write_to_terminal(out, data, size);
    } else {
        fwrite(data, 1, size, out);
    }
    if (data[size - 1] != '\n' && (is_terminal || ends_line))
        fputc('\n', out);
    if (!has_file)
        return;
    bool is_flushed = !fflush(out) && !ferror(out) && !report->write_failure;
    report->has_loss |= !is_flushed;
    settle_file(report, stream, is_copied && is_flushed);
}

void cli_relay_output(struct cli_report *report, const farcall_value *result, bool has_failed) {
    relay_stream(report, read_stream(result, &stdout_keys), report->out, report->is_labelled);
    if (!cli_length(result, "stderr"))
        return;
    fflush(report->out);
    flockfile(stderr);
    cli_show_status("");
    relay_stream(report, read_stream(result, &stderr_keys), stderr, has_failed || report->noun);
    report->has_loss |= ferror(stderr) != 0;
    funlockfile(stderr);
}

void cli_settle_streamed(struct cli_report *report, const farcall_value *result) {
    struct stream streams[] = {read_stream(result, &stdout_keys),
                               read_stream(result, &stderr_keys)};
    bool is_printed = !fflush(report->out) && !report->write_failure && !ferror(stderr);
    for (size_t i = 0; i < 2; i++)
        if (*streams[i].path && is_file_whole(streams[i]))
            settle_file(report, streams[i], is_printed);
    report->has_loss |= !is_printed;
}

void cli_name_unreported_files(struct cli_report *report, const farcall_value *result) {
    struct stream streams[] = {read_stream(result, &stdout_keys),
                               read_stream(result, &stderr_keys)};
    for (size_t i = 0; i < 2; i++) {
        if (!*streams[i].path)
            continue;
        fflush(report->out);
        if (report->write_failure)
            cli_note(FARCALL_NOTE, "a result could not be printed; its %s is in %s",
                     streams[i].name, streams[i].path);
    }
}

static void tell_if_file_is_lost(struct cli_report *report, struct stream stream,
                                 const char *task_name) {
    if (!*stream.path || is_file_whole(stream))
        return;
    report->has_loss = true;
    cli_note(FARCALL_NOTE,
             "error: only the end of the %llu bytes of %s of %s is left: %s was removed or "
             "changed%s",
             stream.size, stream.name, task_name, stream.path,
             report->has_journal ? ". To run it again, name another journal" : "");
}

void cli_tell_losses(struct cli_report *report, const farcall_value *result,
                     const char *task_name) {
    const farcall_value *killed = farcall_value_get(result, "killed");
    tell_if_file_is_lost(report, read_stream(result, &stdout_keys), task_name);
    tell_if_file_is_lost(report, read_stream(result, &stderr_keys), task_name);
    if (!killed)
        return;
    char *names = cli_allocated(farcall_value_to_json(killed));
    report->has_loss = true;
    cli_note(FARCALL_NOTE,
             "error: %s left processes running, which were killed: %s. Have it `wait` for them, "
             "or `kill` them, before it ends",
             task_name, names);
    farcall_free(names);
}
