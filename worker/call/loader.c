#include "worker/call/loader.h"

#include "proto/asset.h"
#include "proto/support/system.h"
#include "worker/cuda/toolkit.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __aarch64__
#define OWN_MACHINE EM_AARCH64
#else
#define OWN_MACHINE EM_X86_64
#endif

/* Each library that is loaded holds a descriptor and its bytes. */
enum {
    MOST_LOADED = 256,
    MOST_OUTDATED_BYTES = 128 << 20
};

static struct fc_plugin *loaded;

void *fc_loader_receive(const farcall_value *asset) {
    const farcall_value *hash = farcall_value_at(asset, FC_ASSET_HASH);
    const farcall_value *path = farcall_value_at(asset, FC_ASSET_PATH);
    const farcall_value *contents = farcall_value_at(asset, FC_ASSET_CONTENTS);
    if (!farcall_value_as_string(path) || farcall_value_type(contents) != FARCALL_BYTES ||
        contents->size < sizeof(Elf64_Ehdr))
        return NULL;
    for (struct fc_plugin *at = loaded; at; at = at->next)
        if (farcall_value_equal(at->hash, hash))
            return at;
    struct fc_plugin *plugin = malloc(sizeof *plugin);
    if (plugin)
        *plugin = (struct fc_plugin){.hash = fc_value_share(hash),
                                     .path = fc_value_share(path),
                                     .contents = fc_value_share(contents),
                                     .size = contents->size};
    return plugin;
}

void fc_loader_forget(void *held) {
    struct fc_plugin *plugin = held;
    if (plugin->handle)
        return;
    farcall_value_free(plugin->hash);
    farcall_value_free(plugin->path);
    farcall_value_free(plugin->contents);
    free(plugin);
}

/* A file in memory needs no folder that is shared, writable or mounted with exec. */
static int make_file(const struct fc_plugin *plugin) {
    char name[200];
    snprintf(name, sizeof name, "%s", basename(plugin->path->data));
    int file = memfd_create(name, MFD_CLOEXEC);
    if (file < 0 || fc_write_at(file, plugin->contents->data, plugin->contents->size, 0))
        return file;
    close(file);
    return -1;
}

static bool open_dependency(void *context, const char *library) {
    (void)context;
    return dlopen(library, RTLD_NOW | RTLD_LOCAL) != NULL;
}

/* A dependency that the loader misses, such as cuBLAS, may be in this node's toolkit. Once it is
 * open, the loader knows it by its name. */
static bool load_dependency(const char *complaint, const char *cuda_home) {
    const char *end = strstr(complaint, ": cannot open shared object file");
    char name[256];
    if (!end)
        return false;
    snprintf(name, sizeof name, "%.*s", (int)(end - complaint), complaint);
    return !strchr(name, '/') &&
           fc_toolkit_search(cuda_home, (const char *[]){name, NULL}, open_dependency, NULL);
}

static void *open_file(int file, const char *path, const char *cuda_home, farcall_error **error) {
    enum {
        MOST_DEPENDENCIES = 32
    };
    char name[32], complaint[1024];
    size_t length = (size_t)snprintf(name, sizeof name, "/proc/self/fd/%d", file);
    for (int tries = 0; tries < MOST_DEPENDENCIES; tries++) {
        void *handle = dlopen(name, RTLD_NOW | RTLD_LOCAL);
        if (handle)
            return handle;
        snprintf(complaint, sizeof complaint, "%s", dlerror());
        if (!load_dependency(complaint, cuda_home))
            break;
    }
    bool names_file = strncmp(complaint, name, length) == 0 && complaint[length] == ':';
    fc_error_set(error, FARCALL_TASK_FAILED,
                 "cannot load %s: %s. Only that file travels: link what it needs into it, or have "
                 "--setup put that on this node's LD_LIBRARY_PATH",
                 path, names_file ? complaint + length + 2 : complaint);
    return NULL;
}

/* Without this, each rebuild of a library would leave another copy of its tables on the GPU. */
static void clear_earlier_builds(const struct fc_plugin *newest) {
    for (struct fc_plugin *at = loaded; at; at = at->next)
        if (farcall_value_equal(at->path, newest->path))
            fc_state_clear(&at->states);
}

static bool is_outdated(const struct fc_plugin *plugin) {
    const struct fc_plugin *newest = loaded;
    while (!farcall_value_equal(newest->path, plugin->path))
        newest = newest->next;
    return newest != plugin;
}

/* Only a new executor is rid of libraries. FARCALL_CANCELLED asks for one, and blames no task. */
static bool has_room_for_library(farcall_error **error) {
    size_t count = 0, outdated_bytes = 0;
    for (const struct fc_plugin *at = loaded; at; at = at->next, count++)
        outdated_bytes += is_outdated(at) ? at->size : 0;
    if (count < MOST_LOADED && outdated_bytes < MOST_OUTDATED_BYTES)
        return true;
    fc_loader_finish();
    fprintf(stderr, "farcall: this executor has loaded %zu libraries, so a new one takes over\n",
            count);
    return fc_fail(error, FARCALL_CANCELLED, "it had loaded too many libraries");
}

static bool load_library(struct fc_plugin *plugin, const char *cuda_home, farcall_error **error) {
    const char *path = plugin->path->data;
    if (((const Elf64_Ehdr *)plugin->contents->data)->e_machine != OWN_MACHINE)
        return fc_fail(error, FARCALL_TASK_FAILED,
                       "%s was built for another kind of processor. Build it on a node like this",
                       path);
    if (!has_room_for_library(error))
        return false;
    int file = make_file(plugin);
    if (file < 0)
        return fc_fail(error, FARCALL_TASK_FAILED, "cannot hold %s in memory: %s", path,
                       strerror(errno));
    /* The file stays open: the loader would take its number's next user for this library. */
    plugin->handle = open_file(file, path, cuda_home, error);
    if (!plugin->handle) {
        close(file);
        return false;
    }
    farcall_value_free(plugin->contents);
    plugin->contents = NULL;
    clear_earlier_builds(plugin);
    plugin->next = loaded;
    loaded = plugin;
    return true;
}

const struct fc_callee *fc_loader_recall(const struct fc_plugin *plugin, const char *symbol) {
    struct fc_callee *callee = plugin->callees;
    while (callee && strcmp(callee->symbol, symbol) != 0)
        callee = callee->next;
    return callee;
}

const struct fc_callee *fc_loader_find(struct fc_plugin *plugin, const char *symbol,
                                       const char *cuda_home, farcall_error **error) {
    if (!plugin->handle && !load_library(plugin, cuda_home, error))
        return NULL;
    farcall_function *function = (farcall_function *)dlsym(plugin->handle, symbol);
    if (!function || !strchr(symbol, '_')) {
        fc_error_set(error, FARCALL_TASK_FAILED, "%s does not export %s", plugin->path->data,
                     symbol);
        return NULL;
    }
    struct fc_callee *callee = malloc(sizeof *callee + strlen(symbol) + 1);
    if (!callee)
        return NULL;
    *callee = (struct fc_callee){.next = plugin->callees, .plugin = plugin, .function = function};
    stpcpy(callee->symbol, symbol);
    callee->name = strchr(callee->symbol, '_') + 1;
    plugin->callees = callee;
    return callee;
}

void fc_loader_finish(void) {
    for (struct fc_plugin *at = loaded; at; at = at->next)
        fc_state_clear(&at->states);
    fflush(NULL);
}
