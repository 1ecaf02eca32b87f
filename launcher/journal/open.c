/* Opening a journal's file, and making sure that nobody else is writing it.
 *
 * A lock decides, where it can. But a cluster's file system may have no locks, or locks that hold
 * on one host only, and NFS keeps a dead host's for a minute or two. So a writer also names itself
 * in the file and keeps touching it. */
#include "launcher/journal/internal.h"

#include "proto/support/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* In seconds: for a process that is just ending, for a live writer to show itself, and for a file
 * server to drop the lock of a dead host. */
#define ENDING_PATIENCE 1.0
#define DEAD_WRITER_SECONDS (4.0 * FC_WRITER_TOUCH_SECONDS)
#define STALE_LOCK_PATIENCE 150.0

struct opening {
    struct fc_journal *journal;
    const farcall_options *options;
    farcall_error **error;
    enum fc_lock lock;
    farcall_value *writer; /* that has not signed off, as the file names it */
};

farcall_value *fc_journal_read_entry(const struct fc_journal_file *file,
                                     const struct fc_entry *entry) {
    uint8_t *data = entry->extent.size ? malloc(entry->extent.size) : NULL;
    farcall_value *body = NULL;
    if (data && fc_read_at(file->descriptor, data, entry->extent.size, entry->extent.offset))
        body = fc_record_decode(data, entry->extent.size);
    free(data);
    return body;
}

static bool refuse_path(const struct opening *opening, const char *why) {
    return fc_fail(opening->error, FARCALL_BAD_INPUT,
                   "cannot open the journal '%s': %s. Give --journal another path",
                   opening->journal->name, why);
}

static bool open_file(struct opening *opening) {
    struct fc_journal_file *file = &opening->journal->file;
    const char *path = opening->journal->path;
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return refuse_path(opening,
                           S_ISDIR(status.st_mode) ? "it is a folder" : "it is not a regular file");
    file->descriptor = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    file->was_created = file->descriptor >= 0;
    if (file->descriptor < 0 && errno != EEXIST)
        return refuse_path(opening,
                           errno == ENOENT ? "its folder does not exist" : strerror(errno));
    if (file->descriptor < 0 && (file->descriptor = open(path, O_RDWR | O_CLOEXEC)) < 0)
        return refuse_path(opening, errno == ENOENT ? "it is a link to no file" : strerror(errno));
    opening->lock = fc_lock_file(file->descriptor);
    return true;
}

static bool scan_file(struct opening *opening, farcall_error **error) {
    struct fc_journal_file *file = &opening->journal->file;
    farcall_error *cause = NULL;
    struct stat status;
    int copy = fcntl(file->descriptor, F_DUPFD_CLOEXEC, 0);
    FILE *stream = copy < 0 ? NULL : fdopen(copy, "r");
    fc_index_release(&file->index);
    if (!stream || fstat(copy, &status) || !fc_index_init(&file->index))
        fc_error_set(&cause, FARCALL_BAD_INPUT, "cannot be read: %s", strerror(errno));
    else if (fc_journal_scan(stream, file->size_when_read = (uint64_t)status.st_size,
                             fc_index_visit, &file->index, &file->end, &cause)) {
        farcall_value_free(opening->writer);
        opening->writer = fc_journal_read_entry(file, file->index.singles[FC_RECORD_WRITER]);
    }
    if (stream)
        fclose(stream);
    else if (copy >= 0)
        close(copy);
    if (cause)
        fc_error_set(error, farcall_error_status(cause), "the journal '%s' %s",
                     opening->journal->name, farcall_error_message(cause));
    bool good = !cause;
    farcall_error_free(cause);
    return good;
}

static bool is_elsewhere(const farcall_value *writer) {
    char host[HOST_NAME_MAX + 1];
    fc_host_name(host);
    return *fc_get_text(writer, "host") && strcmp(fc_get_text(writer, "host"), host) != 0;
}

static bool refuse_as_busy(const struct opening *opening) {
    char who[320] = "another process";
    if (*fc_get_text(opening->writer, "host"))
        snprintf(who, sizeof who, "process %" PRIu64 " on %.255s",
                 fc_get_count(opening->writer, "pid"), fc_get_text(opening->writer, "host"));
    return fc_fail(opening->error, FARCALL_BAD_INPUT,
                   "the journal '%s' is in use by %s. Wait for that or end it, or give --journal "
                   "another path",
                   opening->journal->name, who);
}

static void tell_of_wait(const struct opening *opening) {
    const farcall_options *options = opening->options;
    char text[PATH_MAX + 400];
    snprintf(text, sizeof text, "making sure that %.255s no longer writes the journal '%s'",
             fc_get_text(opening->writer, "host"), opening->journal->name);
    if (options && options->notice)
        options->notice(options->notice_context, FARCALL_NOTE, text);
}

