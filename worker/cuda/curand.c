#include "worker/cuda/curand.h"

#include "worker/cuda/toolkit.h"

#include <dlfcn.h>

#define SYMBOL(field, name, ...) {#name, offsetof(struct fc_curand, field)},
static const struct fc_symbol symbols[] = {FC_CURAND_CALLS(SYMBOL){0}};

struct choice {
    struct fc_curand *curand;
    int driver_version;
    farcall_error *objection; /* to the first copy that did not suit */
};

/* Every toolkit's cuRAND has the same file name. 10.3.1 came with CUDA 12, and 10.4 with 13. */
static int cuda_major_of(int version) {
    if (version >= 10400)
        return 13;
    return version >= 10301 ? 12 : 11;
}

static bool suits_driver(struct choice *choice) {
    int major = cuda_major_of(choice->curand->version);
    return !choice->driver_version || major <= choice->driver_version / 1000 ||
           fc_fail(&choice->objection, FARCALL_TASK_FAILED,
                   "cuRAND (%s) is from CUDA %d, too new for this driver, which is for CUDA %d.%d; "
                   "name an older toolkit with --cuda-home, or use --device cpu",
                   choice->curand->path, major, FC_VERSION_PARTS(choice->driver_version));
}

static bool try_library(void *context, const char *name) {
    struct choice *choice = context;
    struct fc_curand *curand = choice->curand;
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return false;
    curand->path = fc_library_path(library);
    if (!fc_library_bind(library, symbols, curand) && !curand->get_version(&curand->version) &&
        suits_driver(choice))
        return true;
    dlclose(library);
    return false;
}

bool fc_curand_load(struct fc_curand *curand, const char *cuda_home, int driver_version,
                    farcall_error **error) {
    static const char *const names[] = {"libcurand.so.10", NULL};
    struct choice choice = {curand, driver_version, NULL};
    bool found = fc_toolkit_search(cuda_home, names, try_library, &choice);
    if (!found && choice.objection)
        fc_error_copy(error, choice.objection);
    farcall_error_free(choice.objection);
    return found ||
           fc_fail(error, FARCALL_TASK_FAILED,
                   "cuRAND (libcurand.so.10) was not found %s %s; name a toolkit that has it with "
                   "--cuda-home, or load one with --setup",
                   cuda_home ? "under" : "in", cuda_home ? cuda_home : FC_TOOLKIT_PLACES);
}

/* The statuses from 200 up are about the GPU. */
static const char *advise_on_status(unsigned status) {
    if (status == FC_CURAND_STATUS_ALLOCATION_FAILED)
        return "out of memory";
    return status >= 200 ? "it may not suit this GPU or driver; name another toolkit with "
                           "--cuda-home, or use --device cpu"
                         : "name another toolkit with --cuda-home";
}

static bool check_status(const struct fc_curand *curand, unsigned status, const char *doing,
                         farcall_error **error) {
    return status == FC_CURAND_STATUS_SUCCESS ||
           fc_fail(error, FARCALL_TASK_FAILED, "cuRAND (%s) failed to %s, with status %u (%s)",
                   curand->path, doing, status, advise_on_status(status));
}

fc_curand_generator fc_curand_create(const struct fc_curand *curand, unsigned type, bool on_device,
                                     uint64_t seed, farcall_error **error) {
    fc_curand_generator generator = NULL;
    unsigned status =
        (on_device ? curand->create_on_device : curand->create_on_host)(&generator, type);
    if (!check_status(curand, status, on_device ? "start on the GPU" : "start on the host", error))
        return NULL;
    if (check_status(curand, curand->set_seed(generator, seed), "take a seed", error))
        return generator;
    curand->destroy(generator);
    return NULL;
}

bool fc_curand_move(const struct fc_curand *curand, fc_curand_generator generator, uint64_t offset,
                    farcall_error **error) {
    return check_status(curand, curand->set_offset(generator, offset), "take an offset", error);
}

static unsigned call_generator(const struct fc_curand *curand, fc_curand_generator generator,
                               const struct fc_stream *stream, void *values, size_t count) {
    bool normal = stream->dist == FC_NORMAL;
    if (stream->dist == FC_UNIFORM)
        return stream->dtype == FC_F32 ? curand->uniform_f32(generator, values, count)
                                       : curand->uniform_f64(generator, values, count);
    if (stream->dtype == FC_F32)
        return (normal ? curand->normal_f32 : curand->lognormal_f32)(
            generator, values, count, (float)stream->mean, (float)stream->stddev);
    return (normal ? curand->normal_f64 : curand->lognormal_f64)(generator, values, count,
                                                                 stream->mean, stream->stddev);
}

bool fc_curand_generate(const struct fc_curand *curand, fc_curand_generator generator,
                        const struct fc_stream *stream, void *values, size_t count,
                        farcall_error **error) {
    return check_status(curand, call_generator(curand, generator, stream, values, count),
                        "generate", error);
}
