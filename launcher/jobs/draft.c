#include "launcher/jobs/draft.h"

#include "proto/support/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define BYTES_BETWEEN_SYNCS (32 << 20)

static const char *folder_of(const char *path, char folder[PATH_MAX]) {
    const char *slash = strrchr(path, '/');
    if (!slash)
        return ".";
    snprintf(folder, PATH_MAX, "%.*s", (int)(slash - path) + (slash == path), path);
    return folder;
}

static bool join_path(char path[PATH_MAX], const char *folder, const char *name) {
    errno = ENAMETOOLONG;
    return snprintf(path, PATH_MAX, "%s/%s", strcmp(folder, "/") ? folder : "", name) < PATH_MAX;
}

static bool choose_temporary(const struct fc_draft *draft, char temporary[PATH_MAX]) {
    char folder[PATH_MAX], name[64];
    uint64_t tag;
    randombytes_buf(&tag, sizeof tag);
    snprintf(name, sizeof name, "farcall-%016" PRIx64 ".part", tag);
    return join_path(temporary, folder_of(draft->path, folder), name);
}

/* A file with no name vanishes even after a kill -9, but not every file system has them. */
static bool create_file(struct fc_draft *draft, const char *path) {
    char text[PATH_MAX];
    *draft = (struct fc_draft){.path = path, .file = -1};
    if (access("/proc/self/fd", X_OK) == 0)
        draft->file = open(folder_of(path, text), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (draft->file < 0 && choose_temporary(draft, text) &&
        (draft->file = open(text, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666)) >= 0)
        memcpy(draft->temporary, text, sizeof text);
    return draft->file >= 0;
}

static bool refuse_name(const char *name, const char *why, farcall_error **error) {
    return fc_fail(error, FARCALL_BAD_INPUT, "cannot write '%s': %s; choose another path with -o",
                   name, why);
}

/* A link is followed, as writing in place would follow it. */
static bool resolve_name(const char *name, char path[PATH_MAX]) {
    char given[PATH_MAX], folder[PATH_MAX];
    const char *slash = strrchr(name, '/');
    if (realpath(name, path))
        return true;
    return errno == ENOENT && realpath(folder_of(name, given), folder) &&
           join_path(path, folder, slash ? slash + 1 : name);
}

static bool is_apart_from_journal(const char *name, const char *path, const char *journal,
                                  farcall_error **error) {
    char journal_path[PATH_MAX];
    return !journal || !resolve_name(journal, journal_path) || strcmp(journal_path, path) != 0 ||
           fc_fail(error, FARCALL_BAD_INPUT,
                   "-o and --journal both name '%s'; give each a file of its own", name);
}

static bool may_replace(const char *name, const char *path, farcall_error **error) {
    char text[PATH_MAX];
    struct stat file, folder;
    if (lstat(path, &file))
        return errno == ENOENT || refuse_name(name, strerror(errno), error);
    if (S_ISDIR(file.st_mode))
        return refuse_name(name, "it is a folder", error);
    if (S_ISLNK(file.st_mode))
        return refuse_name(name, "it is a link to no file", error);
    if (!S_ISREG(file.st_mode))
        return refuse_name(name, "it is not a regular file", error);
    if (access(path, W_OK) || stat(folder_of(path, text), &folder))
        return refuse_name(name, strerror(errno), error);
    uid_t user = geteuid();
    return !(folder.st_mode & S_ISVTX) || !user || user == file.st_uid || user == folder.st_uid ||
           refuse_name(name, "it is another user's, and only they may replace it", error);
}

static const char *as_size(char text[32], double bytes) {
    const char *prefix = "kMGTPEZ";
    for (bytes /= 1000; bytes >= 999.5 && prefix[1]; prefix++)
        bytes /= 1000;
    snprintf(text, 32, "%.3g %cB", bytes, *prefix);
    return text;
}

static bool check_fit(const char *name, double bytes, double room, const char *limit,
                      farcall_error **error) {
    char needed[32], there[32];
    return bytes <= room ||
           fc_fail(error, FARCALL_BAD_INPUT,
                   "'%s' would take %s, but %s %s; lower --count or write it elsewhere", name,
                   as_size(needed, bytes), limit, as_size(there, room));
}

/* Some file systems give no size at all. */
static bool has_room(int file, const char *name, double bytes, farcall_error **error) {
    struct statvfs disk;
    struct rlimit limit;
    if (fstatvfs(file, &disk) == 0 && disk.f_blocks &&
        !check_fit(name, bytes, (double)disk.f_bavail * (double)disk.f_frsize,
                   "the free space there is", error))
        return false;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY &&
        !check_fit(name, bytes, (double)limit.rlim_cur, "`ulimit -f` allows", error))
        return false;
    return check_fit(name, bytes, 0x1p62, "no file may be over", error);
}

bool fc_draft_check(const char *name, double bytes, const char *journal, char path[PATH_MAX],
                    farcall_error **error) {
    struct fc_draft draft;
    if (!resolve_name(name, path))
        return refuse_name(name, errno == ENOENT ? "its folder does not exist" : strerror(errno),
                           error);
    if (!may_replace(name, path, error))
        return false;
    if (sodium_init() < 0 || !create_file(&draft, path))
        return refuse_name(name, strerror(errno), error);
    bool good = has_room(draft.file, name, bytes, error);
    fc_draft_close(&draft);
    return good && is_apart_from_journal(name, path, journal, error);
}

