/* Copies and fills. */
#include "tests/fakegpu/driver/driver.h"

#include <string.h>

enum side {
    HOST,
    DEVICE,
    EITHER
};

struct copy {
    struct fg_work work;
    u8 *to;
    const u8 *from;
    size_t size;
    bool is_to_host;
    u8 staged[];
};

struct fill {
    struct fg_work work;
    u8 *to;
    size_t count, width;
    u32 pattern;
};

static CUresult run_copy(CUcontext context, struct fg_work *work) {
    const struct copy *copy = (struct copy *)work;
    memmove(copy->to, copy->from, copy->size);
    if (copy->is_to_host && fg_fault_fires(FG_CORRUPT, context->physical))
        for (size_t i = 0; i < copy->size; i += 4)
            copy->to[i] ^= 1;
    return CUDA_SUCCESS;
}

static bool is_host_address(u64 address) {
    return address >> FG_REGION_SHIFT < FG_SHARED_WINDOW;
}

/* NULL unless the whole range is of the kind that the call expects. */
static u8 *locate(u64 address, size_t size, enum side side) {
    if (side == HOST && !is_host_address(address))
        return NULL;
    if (side == DEVICE || !is_host_address(address) || fg_memory_at(fg_current(), address, 1))
        return fg_memory_bytes(fg_current(), address, size);
    return (u8 *)(uintptr_t)address;
}

static CUresult submit_copy(u64 to, enum side to_side, u64 from, enum side from_side, size_t size,
                            CUstream stream) {
    FG_LOCKED CUresult status = fg_enter_context();
    if (status || !size)
        return status;
    u8 *target = locate(to, size, to_side), *source = locate(from, size, from_side);
    if (!target || !source)
        return CUDA_ERROR_INVALID_VALUE;
    if (is_host_address(to))
        fg_log("fetch bytes=%zu to=%s", size,
               fg_memory_at(fg_current(), to, size) ? "pinned" : "pageable");
    /* Pageable memory is read during the call, and pinned memory when the copy runs. */
    bool is_pageable = !fg_memory_at(fg_current(), from, size);
    struct copy *copy = fg_allocate(sizeof *copy + (is_pageable ? size : 0));
    *copy = (struct copy){{.run = run_copy}, target, source, size, is_host_address(to)};
    if (is_pageable)
        copy->from = memcpy(copy->staged, source, size);
    return fg_submit(fg_current(), stream, &copy->work);
}

static CUresult finished(CUresult status) {
    return status ? status : cuStreamSynchronize(NULL);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
    return submit_copy(to, DEVICE, (uintptr_t)from, HOST, size, stream);
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream stream) {
    return submit_copy((uintptr_t)to, HOST, from, DEVICE, size, stream);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    return submit_copy(to, DEVICE, from, DEVICE, size, stream);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    return submit_copy(to, EITHER, from, EITHER, size, stream);
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t size) {
    return finished(cuMemcpyHtoDAsync(to, from, size, NULL));
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t size) {
    return finished(cuMemcpyDtoHAsync(to, from, size, NULL));
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size) {
    return finished(cuMemcpyAsync(to, from, size, NULL));
}

/* Copies within a device and fills do not make the host wait, whatever their names say. */
CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t size) {
    return cuMemcpyDtoDAsync(to, from, size, NULL);
}

static CUresult run_fill(CUcontext context, struct fg_work *work) {
    (void)context;
    const struct fill *fill = (struct fill *)work;
    if (fill->width == 1)
        memset(fill->to, (int)fill->pattern, fill->count);
    else
        for (size_t i = 0; i < fill->count; i++)
            memcpy(fill->to + i * fill->width, &fill->pattern, fill->width);
    return CUDA_SUCCESS;
}

static CUresult submit_fill(u64 to, u32 pattern, size_t width, size_t count, CUstream stream) {
    FG_LOCKED CUresult status = fg_enter_context();
    if (status || !count)
        return status;
    u8 *target = locate(to, count * width, DEVICE);
    if (!target || to % width || count > SIZE_MAX / width)
        return CUDA_ERROR_INVALID_VALUE;
    fg_log("fill bytes=%zu", count * width);
    struct fill *fill = fg_allocate(sizeof *fill);
    *fill = (struct fill){{.run = run_fill}, target, count, width, pattern};
    return fg_submit(fg_current(), stream, &fill->work);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
    return submit_fill(to, value, sizeof value, count, stream);
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t count) {
    return submit_fill(to, value, sizeof value, count, NULL);
}

CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream) {
    return submit_fill(to, value, sizeof value, count, stream);
}

CUresult cuMemsetD16(CUdeviceptr to, unsigned short value, size_t count) {
    return submit_fill(to, value, sizeof value, count, NULL);
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
    return submit_fill(to, value, sizeof value, count, stream);
}

CUresult cuMemsetD32(CUdeviceptr to, unsigned value, size_t count) {
    return submit_fill(to, value, sizeof value, count, NULL);
}
