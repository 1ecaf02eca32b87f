/* A stand-in for NVML. Each line of the file that FAKEGPU_NVML names is a GPU: its UUID, the bytes
 * in use and the load in percent, which is negative if it cannot be had. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))

enum {
    INVALID_ARGUMENT = 2,
    NOT_SUPPORTED = 3,
    NOT_FOUND = 6,
    DRIVER_NOT_LOADED = 9
};

static struct gpu {
    char uuid[64];
    unsigned long long used;
    long load;
} gpus[8];
static unsigned count;

EXPORT int nvmlInit_v2(void);
EXPORT int nvmlDeviceGetHandleByUUID(const char *uuid, struct gpu **gpu);
EXPORT int nvmlDeviceGetHandleByIndex_v2(unsigned index, struct gpu **gpu);
EXPORT int nvmlDeviceGetMemoryInfo(const struct gpu *gpu, unsigned long long memory[3]);
EXPORT int nvmlDeviceGetUtilizationRates(const struct gpu *gpu, unsigned rates[2]);

int nvmlInit_v2(void) {
    const char *path = getenv("FAKEGPU_NVML");
    FILE *file = path ? fopen(path, "re") : NULL;
    if (!file)
        return DRIVER_NOT_LOADED;
    for (char line[200]; count < 8 && fgets(line, sizeof line, file); count++) {
        char *numbers = line + strcspn(line, " ");
        snprintf(gpus[count].uuid, sizeof gpus->uuid, "%.*s", (int)(numbers - line), line);
        gpus[count].used = strtoull(numbers, &numbers, 10);
        gpus[count].load = strtol(numbers, NULL, 10);
    }
    fclose(file);
    return 0;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, struct gpu **gpu) {
    for (unsigned i = 0; i < count; i++)
        if (strcmp(gpus[i].uuid, uuid) == 0)
            return nvmlDeviceGetHandleByIndex_v2(i, gpu);
    return NOT_FOUND;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, struct gpu **gpu) {
    if (index >= count)
        return INVALID_ARGUMENT;
    *gpu = &gpus[index];
    return 0;
}

/* In all, free and used. */
int nvmlDeviceGetMemoryInfo(const struct gpu *gpu, unsigned long long memory[3]) {
    memory[0] = UINT64_C(4) << 30;
    memory[1] = memory[0] - gpu->used;
    memory[2] = gpu->used;
    return 0;
}

/* Of the processors, and of the memory. */
int nvmlDeviceGetUtilizationRates(const struct gpu *gpu, unsigned rates[2]) {
    if (gpu->load < 0)
        return NOT_SUPPORTED;
    rates[0] = (unsigned)gpu->load;
    rates[1] = 1;
    return 0;
}
