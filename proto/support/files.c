#include "proto/support/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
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

bool fc_replace_file(const char *path, const char *line) {
    char draft[PATH_MAX + 8];
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int file = mkostemp(draft, O_CLOEXEC);
    if (file < 0)
        return false;
    bool is_whole = dprintf(file, "%s\n", line) >= 0;
    if (!close(file) && is_whole && !rename(draft, path))
        return true;
    int failure = errno;
    unlink(draft);
    errno = failure;
    return false;
}

bool fc_touch_file(const char *path) {
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    return file >= 0 && !close(file);
}

int fc_open_temporary(char path[PATH_MAX], const char *extension) {
    const char *folder = fc_variable("TMPDIR");
    char name[NAME_MAX];
    snprintf(name, sizeof name, "farcall-XXXXXX%s", extension);
    fc_path_in(path, folder ? folder : "/tmp", name);
    return mkostemps(path, (int)strlen(extension), O_CLOEXEC);
}

static int remove_entry(const char *path, const struct stat *facts, int type, struct FTW *place) {
    (void)facts, (void)type, (void)place;
    remove(path);
    return 0;
}

void fc_remove_tree(const char *path) {
    nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

char *fc_absolute_path(const char *name) {
    char *folder = *name == '/' ? NULL : getcwd(NULL, 0), *path;
    if (asprintf(&path, "%s%s%s", folder ? folder : "", folder ? "/" : "", name) < 0)
        path = NULL;
    free(folder);
    return path;
}

/* The XDG rules say to ignore a relative path. */
void fc_add_preset_folder(struct fc_buffer *path) {
    const char *config = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    if (config && *config == '/')
        fc_buffer_printf(path, "%s/farcall/", config);
    else
        fc_buffer_printf(path, "%s/.config/farcall/", home ? home : "");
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
