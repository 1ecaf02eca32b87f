/* cuInit, the GPUs that it makes visible, and the checks that open every other call. */
#include "tests/fakegpu/driver/driver.h"

#include <ctype.h>
#include <pthread.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int fg_visible[FG_MAX_DEVICES], fg_visible_count;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool has_tried;
static CUresult init_result = CUDA_ERROR_NOT_INITIALIZED;

/* As with a real driver, the child of an initialised process cannot use CUDA. */
static void forget_in_child(void) {
    pthread_mutex_init(&lock, NULL);
    init_result = CUDA_ERROR_NOT_INITIALIZED;
}

__attribute__((constructor)) static void on_load(void) {
    pthread_atfork(NULL, NULL, forget_in_child);
    fg_log("load");
}

void fg_uuid(int physical, CUuuid *uuid, char text[FG_UUID_TEXT]) {
    char host[256] = "", identity[300];
    gethostname(host, sizeof host - 1);
    int length = snprintf(identity, sizeof identity, "%s/%d", host, physical);
    crypto_generichash((u8 *)uuid->bytes, sizeof uuid->bytes, (u8 *)identity, length, NULL, 0);
    for (int i = 0; i < 16; i++)
        text +=
            sprintf(text, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", (u8)uuid->bytes[i]);
}

static int only_device_with_prefix(const char *prefix, size_t length) {
    int found = -1, matches = 0;
    for (int physical = 0; physical < fg_settings.devices; physical++) {
        CUuuid uuid;
        char text[FG_UUID_TEXT];
        fg_uuid(physical, &uuid, text);
        if (length && strncasecmp(text, prefix, length) == 0) {
            found = physical;
            matches++;
        }
    }
    return matches == 1 ? found : -1;
}

/* Each GPU also plays one MIG instance, which has the digits of its UUID. */
static int device_named(const char *entry) {
    if (strncmp(entry, "MIG-GPU-", 8) == 0)
        return only_device_with_prefix(entry + 8, strcspn(entry + 8, "/,"));
    if (strncmp(entry, "GPU-", 4) == 0 || strncmp(entry, "MIG-", 4) == 0)
        return only_device_with_prefix(entry + 4, strcspn(entry + 4, ","));
    long index = isdigit((unsigned char)*entry) ? strtol(entry, NULL, 10) : -1;
    return index < fg_settings.devices ? (int)index : -1;
}

static CUresult find_visible(const char *list) {
    while (!list && fg_visible_count < fg_settings.devices) {
        fg_visible[fg_visible_count] = fg_visible_count;
        fg_visible_count++;
    }
    for (const char *entry = list; entry;) {
        entry += strspn(entry, " ");
        int physical = device_named(entry);
        if (physical < 0)
            break;
        for (int i = 0; i < fg_visible_count; i++)
            if (fg_visible[i] == physical)
                return CUDA_ERROR_INVALID_DEVICE;
        fg_visible[fg_visible_count++] = physical;
        /* A process can use only one MIG instance. */
        const char *comma = strncmp(entry, "MIG-", 4) == 0 ? NULL : strchr(entry, ',');
        entry = comma ? comma + 1 : NULL;
    }
    return fg_visible_count ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

static bool init_misbehaves(void) {
    if (!fg_settings.init_hangs && !fg_settings.init_result)
        return false;
    for (int i = 0; i < fg_visible_count; i++)
        if (fg_fault_allowed(fg_visible[i]))
            return true;
    return fg_fault_allowed(-1);
}

static CUresult initialize(void) {
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    fg_log("cuInit visible=%s", list ? list : "all");
    fg_settings_read();
    CUresult result = find_visible(list);
    if (!init_misbehaves())
        return result;
    while (fg_settings.init_hangs)
        pause();
    return fg_settings.init_result;
}

CUresult cuInit(unsigned flags) {
    FG_LOCKED CUresult status = fg_enter();
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    if (status && !has_tried) {
        has_tried = true;
        init_result = initialize();
    }
    return init_result;
}

CUresult cuDriverGetVersion(int *version) {
    return fg_answer(CUDA_SUCCESS, version, &(int){fg_driver_version()}, sizeof *version);
}

/* The CUDA runtime and NVRTC's cache ask for undocumented tables. */
CUresult cuGetExportTable(const void **table, const CUuuid *name) {
    (void)name;
    if (table)
        *table = NULL;
    return CUDA_ERROR_NOT_SUPPORTED;
}

/* Numba will not load a driver that lacks this one. */
CUresult cuIpcOpenMemHandle(CUdeviceptr *pointer, CUipcMemHandle handle, unsigned flags) {
    (void)handle, (void)flags;
    if (pointer)
        *pointer = 0;
    return CUDA_ERROR_NOT_SUPPORTED;
}

void fg_unlock(const CUresult *status) {
    (void)status;
    pthread_mutex_unlock(&lock);
}

CUresult fg_enter(void) {
    pthread_mutex_lock(&lock);
    return init_result ? CUDA_ERROR_NOT_INITIALIZED : CUDA_SUCCESS;
}

CUresult fg_enter_device(CUdevice device) {
    CUresult status = fg_enter();
    return !status && (device < 0 || device >= fg_visible_count) ? CUDA_ERROR_INVALID_DEVICE
                                                                 : status;
}

CUresult fg_enter_context(void) {
    CUresult status = fg_enter();
    if (status)
        return status;
    if (!fg_current())
        return CUDA_ERROR_INVALID_CONTEXT;
    return fg_current()->is_active ? fg_current()->sticky : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult fg_answer(CUresult status, void *place, const void *value, size_t size) {
    if (status || !place)
        return status ? status : CUDA_ERROR_INVALID_VALUE;
    memcpy(place, value, size);
    return CUDA_SUCCESS;
}
