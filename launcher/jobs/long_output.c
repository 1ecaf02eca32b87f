#include "launcher/jobs/long_output.h"

#include "proto/command.h"
#include "proto/support/files.h"
#include "proto/support/text.h"

#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <farcall.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    MOST_WITHOUT_FILE = 64 << 20,
    LONGEST_LAST_LINE = 16 << 10,
    PART_KEPT_SECONDS = 30 * 86400
};

static void start_file(struct fc_long_output *output, const char *folder) {
    struct fc_buffer path = {0};
    fc_buffer_printf(&path, "%s/farcall-%08x%04x.%s", folder, randombytes_random(),
                     randombytes_uniform(1 << 16), output->name);
    output->file = open(fc_buffer_text(&path), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (output->file < 0)
        output->failure = errno;
    else
        output->path = fc_buffer_take(&path);
    fc_buffer_release(&path);
}

void fc_long_output_release(struct fc_long_output *output) {
    if (output->path)
        close(output->file);
    free(output->path);
    fc_buffer_release(&output->text);
    *output = (struct fc_long_output){.name = output->name, .directory = output->directory};
}

void fc_long_output_discard(struct fc_long_output *output) {
    if (output->path)
        unlink(output->path);
    fc_long_output_release(output);
}

static void note_gap(struct fc_long_output *output, int failure) {
    output->failure = output->failure ? output->failure : failure;
    output->has_gap = true;
    fc_buffer_release(&output->text);
}

/* Moves what is in memory to a new file, if one can be made. */
static void move_to_file(struct fc_long_output *output, const char *folder) {
    assert(!output->path);
    start_file(output, folder);
    if (!output->path)
        return;
    if (!fc_write_at(output->file, output->text.data, output->text.size, 0))
        note_gap(output, errno);
    fc_buffer_release(&output->text);
}

void fc_long_output_add(struct fc_long_output *output, uint64_t offset, const char *data,
                        size_t size) {
    if (offset != output->size)
        note_gap(output, ENOMEM);
    output->size = offset + size;
    if (output->has_gap)
        return;
    if (offset <= FC_SHORT_OUTPUT_BYTES && output->size > FC_SHORT_OUTPUT_BYTES)
        move_to_file(output, output->directory);
    if (output->path) {
        if (!fc_write_at(output->file, data, size, offset))
            note_gap(output, errno);
        return;
    }
    fc_buffer_add(&output->text, data, size);
    if (output->size > MOST_WITHOUT_FILE || output->text.failed)
        note_gap(output, ENOMEM);
}

/* A command may well empty its own directory. The file is still open, so it can be copied. */
static void restore_if_removed(struct fc_long_output *output) {
    if (!output->path || fc_is_file_at(output->file, output->path))
        return;
    int removed = output->file;
    free(output->path);
    output->path = NULL;
    start_file(output, output->directory);
    off_t copied = 0;
    ssize_t step = output->path ? 1 : -1;
    while (step > 0)
        step = sendfile(output->file, removed, &copied, INT32_MAX);
    if (step < 0)
        note_gap(output, errno);
    close(removed);
}

/* A network file system tells of a full disk only when the file is synced or closed. */
static void complete_file(struct fc_long_output *output, bool must_last) {
    restore_if_removed(output);
    if (!output->path)
        return;
    int copy = fcntl(output->file, F_DUPFD_CLOEXEC, 0);
    if ((copy >= 0 && close(copy)) || (must_last && !fc_sync_file(output->file)))
        note_gap(output, errno);
    if (must_last)
        fc_sync_folder_of(output->path);
}

bool fc_long_output_report(struct fc_long_output *output, const farcall_value *answer,
                           bool must_last, farcall_value *result, farcall_error **error) {
    char size_key[32], file_key[32];
    snprintf(size_key, sizeof size_key, "%s_bytes", output->name);
    snprintf(file_key, sizeof file_key, "%s_file", output->name);
    uint64_t size = fc_get_count(answer, size_key);
    if (!size)
        fc_long_output_discard(output); /* the answer has all of it */
    if (size != output->size)
        note_gap(output, ENOMEM);
    complete_file(output, must_last);

    if (output->text.size)
        farcall_value_put(result, output->name,
                          fc_value_blob(FARCALL_STRING, output->text.data, output->text.size));
    else
        farcall_value_put(result, output->name,
                          fc_value_share(farcall_value_get(answer, output->name)));
    if (output->path)
        fc_put_text(result, file_key, output->path);
    if (output->path || output->has_gap)
        fc_put_count(result, size_key, size);
    return !output->has_gap ||
           fc_fail(error, FARCALL_TASK_FAILED,
                   "part of the command's %s is lost: cannot write it to %s: %s. Run from a "
                   "directory with room, or have the command write a file of its own",
                   output->name, output->path ? output->path : output->directory,
                   strerror(output->failure));
}

static void remove_old_parts(const char *path) {
    DIR *folder = opendir(path);
    struct stat facts;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (fc_starts_with(entry->d_name, "farcall-") &&
            fstatat(dirfd(folder), entry->d_name, &facts, AT_SYMLINK_NOFOLLOW) == 0 &&
            difftime(time(NULL), facts.st_mtime) > PART_KEPT_SECONDS)
            unlinkat(dirfd(folder), entry->d_name, 0);
    if (folder)
        closedir(folder);
}

const char *fc_long_output_keep_part(struct fc_long_output *output) {
    static atomic_flag has_removed_old = ATOMIC_FLAG_INIT;
    restore_if_removed(output);
    if (output->path || output->has_gap)
        return output->path;
    char *folder = farcall_state_folder("output", NULL);
    if (folder && !atomic_flag_test_and_set(&has_removed_old))
        remove_old_parts(folder);
    move_to_file(output, folder ? folder : output->directory);
    free(folder);
    return output->path;
}

farcall_value *fc_long_output_last_line(const struct fc_long_output *output) {
    char tail[LONGEST_LAST_LINE];
    size_t size = output->has_gap ? 0 : MIN(output->size, sizeof tail);
    uint64_t offset = output->size - size;
    if (!output->path)
        memcpy(tail, size ? output->text.data + offset : "", size);
    else if (!fc_read_at(output->file, tail, size, offset))
        size = 0;
    const char *end = tail + size, *line = fc_find_last_line(tail, &end);
    return fc_value_blob(FARCALL_STRING, line, (size_t)(end - line));
}
