#include "launcher/call/library.h"

#include "launcher/call/elf.h"
#include "launcher/call/targets.h"
#include "proto/asset.h"
#include "proto/support/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    REMEMBERED = 16,
    LARGEST_GIB = 2,
    BURST_JOBS = 16
};
#define BURST_SECONDS 0.001

struct library {
    struct stat version;
    bool is_settled; /* a change to the file would show in its version */
    farcall_value *assets, *targets;
};

static struct {
    pthread_mutex_t lock;
    struct library libraries[REMEMBERED];
    size_t oldest;
    struct {
        char path[PATH_MAX];
        struct stat version;
        double began;
        unsigned jobs;
    } burst;
} memory = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void release_library(struct library *library) {
    farcall_value_free(library->assets);
    farcall_value_free(library->targets);
    *library = (struct library){0};
}

__attribute__((destructor)) static void forget_all(void) {
    if (pthread_mutex_trylock(&memory.lock))
        return;
    for (size_t i = 0; i < REMEMBERED; i++)
        release_library(&memory.libraries[i]);
    pthread_mutex_unlock(&memory.lock);
}

static bool is_same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_same_version(const struct stat *a, const struct stat *b) {
    return is_same_file(a, b) && a->st_size == b->st_size &&
           a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

/* File times move in ticks, of whole seconds on Lustre, and a write within one leaves no trace. */
static bool has_settled(const struct stat *file) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    double age = (double)(now.tv_sec - file->st_ctim.tv_sec) +
                 1e-9 * (double)(now.tv_nsec - file->st_ctim.tv_nsec);
    return fabs(age) > (file->st_ctim.tv_nsec ? 0.02 : 2);
}

static bool cannot_read(const char *path, const char *why, farcall_error **error) {
    return fc_fail(error, FARCALL_BAD_INPUT,
                   "cannot read the library %s: %s. Give the path of a .so file on this machine",
                   path, why);
}

static bool read_all(int file, farcall_value *image, const char *path, farcall_error **error) {
    for (size_t done = 0; done < image->size;) {
        ssize_t size = read(file, image->data + done, image->size - done);
        if (size > 0)
            done += (size_t)size;
        else if (!size || errno != EINTR)
            return cannot_read(path, size ? strerror(errno) : "it shrank meanwhile", error);
    }
    return true;
}

static bool is_acceptable(int file, const char *path, struct stat *version, farcall_error **error) {
    if (file < 0 || fstat(file, version))
        return cannot_read(path, strerror(errno), error);
    if (!S_ISREG(version->st_mode))
        return cannot_read(path, "it is not a regular file", error);
    return version->st_size <= (off_t)LARGEST_GIB << 30 ||
           fc_fail(error, FARCALL_BAD_INPUT,
                   "the library %s is larger than %d GiB. Strip it, or link CUDA's libraries "
                   "dynamically",
                   path, LARGEST_GIB);
}

static farcall_value *read_image(const char *path, struct library *library, farcall_error **error) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    farcall_value *image = NULL;
    if (is_acceptable(file, path, &library->version, error)) {
        library->is_settled = has_settled(&library->version);
        image = fc_value_blob(FARCALL_BYTES, NULL, (size_t)library->version.st_size);
    }
    if (image && !read_all(file, image, path, error)) {
        farcall_value_free(image);
        image = NULL;
    }
    if (file >= 0)
        close(file);
    return image;
}

static void describe_library(struct library *library, const char *path, const farcall_value *image,
                             const farcall_value *symbols) {
    char *full_path = realpath(path, NULL);
    library->assets =
        fc_list_of_one(fc_asset_new(FC_ASSET_LIBRARY, image, full_path ? full_path : path));
    if (library->assets)
        library->targets = fc_targets_new(
            farcall_value_data(fc_first_asset_field(library->assets, FC_ASSET_HASH)), symbols);
    free(full_path);
}

static bool is_whole(const farcall_value *container) {
    return container && !container->incomplete;
}

static bool read_library(const char *path, struct library *library, farcall_error **error) {
    farcall_value *image = read_image(path, library, error);
    farcall_value *symbols = image ? fc_elf_prepare(image, path, error) : NULL;
    if (is_whole(symbols))
        describe_library(library, path, image, symbols);
    farcall_value_free(symbols);
    farcall_value_free(image);
    if (is_whole(library->assets) && is_whole(library->targets))
        return true;
    release_library(library);
    return fc_fail(error, FARCALL_NO_MEMORY, "out of memory while reading %s", path);
}

static const char *path_of(const struct library *library) {
    return fc_text_of(fc_first_asset_field(library->assets, FC_ASSET_PATH));
}

/* A new build takes the place of the one before it. */
static struct library *read_and_remember(const char *path, farcall_error **error) {
    struct library library = {0};
    size_t slot = 0;
    if (!read_library(path, &library, error))
        return NULL;
    while (slot < REMEMBERED && strcmp(path_of(&memory.libraries[slot]), path_of(&library)) != 0)
        slot++;
    if (slot == REMEMBERED)
        slot = memory.oldest++ % REMEMBERED;
    release_library(&memory.libraries[slot]);
    memory.libraries[slot] = library;
    return &memory.libraries[slot];
}

static struct library *recall_library(const struct stat *version) {
    for (struct library *at = memory.libraries; at < memory.libraries + REMEMBERED; at++)
        if (at->is_settled && is_same_version(&at->version, version))
            return at;
    return NULL;
}

/* A stat costs more than all the rest of a short call. So when jobs for one path come faster than
 * any build could, the last answer serves for what is left of their millisecond. */
static const struct stat *look_at_file(const char *path) {
    double now = fc_now();
    if (now - memory.burst.began > BURST_SECONDS || strcmp(path, memory.burst.path) != 0) {
        snprintf(memory.burst.path, sizeof memory.burst.path, "%s", path);
        memory.burst.began = now;
        memory.burst.jobs = 0;
    }
    if (memory.burst.jobs++ >= BURST_JOBS || stat(path, &memory.burst.version) == 0)
        return &memory.burst.version;
    memory.burst.jobs = 0;
    return NULL;
}

bool fc_library_resolve(const char *path, const char *function, farcall_value **assets,
                        farcall_value **target, farcall_error **error) {
    pthread_mutex_lock(&memory.lock);
    const struct stat *version = look_at_file(path);
    struct library *library = version ? recall_library(version) : NULL;
    if (!library)
        library = read_and_remember(path, error);
    *target =
        library ? fc_value_share(fc_targets_find(library->targets, path, function, error)) : NULL;
    *assets = *target ? fc_value_share(library->assets) : NULL;
    pthread_mutex_unlock(&memory.lock);
    return *target != NULL;
}
