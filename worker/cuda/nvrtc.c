#include "worker/cuda/nvrtc.h"

#include "worker/cuda/toolkit.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SYMBOL(field, name, ...) {#name, offsetof(struct fc_nvrtc, field)},
static const struct fc_symbol symbols[] = {FC_NVRTC_CALLS(SYMBOL){0}};

/* Every NVRTC from 11.2 to 11.8 is called 11.2. */
static const char *const names[] = {"libnvrtc.so.14", "libnvrtc.so.13", "libnvrtc.so.12",
                                    "libnvrtc.so.11.2", NULL};

struct choice {
    struct fc_cuda_platform platform;
    struct fc_nvrtc *best;
    farcall_error *objection; /* to the first copy that did not suit */
};

/* A cubin loads on any driver of its major version or a later one, PTX on no older driver. */
static bool driver_loads(const struct fc_nvrtc *nvrtc, int driver_version, bool ptx) {
    if (driver_version == 0)
        return true;
    return ptx ? nvrtc->version <= driver_version : nvrtc->version / 1000 <= driver_version / 1000;
}

struct fc_cuda_target fc_nvrtc_target(const struct fc_nvrtc *nvrtc,
                                      struct fc_cuda_platform platform) {
    struct fc_cuda_target target = {0};
    int wanted = platform.arch ? platform.arch : nvrtc->archs[0];
    for (int i = 0; i < nvrtc->arch_count && nvrtc->archs[i] <= wanted; i++)
        target = (struct fc_cuda_target){nvrtc->archs[i], nvrtc->archs[i] != wanted};
    if (!driver_loads(nvrtc, platform.driver_version, target.ptx))
        target.arch = 0;
    return target;
}

static void explain_mismatch(const struct fc_nvrtc *nvrtc, struct choice *choice) {
    const struct fc_cuda_platform *platform = &choice->platform;
    if (platform->arch && platform->arch < nvrtc->archs[0])
        fc_error_set(&choice->objection, FARCALL_NO_GPU,
                     "NVRTC %d.%d (%s) compiles for sm_%d and newer, and the GPU is sm_%d, which "
                     "needs an older toolkit (CUDA %s)",
                     FC_VERSION_PARTS(nvrtc->version), nvrtc->path, nvrtc->archs[0], platform->arch,
                     platform->arch < 50 ? "11" : "12 or 11");
    else if (!driver_loads(nvrtc, platform->driver_version, false))
        fc_error_set(&choice->objection, FARCALL_NO_GPU,
                     "NVRTC %d.%d (%s) is newer than the driver, which is for CUDA %d.%d and needs "
                     "a toolkit of version %d or older",
                     FC_VERSION_PARTS(nvrtc->version), nvrtc->path,
                     FC_VERSION_PARTS(platform->driver_version), platform->driver_version / 1000);
    else
        fc_error_set(&choice->objection, FARCALL_NO_GPU,
                     "NVRTC %d.%d (%s) does not know sm_%d, and the driver, which is for CUDA "
                     "%d.%d, is too old for its PTX",
                     FC_VERSION_PARTS(nvrtc->version), nvrtc->path, platform->arch,
                     FC_VERSION_PARTS(platform->driver_version));
}

static bool read_abilities(struct fc_nvrtc *nvrtc) {
    int major = 0, minor = 0;
    if (fc_library_bind(nvrtc->library, symbols, nvrtc) || nvrtc->get_version(&major, &minor) ||
        nvrtc->get_arch_count(&nvrtc->arch_count))
        return false;
    nvrtc->version = major * 1000 + minor * 10;
    return nvrtc->arch_count > 0 && nvrtc->arch_count <= FC_NVRTC_MAX_ARCHS &&
           nvrtc->get_archs(nvrtc->archs) == FC_NVRTC_SUCCESS;
}

