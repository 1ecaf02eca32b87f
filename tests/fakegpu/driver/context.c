/* Contexts, and the handles that they own. */
#include "tests/fakegpu/driver/driver.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_DEPTH = 32
};

static CUcontext contexts;
static _Thread_local CUcontext stack[MAX_DEPTH];
static _Thread_local int depth;

CUcontext fg_current(void) {
    return depth ? stack[depth - 1] : NULL;
}

void *fg_handle_new(CUcontext context, enum fg_kind kind, size_t size) {
    struct fg_handle *handle = fg_allocate(size);
    *handle = (struct fg_handle){.next = context->handles, .kind = kind};
    context->handles = handle;
    return handle;
}

bool fg_handle_is_live(CUcontext context, const void *handle, enum fg_kind kind) {
    for (const struct fg_handle *live = context->handles; live; live = live->next)
        if (live == handle)
            return live->kind == kind;
    return false;
}

void fg_handle_free(CUcontext context, void *handle) {
    struct fg_handle **link = &context->handles, *found = handle;
    while (*link && *link != found)
        link = &(*link)->next;
    if (!*link)
        return;
    *link = found->next;
    if (found->release)
        found->release(context, found);
    free(found);
}

static CUcontext new_context(CUdevice device) {
    CUcontext context = fg_allocate(sizeof *context);
    *context =
        (struct CUctx_st){.next = contexts, .device = device, .physical = fg_visible[device]};
    contexts = context;
    return context;
}

static CUcontext primary_context(CUdevice device) {
    for (CUcontext context = contexts; context; context = context->next)
        if (context->is_primary && context->device == device)
            return context;
    CUcontext context = new_context(device);
    context->is_primary = true;
    return context;
}

static bool is_context(CUcontext candidate) {
    for (CUcontext context = contexts; context; context = context->next)
        if (context == candidate)
            return context->is_active || context->is_primary;
    return false;
}

/* The kernel drops the lock when its process dies, as the driver drops a context. */
static int claim_gpu(int physical) {
    CUuuid uuid;
    char name[FG_UUID_TEXT], path[PATH_MAX];
    fg_uuid(physical, &uuid, name);
    mkdir(fg_settings.exclusive, 0777);
    snprintf(path, sizeof path, "%s/GPU-%s", fg_settings.exclusive, name);
    int lock = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0666);
    if (lock < 0)
        fg_die("cannot create a file in the folder that FAKEGPU_EXCLUSIVE names");
    if (flock(lock, LOCK_EX | LOCK_NB) == 0)
        return lock;
    close(lock);
    return -1;
}

static CUresult activate(CUcontext context) {
    if (context->is_active || context->sticky)
        return context->sticky;
    context->lock = fg_settings.exclusive ? claim_gpu(context->physical) : -1;
    if (fg_settings.exclusive && context->lock < 0)
        return CUDA_ERROR_DEVICE_UNAVAILABLE;
    context->regions = fg_allocate(FG_REGIONS * sizeof *context->regions);
    context->is_active = true;
    context->stack_bytes = context->reserved_stack = FG_FIRST_STACK;
    fg_log("context device=%d", context->physical);
    return CUDA_SUCCESS;
}

/* A sticky error stays: NVIDIA promises a cure only from a new process. */
static void deactivate(CUcontext context) {
    if (!context->is_active)
        return;
    fg_finish_all(context);
    while (context->handles)
        fg_handle_free(context, context->handles);
    free(context->regions);
    if (context->lock >= 0)
        close(context->lock);
    context->is_active = false;
    fg_reserve_stack(context, 0);
    fg_log("release device=%d", context->physical);
}

