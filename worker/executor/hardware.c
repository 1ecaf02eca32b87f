#include "worker/executor/hardware.h"

#include "proto/support/system.h"

#include <stdio.h>
#include <string.h>

static const char *text_or_null(const char *text) {
    return text && *text ? text : NULL;
}

static unsigned count_threads(const farcall_value *settings, const struct fc_place *place) {
    uint64_t asked = fc_get_count(settings, "threads"), cap = fc_get_count(settings, "thread_cap");
    if (asked)
        return (unsigned)asked;
    return cap && cap < place->cpus ? (unsigned)cap : place->cpus;
}

/* Where the provider chooses the GPUs that each worker sees, a rank says nothing about them. */
static unsigned choose_slot(const farcall_value *settings, const struct fc_place *place) {
    uint64_t sharing = fc_get_count(settings, "workers_per_gpu");
    if (fc_get_count(settings, "own_gpu"))
        return place->claimed_gpu;
    return place->local_rank / (sharing ? (unsigned)sharing : 1);
}

/* The first thing that an executor does after a GPU fault ended the one before. */
static bool examine_gpu(struct fc_hardware *hardware, farcall_error **error) {
    const struct fc_reduction sum = {{.dist = FC_UNIFORM, .dtype = FC_F32}, .wants = FC_WANT_SUM};
    farcall_error *cause = NULL;
    fc_gpu_prepare(hardware->gpu, &sum, &cause);
    farcall_status status = farcall_error_status(cause);
    /* Any other failure, such as having no compiler, says nothing about the GPU. */
    bool is_broken = status == FARCALL_GPU_FAULT || status == FARCALL_GPU_BROKEN;
    if (is_broken)
        fc_error_set(error, FARCALL_GPU_BROKEN,
                     "its GPU is taken out: after a fault it failed Farcall's own test too. %s",
                     farcall_error_message(cause));
    farcall_error_free(cause);
    return !is_broken;
}

static bool open_gpu(struct fc_hardware *hardware, const farcall_value *settings,
                     const struct fc_place *place, farcall_error **error) {
    struct fc_gpu_request request = {.slot = choose_slot(settings, place),
                                     .cuda_home = hardware->cuda_home};
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    char *list = visible ? strdup(visible) : NULL; /* as opening narrows it */
    if (visible && !list)
        return fc_fail_no_memory(error);
    hardware->gpu = fc_gpu_open(&request, error);
    if (hardware->gpu)
        fc_gpu_share_find(&hardware->gpu_share, settings, place, list,
                          fc_gpu_describe(hardware->gpu)->visible_gpus, request.slot);
    free(list);
    return hardware->gpu != NULL;
}

bool fc_hardware_open(struct fc_hardware *hardware, const farcall_value *settings,
                      const struct fc_place *place, farcall_error **error) {
    const char *policy = fc_get_text(settings, "device");
    const char *simd = fc_variable("FARCALL_SIMD");
    *hardware = (struct fc_hardware){
        .threads = count_threads(settings, place),
        .simd = simd ? simd : text_or_null(fc_get_text(settings, "simd")),
        .cuda_home = text_or_null(fc_get_text(settings, "cuda_home")),
        .init = farcall_value_get(settings, "init"),
        .why_no_gpu = fc_get_text(settings, "reason"),
    };
    hardware->cpu = fc_cpu_open(hardware->threads, hardware->simd, error);
    if (!hardware->cpu)
        return false;
    if (strcmp(policy, "cpu") == 0 || (strcmp(policy, "granted") == 0 && !place->has_granted_gpus))
        return true;
    return open_gpu(hardware, settings, place, error) &&
           (!fc_get_count(settings, "examine") || examine_gpu(hardware, error));
}

bool fc_hardware_settle(struct fc_hardware *hardware, const farcall_value *settings,
                        const struct fc_place *place, uint32_t worker, farcall_error **error) {
    const struct fc_gpu_share *gpus = &hardware->gpu_share;
    hardware->surroundings =
        (struct fc_surroundings){.place = place,
                                 .id = worker,
                                 .threads = hardware->threads,
                                 .gpu_count = gpus->own_count,
                                 .gpus = gpus->own_count > 1 ? fc_buffer_text(&gpus->own) : NULL,
                                 .cuda_home = hardware->cuda_home};
    return fc_surroundings_take(&hardware->surroundings,
                                farcall_value_get(settings, "environment")) ||
           fc_fail_no_memory(error);
}

bool fc_hardware_take_grant(struct fc_hardware *hardware, const struct fc_task_grant *grant,
                            farcall_error **error) {
    struct fc_gpu_request request = {.cuda_home = hardware->cuda_home, .keeps_all_visible = true};
    farcall_error *cause = NULL;
    hardware->threads = grant->threads;
    fc_task_grant_export(grant);
    if (!grant->gpu_count || hardware->gpu || (hardware->gpu = fc_gpu_open(&request, &cause)))
        return true;
    fc_error_set(error, FARCALL_TASK_FAILED, "%s", farcall_error_message(cause));
    farcall_error_free(cause);
    return false;
}

static farcall_value *describe_library(const char *path, int version) {
    char text[32];
    if (!path)
        return farcall_value_nil();
    farcall_value *library = farcall_value_map();
    snprintf(text, sizeof text, "%d.%d", version / 1000, version % 1000 / 10);
    fc_put_text(library, "version", text);
    fc_put_text(library, "path", path);
    return library;
}

static farcall_value *describe_gpu(const struct fc_gpu_info *info) {
    char arch[32];
    snprintf(arch, sizeof arch, "sm_%d%d", info->compute_major, info->compute_minor);
    farcall_value *gpu = farcall_value_map();
    fc_put_text(gpu, "name", info->name);
    fc_put_text(gpu, "uuid", info->uuid);
    fc_put_text(gpu, "arch", arch);
    fc_put_count(gpu, "memory", info->memory_bytes);
    fc_put_count(gpu, "multiprocessors", info->multiprocessors);
    return gpu;
}

farcall_value *fc_hardware_describe(const struct fc_hardware *hardware) {
    farcall_value *map = farcall_value_map();
    fc_put_text(map, "device", hardware->gpu ? "gpu" : "cpu");
    if (hardware->gpu) {
        const struct fc_gpu_info *info = fc_gpu_describe(hardware->gpu);
        farcall_value_put(map, "gpu", describe_gpu(info));
        farcall_value_put(map, "driver", describe_library(info->driver_path, info->driver_version));
        farcall_value_put(map, "toolkit", describe_library(info->nvrtc_path, info->nvrtc_version));
        fc_put_text(map, "reason", info->nvrtc_path ? NULL : info->nvrtc_problem);
        if (info->visible_gpus)
            fc_put_count(map, "visible_gpus", info->visible_gpus);
    } else {
        fc_put_text(map, "gpu", NULL);
        fc_put_text(map, "driver", NULL);
        fc_put_text(map, "toolkit", NULL);
        fc_put_text(map, "reason", hardware->why_no_gpu);
    }
    fc_put_count(map, "threads", hardware->threads);
    fc_put_text(map, "simd", fc_cpu_simd(hardware->cpu));
    return map;
}
