#include "launcher/jobs/log_file.h"

#include "launcher/json/text.h"
#include "proto/support/system.h"
#include "proto/support/text.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Cuts the path's last part off, and leaves the slash before that. */
static void go_up(char *path) {
    size_t length = strlen(path) - 1;
    while (length && path[length - 1] != '/')
        length--;
    path[length] = '\0';
}

bool fc_log_check(const char *pattern, farcall_error **error) {
    char folder[PATH_MAX];
    struct stat facts;
    bool is_folder = stat(pattern, &facts) == 0 && S_ISDIR(facts.st_mode);
    if (!*pattern || pattern[strlen(pattern) - 1] == '/' || is_folder)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "--log needs the name of a file, such as 'logs/{id}.{attempt}.log'");
    if (access(pattern, W_OK) == 0)
        return true;
    snprintf(folder, sizeof folder, "%.*s_", (int)strcspn(pattern, "{"), pattern);
    go_up(folder);
    while (*folder && access(folder, F_OK) && errno == ENOENT)
        go_up(folder);
    const char *nearest = *folder ? folder : ".";
    return access(nearest, W_OK | X_OK) == 0 ||
           fc_fail(error, FARCALL_BAD_INPUT, "--log cannot write in %.200s: %s", nearest,
                   strerror(errno));
}

void fc_log_add_to_name(struct fc_buffer *name, const char *text) {
    if (!*text)
        fc_buffer_add_text(name, "%");
    for (const char *at = text; *at; at++) {
        unsigned char byte = (unsigned char)*at;
        if (byte < ' ' || strchr("/%{\x7f", byte) || (byte == '.' && at == text))
            fc_buffer_printf(name, "%%%02X", byte);
        else
            fc_buffer_add(name, at, 1);
    }
}

static void add_id(struct fc_buffer *path, const farcall_value *id) {
    struct fc_buffer text = {0};
    fc_add_scalar_text(&text, id);
    fc_log_add_to_name(path, fc_buffer_text(&text));
    path->failed |= text.failed;
    fc_buffer_release(&text);
}

static char *make_path(const struct fc_log_name *name, enum fc_stream_number stream) {
    struct fc_buffer path = {0};
    if (*name->pattern != '/')
        fc_buffer_printf(&path, "%s/", name->directory);
    for (const char *at = name->pattern; *at;) {
        if (fc_skip_start(&at, "{id}"))
            add_id(&path, name->id);
        else if (fc_skip_start(&at, "{attempt}"))
            fc_buffer_printf(&path, "%" PRIu64, name->attempt);
        else if (fc_skip_start(&at, "{worker}"))
            fc_buffer_printf(&path, "%" PRIu64, name->worker);
        else if (fc_skip_start(&at, "{stream}"))
            fc_buffer_add_text(&path, fc_stream_name(stream));
        else
            fc_buffer_add(&path, at++, 1);
    }
    return fc_buffer_take(&path);
}

/* Unlike those of the state folder, these have the user's umask. */
static void make_folders(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
}

/* A pipe that nobody reads must not stop the pool's thread, so opening does not wait. */
static int open_to_add(char *path) {
    const int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
    int file = open(path, flags, 0666);
    if (file < 0 && errno == ENOENT) {
        make_folders(path);
        file = open(path, flags, 0666);
    }
    if (file >= 0)
        fcntl(file, F_SETFL, O_APPEND);
    return file;
}

static void note_failure(struct fc_log *log, const char *path) {
    fc_error_set(&log->failure, FARCALL_TASK_FAILED, "cannot write the log %s: %s", path,
                 fc_explain_errno(errno));
}

void fc_log_open(struct fc_log *log, const struct fc_log_name *name) {
    for (enum fc_stream_number stream = 0; stream < FC_STREAMS; stream++) {
        assert(!log->files[stream].path);
        char *path = make_path(name, stream);
        int file = path ? open_to_add(path) : -1;
        if (file >= 0) {
            log->files[stream] = (struct fc_log_file){path, file};
        } else {
            note_failure(log, path ? path : name->pattern);
            free(path);
        }
    }
}

void fc_log_add(struct fc_log *log, enum fc_stream_number stream, const char *data, size_t size) {
    const struct fc_log_file *to = &log->files[stream];
    for (size_t done = 0; to->path && done < size;) {
        ssize_t written = write(to->file, data + done, size - done);
        if (written >= 0) {
            done += (size_t)written;
        } else if (errno != EINTR) {
            note_failure(log, to->path);
            return;
        }
    }
}

/* A network file system tells of a full disk only here. */
void fc_log_close(struct fc_log *log) {
    for (struct fc_log_file *at = log->files; at < log->files + FC_STREAMS; at++) {
        if (at->path && close(at->file))
            note_failure(log, at->path);
        free(at->path);
        at->path = NULL;
    }
}