static void *open_beside(const char *neighbour, const char *name) {
    const char *slash = strrchr(neighbour, '/');
    char path[PATH_MAX];
    if (!slash || snprintf(path, sizeof path, "%.*s/%s", (int)(slash - neighbour), neighbour,
                           name) >= (int)sizeof path)
        return NULL;
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

/* NVRTC asks the loader for its builtins by bare name, which a loaded copy answers to. */
static bool load_builtins(struct fc_nvrtc *nvrtc, farcall_error **error) {
    char name[64], real[PATH_MAX];
    snprintf(name, sizeof name, "libnvrtc-builtins.so.%d.%d", FC_VERSION_PARTS(nvrtc->version));
    nvrtc->builtins = open_beside(nvrtc->path, name);
    if (!nvrtc->builtins && realpath(nvrtc->path, real))
        nvrtc->builtins = open_beside(real, name);
    if (!nvrtc->builtins)
        nvrtc->builtins = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    return nvrtc->builtins ||
           fc_fail(error, FARCALL_NO_GPU,
                   "NVRTC %d.%d (%s) cannot work without %s, which is neither beside it nor on the "
                   "loader's path",
                   FC_VERSION_PARTS(nvrtc->version), nvrtc->path, name);
}

static struct fc_nvrtc *load_library(const char *name, farcall_error **error) {
    struct fc_nvrtc *nvrtc = calloc(1, sizeof *nvrtc);
    if (!nvrtc) {
        fc_error_set_no_memory(error);
        return NULL;
    }
    nvrtc->library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (nvrtc->library) {
        nvrtc->path = fc_library_path(nvrtc->library);
        if (read_abilities(nvrtc))
            return nvrtc;
        fc_error_set(error, FARCALL_NO_GPU, "%s is a stub or no NVRTC at all", nvrtc->path);
    } else if (strchr(name, '/')) {
        fc_error_set(error, FARCALL_NO_GPU, "NVRTC does not load (%s)", dlerror());
    }
    fc_nvrtc_close(nvrtc);
    return NULL;
}

static bool consider_library(void *context, const char *name) {
    struct choice *choice = context;
    struct fc_nvrtc *nvrtc = load_library(name, &choice->objection);
    if (!nvrtc)
        return false;
    struct fc_cuda_target target = fc_nvrtc_target(nvrtc, choice->platform);
    if (!target.arch)
        explain_mismatch(nvrtc, choice);
    bool better = target.arch && !(target.ptx && choice->best);
    if (!better || !load_builtins(nvrtc, &choice->objection)) {
        fc_nvrtc_close(nvrtc);
        return false;
    }
    fc_nvrtc_close(choice->best);
    choice->best = nvrtc;
    return !target.ptx;
}

static void explain_absence(const char *cuda_home, const farcall_error *objection,
                            farcall_error **error) {
    static const char advice[] = "Name a toolkit with --cuda-home DIR, load one with --setup "
                                 "'module load cuda', or use --device cpu";
    if (objection)
        fc_error_set(error, FARCALL_NO_GPU, "no suitable CUDA compiler: %s. %s",
                     farcall_error_message(objection), advice);
    else
        fc_error_set(error, FARCALL_NO_GPU,
                     "no CUDA compiler: NVRTC (libnvrtc.so, 11.2 or newer) is not %s %s. %s",
                     cuda_home ? "under --cuda-home" : "in any of",
                     cuda_home ? cuda_home : FC_TOOLKIT_PLACES, advice);
}

struct fc_nvrtc *fc_nvrtc_open(const char *cuda_home, struct fc_cuda_platform platform,
                               farcall_error **error) {
    struct choice choice = {.platform = platform};
    fc_toolkit_search(cuda_home, names, consider_library, &choice);
    if (!choice.best)
        explain_absence(cuda_home, choice.objection, error);
    farcall_error_free(choice.objection);
    return choice.best;
}

void fc_nvrtc_close(struct fc_nvrtc *nvrtc) {
    if (!nvrtc)
        return;
    if (nvrtc->library)
        dlclose(nvrtc->library);
    if (nvrtc->builtins)
        dlclose(nvrtc->builtins);
    free(nvrtc);
}
