#include "worker/cuda/nvml.h"

#include "worker/cuda/toolkit.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct memory {
    unsigned long long total, free, used;
};

struct utilization {
    unsigned gpu, memory;
};

/* Each returns 0 if it has worked. */
struct nvml {
    int (*start)(void);
    int (*find_by_uuid)(const char *uuid, void **gpu);
    int (*find_by_index)(unsigned index, void **gpu);
    int (*read_memory)(void *gpu, struct memory *memory);
    int (*read_utilization)(void *gpu, struct utilization *utilization);
};

static const struct fc_symbol symbols[] = {
    {"nvmlInit_v2", offsetof(struct nvml, start)},
    {"nvmlDeviceGetHandleByUUID", offsetof(struct nvml, find_by_uuid)},
    {"nvmlDeviceGetHandleByIndex_v2", offsetof(struct nvml, find_by_index)},
    {"nvmlDeviceGetMemoryInfo", offsetof(struct nvml, read_memory)},
    {"nvmlDeviceGetUtilizationRates", offsetof(struct nvml, read_utilization)},
    {0}};

/* The first of a list of names; NULL if there is no such GPU. */
static void *find_named(const struct nvml *nvml, const char *names) {
    char name[96], *end;
    void *gpu = NULL;
    snprintf(name, sizeof name, "%.*s", (int)strcspn(names, ","), names);
    unsigned index = (unsigned)strtoul(name, &end, 10);
    int failure = *end ? nvml->find_by_uuid(name, &gpu) : nvml->find_by_index(index, &gpu);
    return failure ? NULL : gpu;
}

static bool add_reading(const struct nvml *nvml, void *gpu, struct fc_gpu_readings *readings) {
    struct memory memory;
    struct utilization utilization;
    if (!gpu || readings->count == FC_MOST_READINGS || nvml->read_memory(gpu, &memory))
        return false;
    int load = nvml->read_utilization(gpu, &utilization) ? -1 : (int)utilization.gpu;
    readings->gpus[readings->count++] = (struct fc_gpu_reading){memory.used, load};
    return true;
}

/* NVML may number the GPUs otherwise than CUDA, so the names count only if the first one agrees. */
void fc_nvml_read(const char *uuid, const char *names, struct fc_gpu_readings *readings) {
    struct nvml nvml;
    readings->count = 0;
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library || fc_library_bind(library, symbols, &nvml) || nvml.start() != 0)
        return;
    void *first = find_named(&nvml, uuid);
    if (!add_reading(&nvml, first, readings) || find_named(&nvml, names) != first)
        return;
    while ((names = strchr(names, ',')) && add_reading(&nvml, find_named(&nvml, ++names), readings))
        continue;
}
