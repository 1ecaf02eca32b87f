#include "worker/cuda/gpu.h"

#include "proto/support/clock.h"
#include "worker/cuda/backend.h"
#include "worker/cuda/fused.h"
#include "worker/cuda/toolkit.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Far longer than the wait between two tasks of a job. */
#define BRIEF_KEEP_SECONDS 0.5

struct kernel {
    fc_cu_module module; /* NULL unless it is loaded and has passed its check */
    struct fc_fused fused;
    bool checked; /* which outlasts the context */
};

struct fc_gpu {
    struct fc_device device;
    struct fc_nvrtc *nvrtc;
    farcall_error *nvrtc_problem;
    struct fc_results results;
    struct kernel kernels[FC_VARIANT_NUMBERS];
    struct fc_list resources;
};

struct fc_cuda_platform fc_gpu_platform(const struct fc_gpu *gpu) {
    if (!gpu)
        return (struct fc_cuda_platform){0};
    const struct fc_gpu_info *info = &gpu->device.info;
    return (struct fc_cuda_platform){info->compute_major * 10 + info->compute_minor,
                                     info->driver_version};
}

struct fc_gpu *fc_gpu_open(const struct fc_gpu_request *request, farcall_error **error) {
    struct fc_gpu *gpu = calloc(1, sizeof *gpu);
    if (!gpu) {
        fc_error_set_no_memory(error);
        return NULL;
    }
    if (!fc_device_open(&gpu->device, request, error)) {
        free(gpu);
        return NULL;
    }
    fc_list_init(&gpu->resources);
    struct fc_gpu_info *info = &gpu->device.info;
    gpu->nvrtc = fc_nvrtc_open(request->cuda_home, fc_gpu_platform(gpu), &gpu->nvrtc_problem);
    if (gpu->nvrtc) {
        info->nvrtc_path = gpu->nvrtc->path;
        info->nvrtc_version = gpu->nvrtc->version;
    } else {
        info->nvrtc_problem = farcall_error_message(gpu->nvrtc_problem);
    }
    return gpu;
}

void fc_gpu_close(struct fc_gpu *gpu) {
    if (!gpu)
        return;
    fc_gpu_release_context(gpu);
    fc_nvrtc_close(gpu->nvrtc);
    farcall_error_free(gpu->nvrtc_problem);
    free(gpu);
}

const struct fc_gpu_info *fc_gpu_describe(const struct fc_gpu *gpu) {
    return &gpu->device.info;
}

struct fc_device *fc_gpu_device(struct fc_gpu *gpu) {
    return &gpu->device;
}

struct fc_results *fc_gpu_results(struct fc_gpu *gpu) {
    return &gpu->results;
}

void fc_gpu_add_resource(struct fc_gpu *gpu, struct fc_gpu_resource *resource) {
    fc_list_push_front(&gpu->resources, &resource->link);
}

void fc_gpu_keep_briefly(struct fc_gpu_resource *resource) {
    resource->expires_at = fc_now() + BRIEF_KEEP_SECONDS;
}

static void free_resource(struct fc_gpu *gpu, struct fc_gpu_resource *resource) {
    fc_device_enter(&gpu->device, NULL);
    resource->release(resource->context);
    resource->expires_at = 0;
}

/* Frees the brief resources that expire by this time, and returns when the next does. */
static double free_expired(struct fc_gpu *gpu, double time) {
    double next = INFINITY;
    FC_LIST_EACH (link, &gpu->resources) {
        struct fc_gpu_resource *resource = FC_CONTAINER_OF(link, struct fc_gpu_resource, link);
        if (resource->expires_at && resource->expires_at <= time)
            free_resource(gpu, resource);
        if (resource->expires_at)
            next = fmin(next, resource->expires_at);
    }
    return next;
}

double fc_gpu_tidy(struct fc_gpu *gpu) {
    return free_expired(gpu, fc_now());
}

void fc_gpu_make_room(struct fc_gpu *gpu) {
    free_expired(gpu, INFINITY);
}

static bool is_refusal_of_code(fc_cu_result result) {
    return result == FC_CUDA_ERROR_INVALID_IMAGE || result == FC_CUDA_ERROR_NO_BINARY_FOR_GPU ||
           result == FC_CUDA_ERROR_INVALID_PTX || result == FC_CUDA_ERROR_JIT_COMPILER_NOT_FOUND ||
           result == FC_CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
}

static bool fail_for_refused_code(const struct fc_gpu *gpu, fc_cu_result result,
                                  farcall_error **error) {
    const struct fc_driver *driver = &gpu->device.driver;
    char code[PATH_MAX + 64] = "code that was compiled on another host";
    if (gpu->nvrtc) {
        struct fc_cuda_target target = fc_nvrtc_target(gpu->nvrtc, fc_gpu_platform(gpu));
        snprintf(code, sizeof code, "the %s that NVRTC %d.%d (%s) made for sm_%d",
                 target.ptx ? "PTX" : "cubin", FC_VERSION_PARTS(gpu->nvrtc->version),
                 gpu->nvrtc->path, target.arch);
    }
    return fc_fail(error, FARCALL_NO_GPU,
                   "the NVIDIA driver %s, for CUDA %d.%d, refuses %s: error %u (%s). Name a "
                   "toolkit of the driver's version with --cuda-home, or use --device cpu",
                   driver->path, FC_VERSION_PARTS(driver->version), code, result,
                   fc_driver_error_name(driver, result));
}

