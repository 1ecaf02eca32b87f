#include "worker/cache/trim.h"

#include "proto/support/buffer.h"
#include "worker/cache/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define NAME_LENGTH (2 * sizeof(struct fc_cache_key))
#define STALE_DRAFT_SECONDS 86400

struct entry {
    time_t used;
    uint64_t bytes;
    char name[NAME_LENGTH + 1];
};

static void look_at(int folder, const char *name, struct fc_buffer *entries) {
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

static int latest_first(const void *a, const void *b) {
    const struct entry *first = a, *second = b;
    return (first->used < second->used) - (first->used > second->used);
}

static void evict(int folder, struct entry *entries, size_t count, struct fc_cache_limits limits) {
    uint64_t bytes = 0;
    qsort(entries, count, sizeof *entries, latest_first);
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
        look_at(dirfd(listing), file->d_name, &entries);
    if (entries.size)
        evict(dirfd(listing), (void *)entries.data, entries.size / sizeof(struct entry), limits);
    closedir(listing);
    fc_buffer_release(&entries);
}
