/* An entry is the payload and then a checksum of it under its key. It is renamed into place whole.
 * The checksum covers what a rename cannot: a host that dies before its writes reach the server. */
#include "worker/cache/cache.h"

#include "proto/support/buffer.h"
#include "proto/support/system.h"

#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define MAX_PAYLOAD (1 << 28)
#define CHECKSUM_SIZE sizeof(struct fc_cache_key)
#define NAME_LENGTH (2 * sizeof(struct fc_cache_key))
#define STALE_DRAFT_SECONDS 86400

/* Both spare a shared file system: a use is noted once in this time, and the folder is listed
 * after one write in this many, which the key picks. */
#define NOTED_SECONDS 3600
#define WRITES_A_TRIM 32

static const struct fc_cache_limits limits = {.bytes = 256 << 20, .entries = 2000};

void fc_cache_key_add(struct fc_cache_key *key, const void *part, size_t size) {
    struct fc_cache_key before = *key;
    crypto_generichash(key->hash, sizeof key->hash, part, size, before.hash, sizeof before.hash);
}

void fc_cache_key_add_text(struct fc_cache_key *key, const char *text) {
    fc_cache_key_add(key, text, strlen(text));
}

void fc_cache_key_add_source(struct fc_cache_key *key, const char *text) {
    for (const char *mark; (mark = strstr(text, "\n#line "));) {
        const char *name = mark + 1 + strcspn(mark + 1, "\"\n");
        fc_cache_key_add(key, text, (size_t)(name - text));
        text = name + strcspn(name, "\n");
    }
    fc_cache_key_add_text(key, text);
}

static struct fc_cache_key make_checksum(const struct fc_cache_key *key, const void *bytes,
                                         size_t size) {
    struct fc_cache_key sum = *key;
    fc_cache_key_add(&sum, bytes, size);
    return sum;
}

/* The XDG rules say to ignore a relative path. */
static const char *absolute_folder(const char *variable) {
    const char *value = getenv(variable);
    return value && *value == '/' ? value : NULL;
}

static bool make_entry_path(const struct fc_cache_key *key, const char *suffix,
                            char path[PATH_MAX]) {
    const char *cache = absolute_folder("XDG_CACHE_HOME"), *home = absolute_folder("HOME");
    if (!cache && !home)
        return false;
    char name[2 * sizeof key->hash + 1];
    sodium_bin2hex(name, sizeof name, key->hash, sizeof key->hash);
    return snprintf(path, PATH_MAX, "%s%s/farcall/%s%s", cache ? cache : home,
                    cache ? "" : "/.cache", name, suffix) < PATH_MAX;
}

/* An entry is code that will run as this user, so another user's file is no entry. */
static bool is_own_entry(const struct stat *status) {
    return S_ISREG(status->st_mode) && status->st_uid == geteuid() &&
           status->st_size > (off_t)CHECKSUM_SIZE &&
           status->st_size <= (off_t)(MAX_PAYLOAD + CHECKSUM_SIZE);
}

static void *read_entry(int file, const struct fc_cache_key *key, size_t *size) {
    struct stat status;
    if (fstat(file, &status) != 0 || !is_own_entry(&status))
        return NULL;
    if (status.st_mtime < time(NULL) - NOTED_SECONDS)
        futimens(file, NULL);
    *size = (size_t)status.st_size - CHECKSUM_SIZE;
    unsigned char *bytes = malloc((size_t)status.st_size);
    if (bytes && fc_read_at(file, bytes, (size_t)status.st_size, 0)) {
        struct fc_cache_key expected = make_checksum(key, bytes, *size);
        if (memcmp(bytes + *size, expected.hash, CHECKSUM_SIZE) == 0)
            return bytes;
    }
    free(bytes);
    return NULL;
}

void *fc_cache_read(const struct fc_cache_key *key, size_t *size) {
    char path[PATH_MAX];
    int file = make_entry_path(key, "", path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return NULL;
    void *bytes = read_entry(file, key, size);
    close(file);
    return bytes;
}

struct entry {
    time_t used;
    uint64_t bytes;
    char name[NAME_LENGTH + 1];
};

static void list_entry(int folder, const char *name, struct fc_buffer *entries) {
    struct stat status;
    if (strspn(name, "0123456789abcdef") != NAME_LENGTH ||
        fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode) ||
        status.st_uid != geteuid())
        return;
    const char *suffix = name + NAME_LENGTH;
    if (*suffix == '.' && strlen(suffix) == strlen(".XXXXXX") &&
        status.st_mtime < time(NULL) - STALE_DRAFT_SECONDS)
        unlinkat(folder, name, 0);
    if (*suffix || !(status.st_mode & S_IWUSR))
        return;
    struct entry entry = {.used = status.st_mtime, .bytes = (uint64_t)status.st_size};
    memcpy(entry.name, name, NAME_LENGTH);
    fc_buffer_add(entries, &entry, sizeof entry);
}

static int compare_last_use(const void *a, const void *b) {
    const struct entry *first = a, *second = b;
    return (first->used < second->used) - (first->used > second->used);
}

static void evict_entries(int folder, struct entry *entries, size_t count,
                          struct fc_cache_limits limits) {
    uint64_t bytes = 0;
    qsort(entries, count, sizeof *entries, compare_last_use);
    for (size_t k = 0; k < count; k++) {
        bytes += entries[k].bytes;
        if (bytes > limits.bytes || k >= limits.entries)
            unlinkat(folder, entries[k].name, 0);
    }
}

void fc_cache_trim(const char *folder, struct fc_cache_limits limits) {
    struct fc_buffer entries = {0};
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *file; (file = readdir(listing));)
        list_entry(dirfd(listing), file->d_name, &entries);
    if (entries.size)
        evict_entries(dirfd(listing), (void *)entries.data, entries.size / sizeof(struct entry),
                      limits);
    closedir(listing);
    fc_buffer_release(&entries);
}

static bool store_entry(const struct fc_cache_key *key, const void *bytes, size_t size,
                        mode_t mode) {
    char path[PATH_MAX], draft[PATH_MAX];
    if (size > MAX_PAYLOAD || !make_entry_path(key, "", path) ||
        !make_entry_path(key, ".XXXXXX", draft))
        return false;
    fc_make_parents(path);
    int descriptor = mkostemp(draft, O_CLOEXEC);
    if (descriptor < 0)
        return false;
    struct fc_cache_key sum = make_checksum(key, bytes, size);
    bool written = fc_write_at(descriptor, bytes, size, 0) &&
                   fc_write_at(descriptor, sum.hash, CHECKSUM_SIZE, size);
    written &= close(descriptor) == 0; /* NFS reports a full disk only now */
    chmod(draft, mode);
    if (!written || rename(draft, path) != 0) {
        unlink(draft);
        return false;
    }
    if (key->hash[0] % WRITES_A_TRIM == 0)
        fc_cache_trim(dirname(path), limits);
    return true;
}

bool fc_cache_write(const struct fc_cache_key *key, const void *bytes, size_t size) {
    return store_entry(key, bytes, size, S_IRUSR | S_IWUSR);
}

bool fc_cache_keep(const struct fc_cache_key *key, const void *bytes, size_t size) {
    return store_entry(key, bytes, size, S_IRUSR);
}