/* The compiler inlines nearly all that it can, so a call that is left probably recurses. A cubin
 * carries its PTX. */
static bool load_module(const struct fc_gpu *gpu, const struct fc_cuda_code *code,
                        struct fc_module *module, farcall_error **error) {
    module->may_recurse = memmem(code->bytes, code->size, ".func ", strlen(".func ")) != NULL;
    fc_cu_result result = gpu->device.driver.module_load(&module->handle, code->bytes);
    if (is_refusal_of_code(result))
        return fail_for_refused_code(gpu, result, error);
    return fc_device_check(&gpu->device, result, "loading a kernel", error);
}

bool fc_gpu_load(struct fc_gpu *gpu, const struct fc_cuda_program *program,
                 struct fc_module *module, farcall_error **error) {
    struct fc_cuda_platform platform = fc_gpu_platform(gpu);
    struct fc_cuda_code code = {0};
    bool has_code;
    if (gpu->nvrtc)
        has_code = fc_cuda_compile_cached(gpu->nvrtc, program,
                                          fc_nvrtc_target(gpu->nvrtc, platform), &code, error);
    else
        has_code = fc_prebuilt_obtain(program, platform, gpu->nvrtc_problem, &code, error);
    bool loaded =
        has_code && fc_device_enter(&gpu->device, error) && load_module(gpu, &code, module, error);
    fc_cuda_code_release(&code);
    return loaded;
}

fc_cu_module fc_gpu_load_built_in(struct fc_gpu *gpu, struct fc_cuda_program program,
                                  const char *name, struct fc_entry *entry, farcall_error **error) {
    struct fc_module module;
    farcall_error *cause = NULL;
    if (fc_gpu_load(gpu, &program, &module, &cause)) {
        if (fc_entry_find(entry, &gpu->device, module.handle, name, &cause))
            return module.handle;
        gpu->device.driver.module_unload(module.handle);
    }
    if (farcall_error_status(cause) == FARCALL_BAD_INPUT)
        fc_error_set(error, FARCALL_NO_GPU,
                     "%s\nName another toolkit with --cuda-home, or use --device cpu",
                     farcall_error_message(cause));
    else
        fc_error_copy(error, cause);
    farcall_error_free(cause);
    return NULL;
}

/* These choose among the kernels and size what a launch writes. */
static bool is_possible(const struct fc_reduction *reduction) {
    uint32_t bins = reduction->bins.count;
    return reduction->stream.dist <= FC_LOGNORMAL && reduction->stream.dtype <= FC_F64 &&
           (!(reduction->wants & FC_WANT_HISTOGRAM) || (bins >= 1 && bins <= FC_MAX_BINS));
}

static struct kernel *load_kernel(struct fc_gpu *gpu, const struct fc_reduction *reduction,
                                  farcall_error **error) {
    if (!is_possible(reduction)) {
        fc_error_set(error, FARCALL_BAD_INPUT,
                     "a reduction needs a known distribution and type, and 1 to %d bins",
                     FC_MAX_BINS);
        return NULL;
    }
    struct fc_variant variant = fc_variant_of(reduction);
    struct kernel *kernel = &gpu->kernels[fc_variant_number(variant)];
    struct fc_device *device = &gpu->device;
    if (kernel->module)
        return fc_device_enter(device, error) ? kernel : NULL;
    struct fc_fused *fused = &kernel->fused;
    *fused = (struct fc_fused){.device = device, .results = &gpu->results, .wants = variant.wants};
    struct fc_variant_source source;
    fc_cu_module module = fc_gpu_load_built_in(gpu, fc_variant_program(variant, &source),
                                               FC_FUSED_KERNEL, &fused->entry, error);
    if (!module)
        return NULL;
    if (!kernel->checked && !fc_check_variant(variant, fused, error)) {
        device->driver.module_unload(module);
        return NULL;
    }
    kernel->module = module;
    kernel->checked = true;
    return kernel;
}

bool fc_gpu_prepare(struct fc_gpu *gpu, const struct fc_reduction *reduction,
                    farcall_error **error) {
    return load_kernel(gpu, reduction, error) != NULL;
}

bool fc_gpu_reduce(struct fc_gpu *gpu, const struct fc_reduction *reduction,
                   struct fc_stream_range range, struct fc_summary *summary,
                   farcall_error **error) {
    struct kernel *kernel = load_kernel(gpu, reduction, error);
    return kernel && fc_fused_run(&kernel->fused, reduction, range, summary, error);
}

/* A plug-in may hold the context too, so what is in it is freed piece by piece. */
void fc_gpu_release_context(struct fc_gpu *gpu) {
    struct fc_device *device = &gpu->device;
    if (!device->context)
        return;
    fc_device_enter(device, NULL);
    FC_LIST_EACH (link, &gpu->resources)
        free_resource(gpu, FC_CONTAINER_OF(link, struct fc_gpu_resource, link));
    for (size_t i = 0; i < FC_VARIANT_NUMBERS; i++) {
        if (gpu->kernels[i].module)
            device->driver.module_unload(gpu->kernels[i].module);
        gpu->kernels[i].module = NULL;
    }
    fc_results_release(&gpu->results, device);
    fc_device_leave(device);
}
