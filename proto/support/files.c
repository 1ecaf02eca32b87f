#include "proto/support/files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum fc_lock fc_lock_file(int file) {
    if (fcntl(file, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET}) == 0)
        return FC_LOCK_TAKEN;
    return errno == EAGAIN || errno == EACCES ? FC_LOCK_BUSY : FC_LOCK_UNSUPPORTED;
}

/* Some file systems have nothing to sync with. */
bool fc_sync_file(int file) {
    return fdatasync(file) == 0 || errno == EINVAL;
}

void fc_sync_folder_of(const char *path) {
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    int folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
}

bool fc_is_file_at(int file, const char *path) {
    struct stat ours, named;
    return fstat(file, &ours) == 0 && stat(path, &named) == 0 && ours.st_dev == named.st_dev &&
           ours.st_ino == named.st_ino;
}

char *fc_absolute_path(const char *name) {
    char *folder = *name == '/' ? NULL : getcwd(NULL, 0), *path;
    if (asprintf(&path, "%s%s%s", folder ? folder : "", folder ? "/" : "", name) < 0)
        path = NULL;
    free(folder);
    return path;
}

int fc_read_rest(FILE *file, size_t limit, struct fc_buffer *bytes) {
    char piece[16384];
    for (size_t size; !bytes->failed && (size = fread(piece, 1, sizeof piece, file));) {
        if (bytes->size + size > limit)
            return EFBIG;
        fc_buffer_add(bytes, piece, size);
    }
    if (ferror(file))
        return errno;
    return bytes->failed ? ENOMEM : 0;
}