/* Opening a file makes an NFS client ask the server, and not its cache. */
static struct timespec read_touch_time(const char *path) {
    struct stat status = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        fstat(file, &status);
        close(file);
    }
    return status.st_mtim;
}

static bool await_lock(struct opening *opening) {
    const struct fc_journal *journal = opening->journal;
    struct timespec before = read_touch_time(journal->path);
    double start = fc_now(), waited = 0;
    bool has_told = false;
    scan_file(opening, NULL);
    double patience = is_elsewhere(opening->writer) ? STALE_LOCK_PATIENCE : ENDING_PATIENCE;
    while ((opening->lock = fc_lock_file(journal->file.descriptor)) == FC_LOCK_BUSY) {
        struct timespec touched = read_touch_time(journal->path);
        if (waited > patience ||
            (waited > ENDING_PATIENCE && memcmp(&touched, &before, sizeof before) != 0))
            return refuse_as_busy(opening);
        if (waited > DEAD_WRITER_SECONDS && !has_told)
            tell_of_wait(opening);
        has_told = waited > DEAD_WRITER_SECONDS;
        poll(NULL, 0, waited < ENDING_PATIENCE ? 20 : 250);
        waited = fc_now() - start;
    }
    return true;
}

/* For a writer that has not signed off, and that the lock may know nothing of. */
static bool await_silence(const struct opening *opening) {
    const char *path = opening->journal->path;
    if (!*fc_get_text(opening->writer, "host") ||
        (opening->lock == FC_LOCK_TAKEN && !is_elsewhere(opening->writer)))
        return true;
    struct timespec before = read_touch_time(path);
    tell_of_wait(opening);
    for (double start = fc_now(); fc_now() - start < DEAD_WRITER_SECONDS;) {
        poll(NULL, 0, 250);
        struct timespec touched = read_touch_time(path);
        if (memcmp(&touched, &before, sizeof before) != 0)
            return refuse_as_busy(opening);
    }
    return true;
}

/* The last writer may have put a compacted file in the place of the one that was locked. */
static bool open_and_lock(struct opening *opening) {
    struct fc_journal_file *file = &opening->journal->file;
    for (int tries = 0; tries < 8; tries++) {
        if (!open_file(opening) || (opening->lock == FC_LOCK_BUSY && !await_lock(opening)))
            return false;
        if (fc_is_file_at(file->descriptor, opening->journal->path))
            return true;
        close(file->descriptor);
        file->descriptor = -1;
    }
    return refuse_as_busy(opening);
}

static void reset_file(struct fc_journal_file *file) {
    if (file->descriptor >= 0)
        close(file->descriptor);
    fc_index_release(&file->index);
    farcall_value_free(file->first_job);
    farcall_error_free(file->failure);
    free(file->path);
    memset(file, 0, sizeof *file);
}

static bool has_work_done(const struct fc_index *index) {
    for (const struct fc_entry *entry = index->newest; entry; entry = entry->older)
        if (entry->kind >= FC_RECORD_PROGRESS && entry->subject.key.part != FC_ATTEMPTS_PART)
            return true;
    return false;
}

bool fc_journal_open_file(struct fc_journal *journal, const farcall_options *options,
                          farcall_error **error) {
    struct opening opening = {journal, options, error, FC_LOCK_BUSY, NULL};
    struct fc_journal_file *file = &journal->file;
    if (file->is_open)
        return true;
    file->descriptor = -1;
    if (sodium_init() < 0)
        refuse_path(&opening, "libsodium cannot start");
    else if (open_and_lock(&opening) && scan_file(&opening, error) && await_silence(&opening))
        file->path = realpath(journal->path, NULL);
    file->is_open = file->path || refuse_path(&opening, strerror(errno));
    bool was_killed = *fc_get_text(opening.writer, "host");
    farcall_value_free(opening.writer);
    if (!file->is_open) {
        reset_file(file);
        return false;
    }
    /* A run that ended with nothing done, as after a typing mistake, does not bind the next. */
    file->has_past = has_work_done(&file->index) ||
                     (was_killed && file->index.singles[FC_RECORD_FIRST_JOB]->kind);
    return true;
}

void fc_journal_close_file(struct fc_journal *journal) {
    struct fc_journal_file *file = &journal->file;
    if (!file->is_open)
        return;
    fc_writer_stop(journal);
    if (file->was_created && lseek(file->descriptor, 0, SEEK_END) == 0 &&
        fc_is_file_at(file->descriptor, file->path))
        unlink(file->path);
    reset_file(file);
}