static bool fail_to_write(const struct fc_draft *draft, farcall_error **error) {
    return fc_fail(error, FARCALL_TASK_FAILED,
                   "cannot write '%s': %s. Any earlier file of that name is unchanged", draft->path,
                   strerror(errno));
}

static void inherit_mode(const struct fc_draft *draft) {
    struct stat earlier;
    if (stat(draft->path, &earlier) == 0)
        fchmod(draft->file, earlier.st_mode & 0777);
}

bool fc_draft_open(struct fc_draft *draft, const char *path, farcall_error **error) {
    if (!create_file(draft, path))
        return fail_to_write(draft, error);
    inherit_mode(draft);
    return true;
}

static bool name_lasting(char name[PATH_MAX], const char *path) {
    errno = ENAMETOOLONG;
    return snprintf(name, PATH_MAX, "%s.farcall-part", path) < PATH_MAX;
}

static bool take_up(struct fc_draft *draft, const char *name, uint64_t tag, uint64_t bytes) {
    struct stat file;
    draft->file = open(name, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (draft->file < 0)
        return false;
    if (fc_read_at(draft->file, &draft->tag, sizeof tag, 0) && draft->tag == tag &&
        fstat(draft->file, &file) == 0 && (uint64_t)file.st_size >= bytes)
        return true;
    close(draft->file);
    return false;
}

static bool start_lasting(struct fc_draft *draft, const char *name) {
    unlink(name);
    randombytes_buf(&draft->tag, sizeof draft->tag);
    draft->tag |= 1;
    draft->file = open(name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    if (draft->file >= 0)
        inherit_mode(draft);
    return draft->file >= 0;
}

bool fc_draft_open_lasting(struct fc_draft *draft, const char *path, uint64_t tag, uint64_t bytes,
                           farcall_error **error) {
    char name[PATH_MAX];
    *draft = (struct fc_draft){.path = path, .file = -1};
    if (!name_lasting(name, path))
        return fail_to_write(draft, error);
    draft->is_kept = tag && take_up(draft, name, tag, bytes);
    if (!draft->is_kept && !start_lasting(draft, name))
        return fail_to_write(draft, error);
    memcpy(draft->temporary, name, sizeof name);
    return fc_draft_write(draft, 0, &draft->tag, sizeof draft->tag, error);
}

bool fc_draft_has_lasted(const char *name) {
    char path[PATH_MAX], lasting[PATH_MAX];
    return resolve_name(name, path) && name_lasting(lasting, path) && access(lasting, F_OK) == 0;
}

static void *sync_meanwhile(void *context) {
    struct fc_draft *draft = context;
    draft->sync_failure = fc_sync_file(draft->file) ? 0 : errno;
    if (draft->drops_synced)
        posix_fadvise(draft->file, 0, 0, POSIX_FADV_DONTNEED);
    return NULL;
}

/* The system tells of a failed write only once, so a sync's answer must not be dropped. */
static bool await_sync(struct fc_draft *draft) {
    if (draft->is_syncing)
        pthread_join(draft->syncer, NULL);
    draft->is_syncing = false;
    errno = draft->sync_failure;
    return !draft->sync_failure;
}

/* The disk works all along, so that publishing has little left to wait for. */
static bool keep_disk_busy(struct fc_draft *draft) {
    if (draft->unsynced_bytes < BYTES_BETWEEN_SYNCS ||
        (draft->is_syncing && pthread_tryjoin_np(draft->syncer, NULL) == EBUSY))
        return true;
    draft->is_syncing = false;
    if (!await_sync(draft))
        return false;
    draft->unsynced_bytes = 0;
    draft->is_syncing = pthread_create(&draft->syncer, NULL, sync_meanwhile, draft) == 0;
    return true;
}

int fc_draft_share(struct fc_draft *draft) {
    return await_sync(draft) ? fcntl(draft->file, F_DUPFD_CLOEXEC, 0) : -1;
}

bool fc_draft_write(struct fc_draft *draft, uint64_t offset, const void *data, size_t size,
                    farcall_error **error) {
    draft->unsynced_bytes += size;
    return (fc_write_at(draft->file, data, size, offset) && keep_disk_busy(draft)) ||
           fail_to_write(draft, error);
}

/* A link cannot replace a file, so the name that it gives is a temporary one too. */
static bool give_name(struct fc_draft *draft) {
    char handle[64], temporary[PATH_MAX];
    snprintf(handle, sizeof handle, "/proc/self/fd/%d", draft->file);
    if (!choose_temporary(draft, temporary) ||
        linkat(AT_FDCWD, handle, AT_FDCWD, temporary, AT_SYMLINK_FOLLOW))
        return false;
    memcpy(draft->temporary, temporary, sizeof temporary);
    return true;
}

bool fc_draft_publish(struct fc_draft *draft, farcall_error **error) {
    if (draft->tag && !fc_is_file_at(draft->file, draft->temporary)) {
        draft->is_kept = true; /* it is another's */
        return fc_fail(error, FARCALL_TASK_FAILED,
                       "cannot write '%s': its draft '%s' was deleted, or replaced by another run",
                       draft->path, draft->temporary);
    }
    if (!await_sync(draft) || !fc_sync_file(draft->file) ||
        (!*draft->temporary && !give_name(draft)) || rename(draft->temporary, draft->path))
        return fail_to_write(draft, error);
    *draft->temporary = '\0';
    return true;
}

void fc_draft_close(struct fc_draft *draft) {
    await_sync(draft);
    if (draft->file >= 0)
        close(draft->file);
    if (*draft->temporary && !draft->is_kept)
        unlink(draft->temporary);
}
