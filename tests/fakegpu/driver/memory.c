/* Allocations. Device memory has addresses that the host cannot follow (see machine/thread.h). */
#include "tests/fakegpu/driver/driver.h"

#include <stdlib.h>
#include <string.h>

static u64 bytes_in_use[FG_MAX_DEVICES];

static bool is_on_device(enum fg_memory kind) {
    return kind == FG_DEVICE_MEMORY || kind == FG_MODULE_MEMORY;
}

static void release(CUcontext context, void *handle) {
    struct fg_allocation *allocation = handle;
    if (is_on_device(allocation->kind)) {
        context->regions[allocation->address >> FG_REGION_SHIFT] = (struct fg_region){0};
        bytes_in_use[context->physical] -= allocation->size;
    }
    free(allocation->bytes);
}

/* Numbers go round for the whole process, so a freed or foreign pointer finds nothing. */
static u64 free_region(CUcontext context) {
    static u64 turn;
    for (int tries = 0; tries < FG_REGIONS; tries++) {
        u64 number = FG_FIRST_REGION + turn++ % (FG_REGIONS - FG_FIRST_REGION);
        if (!context->regions[number].bytes)
            return number;
    }
    return 0;
}

struct fg_allocation *fg_memory_new(CUcontext context, enum fg_memory kind, u64 size) {
    u64 region = is_on_device(kind) ? free_region(context) : 0;
    if (is_on_device(kind) &&
        (!region || size > fg_settings.memory - bytes_in_use[context->physical]))
        return NULL;
    void *bytes;
    if (posix_memalign(&bytes, 256, size ? size : 1) != 0)
        return NULL;
    struct fg_allocation *allocation = fg_handle_new(context, FG_ALLOCATION, sizeof *allocation);
    allocation->handle.release = release;
    allocation->kind = kind;
    allocation->size = size;
    allocation->bytes = memset(bytes, FG_POISON, size);
    allocation->address = region ? region << FG_REGION_SHIFT : (uintptr_t)bytes;
    if (region) {
        context->regions[region] = (struct fg_region){bytes, size, size};
        bytes_in_use[context->physical] += size;
    }
    return allocation;
}

struct fg_allocation *fg_memory_at(CUcontext context, u64 address, u64 size) {
    for (struct fg_handle *handle = context->handles; handle; handle = handle->next) {
        if (handle->kind != FG_ALLOCATION)
            continue;
        struct fg_allocation *allocation = (struct fg_allocation *)handle;
        u64 offset = address - allocation->address;
        if (offset < allocation->size && size <= allocation->size - offset)
            return allocation;
    }
    return NULL;
}

u8 *fg_memory_bytes(CUcontext context, u64 address, u64 size) {
    const struct fg_allocation *allocation = fg_memory_at(context, address, size);
    return allocation ? allocation->bytes + (address - allocation->address) : NULL;
}

/* The first stack is part of the context, and is not counted. */
static u64 cost_of_stack(size_t bytes) {
    u64 threads = (u64)FG_MULTIPROCESSORS * fg_limits().threads;
    return bytes > FG_FIRST_STACK ? threads * (bytes - FG_FIRST_STACK) : 0;
}

bool fg_reserve_stack(CUcontext context, size_t bytes) {
    u64 others = bytes_in_use[context->physical] - cost_of_stack(context->reserved_stack);
    if (cost_of_stack(bytes) > fg_settings.memory - others)
        return false;
    bytes_in_use[context->physical] = others + cost_of_stack(bytes);
    if (context->is_active && context->reserved_stack != bytes)
        fg_log("stack bytes=%zu", bytes);
    context->reserved_stack = bytes;
    return true;
}

static CUresult allocate(void *result, enum fg_memory kind, size_t size) {
    FG_LOCKED CUresult status = fg_enter_context();
    if (status || !result || !size)
        return status ? status : CUDA_ERROR_INVALID_VALUE;
    if (fg_fault_fires(FG_OUT_OF_MEMORY, fg_current()->physical))
        return CUDA_ERROR_OUT_OF_MEMORY;
    fg_log("allocate bytes=%zu", size);
    const struct fg_allocation *allocation = fg_memory_new(fg_current(), kind, size);
    if (!allocation)
        return CUDA_ERROR_OUT_OF_MEMORY;
    return fg_answer(status, result, &allocation->address, sizeof allocation->address);
}

