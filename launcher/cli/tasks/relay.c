/* Passing on what commands wrote: byte for byte, except that a terminal gets no escapes. */
#include "launcher/cli/tasks/report.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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
    struct stat facts;
    report->out_is_terminal = isatty(STDOUT_FILENO);
    report->out_is_file = fstat(STDOUT_FILENO, &facts) == 0 && S_ISREG(facts.st_mode);
    return cli_allocated(fopencookie(report, "w", (cookie_io_functions_t){.write = write_output}));
}

/* False if the file is not the whole output or cannot be read from here. */
static bool copy_file(FILE *stream, const char *path, uint64_t size) {
    char data[65536];
    struct stat facts;
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool is_whole = fstat(fileno(file), &facts) == 0 && (uint64_t)facts.st_size == size;
    for (size_t got; is_whole && (got = fread(data, 1, sizeof data, file)); size -= got)
        fwrite(data, 1, got, stream);
    fclose(file);
    return size == 0;
}

static void name_file(const char *name, const char *path, uint64_t size) {
    char text[PATH_MAX + 128];
    snprintf(text, sizeof text, "that was the end of %llu bytes of %s; the rest is in %s",
             (unsigned long long)size, name, path);
    cli_notice(NULL, FARCALL_NOTE, text);
}

static void relay_stream(struct cli_report *report, const farcall_value *result, const char *name,
                         FILE *stream, bool ends_line) {
    char file_key[16], size_key[16];
    const farcall_value *text = farcall_value_get(result, name);
    const char *data = farcall_value_data(text);
    size_t size = farcall_value_length(text);
    if (!size)
        return;
    snprintf(file_key, sizeof file_key, "%s_file", name);
    snprintf(size_key, sizeof size_key, "%s_bytes", name);
    const char *path = cli_text(result, file_key);
    bool is_terminal = stream == stderr ? isatty(STDERR_FILENO) : report->out_is_terminal;
    bool is_copied = *path && !is_terminal && copy_file(stream, path, cli_count(result, size_key));
    if (is_terminal)
        cli_write_to_terminal(stream, data, size);
    else if (!is_copied)
        fwrite(data, 1, size, stream);
    if (data[size - 1] != '\n' && (is_terminal || ends_line))
        fputc('\n', stream);
    if (!*path)
        return;
    if (fflush(stream) || ferror(stream) || report->write_failure || !is_copied)
        name_file(name, path, cli_count(result, size_key));
    else if (!cli_is_detached()) /* whose JSON names the file */
        unlink(path);
}

void cli_relay_output(struct cli_report *report, const farcall_value *result, bool has_failed) {
    relay_stream(report, result, "stdout", report->out, report->is_labelled);
    if (!farcall_value_length(farcall_value_get(result, "stderr")))
        return;
    fflush(report->out);
    flockfile(stderr);
    cli_show_status("");
    relay_stream(report, result, "stderr", stderr, has_failed || report->noun);
    funlockfile(stderr);
}
