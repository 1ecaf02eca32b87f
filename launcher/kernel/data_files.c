#include "launcher/kernel/data_files.h"

#include "launcher/arrays/read.h"
#include "proto/asset.h"

#include <pthread.h>
#include <sys/stat.h>
#include <time.h>

#define REMEMBERED 32

/* Of the arrays that no job uses. */
#define MOST_IDLE_BYTES ((size_t)256 << 20)

/* Some file systems' clocks are so coarse that a change sooner than this may leave no trace. */
#define SETTLING_SECONDS 2

struct version {
    uint64_t device, inode, size, dtype;
    struct timespec modified, changed;
};

static struct {
    pthread_mutex_t lock;
    struct version versions[REMEMBERED];
    farcall_value *assets[REMEMBERED]; /* any may be NULL */
    size_t oldest;
} memory = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* False for a file whose version does not tell what it holds. */
static bool read_version(const char *path, farcall_dtype dtype, struct version *version) {
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return false;
    *version = (struct version){file.st_dev, file.st_ino,  (uint64_t)file.st_size,
                                dtype,       file.st_mtim, file.st_ctim};
    return time(NULL) > file.st_ctim.tv_sec + SETTLING_SECONDS;
}

static farcall_value *recall_asset(const struct version *version) {
    for (size_t i = 0; i < REMEMBERED; i++)
        if (memory.assets[i] && memcmp(&memory.versions[i], version, sizeof *version) == 0)
            return fc_value_share(memory.assets[i]);
    return NULL;
}

static void forget_idle(size_t most_bytes) {
    size_t kept = 0;
    for (size_t age = 1; age <= REMEMBERED; age++) {
        farcall_value **asset = &memory.assets[(memory.oldest + REMEMBERED - age) % REMEMBERED];
        if (!*asset || atomic_load(&(*asset)->references) > 1)
            continue;
        kept += fc_value_weight(*asset);
        if (kept > most_bytes) {
            farcall_value_free(*asset);
            *asset = NULL;
        }
    }
}

static void remember_asset(const struct version *version, const farcall_value *asset) {
    size_t slot = memory.oldest;
    memory.oldest = (slot + 1) % REMEMBERED;
    farcall_value_free(memory.assets[slot]);
    memory.assets[slot] = fc_value_share(asset);
    memory.versions[slot] = *version;
}

/* For leak checkers, and for a library that is unloaded. */
__attribute__((destructor)) static void forget_all(void) {
    if (pthread_mutex_trylock(&memory.lock))
        return;
    forget_idle(0);
    pthread_mutex_unlock(&memory.lock);
}

farcall_value *fc_data_file_load(const char *path, farcall_dtype dtype, farcall_error **error) {
    struct version version;
    bool is_settled = read_version(path, dtype, &version);
    pthread_mutex_lock(&memory.lock);
    farcall_value *asset = is_settled ? recall_asset(&version) : NULL;
    forget_idle(MOST_IDLE_BYTES);
    pthread_mutex_unlock(&memory.lock);
    if (asset)
        return asset;

    farcall_value *array = fc_array_read(path, dtype, error);
    asset = array ? fc_asset_new(FC_ASSET_DATA, array, "") : NULL;
    farcall_value_free(array);
    if (asset && is_settled) {
        pthread_mutex_lock(&memory.lock);
        remember_asset(&version, asset);
        pthread_mutex_unlock(&memory.lock);
    }
    return asset;
}