static CUresult deallocate(u64 address, bool is_pinned) {
    FG_LOCKED CUresult status = fg_enter_context();
    if (status || !address)
        return status;
    struct fg_allocation *allocation = fg_memory_at(fg_current(), address, 1);
    if (!allocation || allocation->address != address || allocation->kind == FG_MODULE_MEMORY ||
        is_pinned != (allocation->kind == FG_PINNED_MEMORY))
        return CUDA_ERROR_INVALID_VALUE;
    fg_log("free bytes=%lu", allocation->size);
    status = fg_finish_all(fg_current());
    fg_handle_free(fg_current(), allocation);
    return status;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size) {
    return allocate(address, FG_DEVICE_MEMORY, size);
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags) {
    if (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST)
        return CUDA_ERROR_INVALID_VALUE;
    return allocate(address, FG_MANAGED_MEMORY, size);
}

CUresult cuMemAllocHost(void **pointer, size_t size) {
    return allocate((void *)pointer, FG_PINNED_MEMORY, size);
}

CUresult cuMemHostAlloc(void **pointer, size_t size, unsigned flags) {
    unsigned known =
        CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED;
    return flags & ~known ? CUDA_ERROR_INVALID_VALUE : cuMemAllocHost(pointer, size);
}

CUresult cuMemFree(CUdeviceptr address) {
    return deallocate(address, false);
}

CUresult cuMemFreeHost(void *pointer) {
    return deallocate((uintptr_t)pointer, true);
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *address, void *pointer, unsigned flags) {
    FG_LOCKED CUresult status = fg_enter_context();
    if (status)
        return status;
    const struct fg_allocation *allocation = fg_memory_at(fg_current(), (uintptr_t)pointer, 1);
    if (flags || !allocation || allocation->kind != FG_PINNED_MEMORY)
        return CUDA_ERROR_INVALID_VALUE;
    return fg_answer(status, address, (const void *)&pointer, sizeof *address);
}

CUresult cuMemGetInfo(size_t *available, size_t *total) {
    FG_LOCKED CUresult status = fg_enter_context();
    if (status || !available || !total)
        return status ? status : CUDA_ERROR_INVALID_VALUE;
    *total = fg_settings.memory;
    *available = fg_settings.memory - bytes_in_use[fg_current()->physical];
    return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange(CUdeviceptr *base, size_t *size, CUdeviceptr address) {
    FG_LOCKED CUresult status = fg_enter_context();
    const struct fg_allocation *allocation = status ? NULL : fg_memory_at(fg_current(), address, 1);
    if (!allocation)
        return status ? status : CUDA_ERROR_NOT_FOUND;
    if (base)
        *base = allocation->address;
    if (size)
        *size = allocation->size;
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr address) {
    FG_LOCKED CUresult status = fg_enter_context();
    CUcontext context = fg_current();
    const struct fg_allocation *allocation = status ? NULL : fg_memory_at(context, address, 1);
    if (!allocation)
        return status ? status : CUDA_ERROR_INVALID_VALUE;
    unsigned type =
        allocation->kind == FG_PINNED_MEMORY ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    unsigned is_managed = allocation->kind == FG_MANAGED_MEMORY;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return fg_answer(status, data, &context, sizeof(CUcontext));
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return fg_answer(status, data, &type, sizeof type);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        return fg_answer(status, data, &address, sizeof address);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        return fg_answer(is_on_device(allocation->kind) ? CUDA_ERROR_INVALID_VALUE : status, data,
                         &address, sizeof address);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        return fg_answer(status, data, &is_managed, sizeof is_managed);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return fg_answer(status, data, &context->device, sizeof context->device);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        return fg_answer(status, data, &allocation->address, sizeof allocation->address);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        return fg_answer(status, data, &allocation->size, sizeof allocation->size);
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}
