/* An entry is the payload and then a checksum of it under its key. It is renamed into place whole.
 * The checksum covers what a rename cannot: a host that dies before its writes reach the server. */
#include "worker/cache/cache.h"

#include "proto/support/system.h"
#include "worker/cache/trim.h"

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

static struct fc_cache_key checksum(const struct fc_cache_key *key, const void *bytes,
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

static bool entry_path(const struct fc_cache_key *key, const char *suffix, char path[PATH_MAX]) {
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

static void *read_entry(FILE *file, const struct fc_cache_key *key, size_t *size) {
    struct stat status;
    if (fstat(fileno(file), &status) != 0 || !is_own_entry(&status))
        return NULL;
    if (status.st_mtime < time(NULL) - NOTED_SECONDS)
        futimens(fileno(file), NULL);
    *size = (size_t)status.st_size - CHECKSUM_SIZE;
    unsigned char *bytes = malloc((size_t)status.st_size);
    if (bytes && fread(bytes, (size_t)status.st_size, 1, file) == 1) {
        struct fc_cache_key expected = checksum(key, bytes, *size);
        if (memcmp(bytes + *size, expected.hash, CHECKSUM_SIZE) == 0)
            return bytes;
    }
    free(bytes);
    return NULL;
}

void *fc_cache_read(const struct fc_cache_key *key, size_t *size) {
    char path[PATH_MAX];
    FILE *file = entry_path(key, "", path) ? fopen(path, "rbe") : NULL;
    if (!file)
        return NULL;
    void *bytes = read_entry(file, key, size);
    fclose(file);
    return bytes;
}

/* Closes the descriptor. NFS reports a full disk only then. */
static bool write_entry(int descriptor, const struct fc_cache_key *key, const void *bytes,
                        size_t size) {
    FILE *file = fdopen(descriptor, "wb");
    if (!file) {
        close(descriptor);
        return false;
    }
    struct fc_cache_key sum = checksum(key, bytes, size);
    bool written =
        fwrite(bytes, size, 1, file) == 1 && fwrite(sum.hash, CHECKSUM_SIZE, 1, file) == 1;
    return fclose(file) == 0 && written;
}

static bool store(const struct fc_cache_key *key, const void *bytes, size_t size, mode_t mode) {
    char path[PATH_MAX], draft[PATH_MAX];
    if (size > MAX_PAYLOAD || !entry_path(key, "", path) || !entry_path(key, ".XXXXXX", draft))
        return false;
    fc_make_parents(path);
    int descriptor = mkostemp(draft, O_CLOEXEC);
    if (descriptor < 0)
        return false;
    bool written = write_entry(descriptor, key, bytes, size);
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
    return store(key, bytes, size, S_IRUSR | S_IWUSR);
}

bool fc_cache_keep(const struct fc_cache_key *key, const void *bytes, size_t size) {
    return store(key, bytes, size, S_IRUSR);
}