static CUresult push(CUcontext context) {
    if (!is_context(context))
        return CUDA_ERROR_INVALID_CONTEXT;
    if (depth == MAX_DEPTH)
        return CUDA_ERROR_OUT_OF_MEMORY;
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *result, CUdevice device) {
    FG_LOCKED CUresult status = fg_enter_device(device);
    if (status || !result)
        return status ? status : CUDA_ERROR_INVALID_VALUE;
    CUcontext context = primary_context(device);
    status = activate(context);
    context->references += !status;
    return fg_answer(status, result, &context, sizeof(CUcontext));
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    FG_LOCKED CUresult status = fg_enter_device(device);
    if (status)
        return status;
    CUcontext context = primary_context(device);
    if (!context->references)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (--context->references == 0)
        deactivate(context);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
    FG_LOCKED CUresult status = fg_enter_device(device);
    if (!status)
        deactivate(primary_context(device));
    return status;
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned flags) {
    FG_LOCKED CUresult status = fg_enter_device(device);
    if (status || flags & ~(unsigned)CU_CTX_FLAGS_MASK)
        return status ? status : CUDA_ERROR_INVALID_VALUE;
    primary_context(device)->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) {
    FG_LOCKED CUresult status = fg_enter_device(device);
    if (status || !flags || !active)
        return status ? status : CUDA_ERROR_INVALID_VALUE;
    *flags = primary_context(device)->flags;
    *active = primary_context(device)->is_active;
    return CUDA_SUCCESS;
}

FG_EXPORT CUresult cuCtxCreate_v2(CUcontext *result, unsigned flags, CUdevice device) {
    FG_LOCKED CUresult status = fg_enter_device(device);
    if (status || !result)
        return status ? status : CUDA_ERROR_INVALID_VALUE;
    CUcontext context = new_context(device);
    context->flags = flags;
    status = activate(context);
    return fg_answer(status ? status : push(context), result, &context, sizeof(CUcontext));
}

CUresult cuCtxDestroy(CUcontext context) {
    FG_LOCKED CUresult status = fg_enter();
    if (status || !is_context(context) || context->is_primary)
        return status ? status : CUDA_ERROR_INVALID_CONTEXT;
    deactivate(context);
    depth -= fg_current() == context;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    FG_LOCKED CUresult status = fg_enter();
    if (status || (context && !is_context(context)))
        return status ? status : CUDA_ERROR_INVALID_CONTEXT;
    depth -= depth > 0;
    return context ? push(context) : CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    FG_LOCKED CUresult status = fg_enter();
    return fg_answer(status, context, &(CUcontext){fg_current()}, sizeof(CUcontext));
}

CUresult cuCtxPushCurrent(CUcontext context) {
    FG_LOCKED CUresult status = fg_enter();
    return status ? status : push(context);
}

CUresult cuCtxPopCurrent(CUcontext *context) {
    FG_LOCKED CUresult status = fg_enter();
    if (status || !depth)
        return status ? status : CUDA_ERROR_INVALID_CONTEXT;
    depth--;
    if (context)
        *context = stack[depth];
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
    FG_LOCKED CUresult status = fg_enter_context();
    return status ? status : fg_answer(status, device, &fg_current()->device, sizeof *device);
}

CUresult cuCtxGetFlags(unsigned *flags) {
    FG_LOCKED CUresult status = fg_enter_context();
    return status ? status : fg_answer(status, flags, &fg_current()->flags, sizeof *flags);
}

CUresult cuCtxSynchronize(void) {
    FG_LOCKED CUresult status = fg_enter_context();
    return status ? status : fg_finish_all(fg_current());
}

CUresult cuCtxGetLimit(size_t *value, CUlimit limit) {
    FG_LOCKED CUresult status = fg_enter_context();
    if (!status && limit != CU_LIMIT_STACK_SIZE)
        return CUDA_ERROR_UNSUPPORTED_LIMIT;
    return status ? status : fg_answer(status, value, &fg_current()->reserved_stack, sizeof *value);
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
    FG_LOCKED CUresult status = fg_enter_context();
    if (status || limit != CU_LIMIT_STACK_SIZE)
        return status ? status : CUDA_ERROR_UNSUPPORTED_LIMIT;
    if (value > FG_LOCAL_BYTES)
        return CUDA_ERROR_INVALID_VALUE;
    status = fg_finish_all(fg_current());
    if (status || !fg_reserve_stack(fg_current(), value))
        return status ? status : CUDA_ERROR_OUT_OF_MEMORY;
    fg_current()->stack_bytes = value;
    return CUDA_SUCCESS;
}
