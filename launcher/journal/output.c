/* Bytes on their way into a journal's file, and the compacted file that takes its place. */
#include "launcher/journal/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool flush_output(struct fc_output *output) {
    size_t held = output->held;
    output->held = 0;
    return fc_write_at(output->file, output->buffer, held, output->offset - held);
}

bool fc_output_add(void *context, const void *data, size_t size) {
    struct fc_output *output = context;
    if (size > sizeof output->buffer - output->held && !flush_output(output))
        return false;
    output->offset += size;
    if (size > sizeof output->buffer)
        return fc_write_at(output->file, data, size, output->offset - size);
    memcpy(output->buffer + output->held, data, size);
    output->held += size;
    return true;
}

bool fc_output_sync(struct fc_output *output) {
    return flush_output(output) && fc_sync_file(output->file);
}

static bool copy_record(struct fc_output *output, int from, struct fc_extent extent) {
    char piece[16384];
    for (uint64_t done = 0, size; done < extent.size; done += size) {
        size = extent.size - done < sizeof piece ? extent.size - done : sizeof piece;
        if (!fc_read_at(from, piece, size, extent.offset + done) ||
            !fc_output_add(output, piece, size))
            return false;
    }
    return true;
}

/* The records about the journal itself come first, so that any start of the file names its job. */
static bool is_in_pass(const struct fc_index *index, const struct fc_entry *entry, int pass) {
    bool is_single = false;
    for (int kind = FC_RECORD_FIRST_JOB; kind < FC_RECORD_PROGRESS; kind++)
        is_single |= entry == index->singles[kind];
    return is_single == (pass == 0);
}

/* Only the writer changes extents, and only it gives records to the entries after `newest`. */
static bool copy_all(const struct fc_journal_file *file, const struct fc_entry *newest,
                     struct fc_output *output) {
    bool good = fc_journal_write_first_line(fc_output_add, output);
    for (int pass = 0; pass < 2; pass++)
        for (const struct fc_entry *entry = newest; good && entry; entry = entry->older)
            good = !is_in_pass(&file->index, entry, pass) ||
                   copy_record(output, file->descriptor, entry->extent);
    return good && fc_output_sync(output);
}

static void switch_to_copy(struct fc_journal_file *file, struct fc_entry *newest,
                           struct fc_output *output) {
    uint64_t offset = output->offset - file->index.live_bytes;
    for (int pass = 0; pass < 2; pass++)
        for (struct fc_entry *entry = newest; entry; entry = entry->older)
            if (is_in_pass(&file->index, entry, pass)) {
                entry->extent.offset = offset;
                offset += entry->extent.size;
            }
    int old = file->descriptor;
    file->descriptor = output->file;
    file->end = output->offset;
    output->file = old;
}

static int create_like(const char *path, int model) {
    struct stat status;
    unlink(path); /* left by a writer that was killed */
    int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return -1;
    if (fstat(model, &status) == 0 && fchown(file, (uid_t)-1, status.st_gid) == 0)
        fchmod(file, status.st_mode & 0777);
    fc_lock_file(file);
    return file;
}

bool fc_journal_compact(struct fc_journal *journal) {
    struct fc_journal_file *file = &journal->file;
    char temporary[PATH_MAX + 16];
    snprintf(temporary, sizeof temporary, "%s.farcall-new", file->path);
    struct fc_output output = {.file = create_like(temporary, file->descriptor)};
    if (output.file < 0)
        return false;
    pthread_mutex_lock(&journal->lock);
    struct fc_entry *newest = file->index.newest;
    pthread_mutex_unlock(&journal->lock);
    bool good = copy_all(file, newest, &output) && rename(temporary, file->path) == 0;
    int failure = errno;
    if (good) {
        fc_sync_folder_of(file->path);
        pthread_mutex_lock(&journal->lock);
        switch_to_copy(file, newest, &output);
        pthread_mutex_unlock(&journal->lock);
    }
    close(output.file);
    if (!good)
        unlink(temporary);
    errno = failure;
    return good;
}
