/* Kernels: their attributes, their occupancy and their launches. */
#include "tests/fakegpu/driver/driver.h"

#include <string.h>
#include <unistd.h>

struct launch {
    struct fg_work work;
    struct fg_grid grid;
    const struct fg_function *function;
    bool is_doomed;
    _Alignas(16) u8 parameters[];
};

static CUresult enter_kernel(CUfunction kernel) {
    CUresult status = fg_enter_context();
    return !status && !fg_handle_is_live(fg_current(), kernel, FG_KERNEL)
               ? CUDA_ERROR_INVALID_HANDLE
               : status;
}

static u32 least(u32 a, u32 b) {
    return a < b ? a : b;
}

/* Registers go to a thread in eights, from one of four equal banks. */
static u32 warps_with_registers(CUfunction kernel) {
    u32 per_warp = (kernel->uses.registers + 7) / 8 * 8 * 32;
    return FG_REGISTERS / 4 / (per_warp ? per_warp : 1) * 4;
}

static u32 max_threads(CUfunction kernel) {
    u32 declared = kernel->function->max_threads;
    return least(least(warps_with_registers(kernel) * 32, FG_MAX_THREADS),
                 declared ? declared : FG_MAX_THREADS);
}

static u32 resident_blocks(CUfunction kernel, u32 threads, size_t dynamic_shared) {
    if (threads > max_threads(kernel) || dynamic_shared > kernel->max_dynamic_shared)
        return 0;
    struct fg_limits limits = fg_limits();
    u32 shared = kernel->uses.shared + (u32)dynamic_shared + limits.reserved_shared;
    u32 blocks = least(warps_with_registers(kernel), limits.threads / 32) / ((threads + 31) / 32);
    return least(least(blocks, limits.blocks), limits.shared / (shared ? shared : 1));
}

static int constant_bytes(const struct fg_program *program) {
    u64 total = 0;
    for (u32 i = 0; i < program->variable_count; i++)
        total += program->variables[i].is_constant ? program->variables[i].size : 0;
    return (int)total;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction kernel) {
    FG_LOCKED CUresult status = enter_kernel(kernel);
    if (status)
        return status;
    const int answers[] = {
        [CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = (int)max_threads(kernel),
        [CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES] = (int)kernel->uses.shared,
        [CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES] = constant_bytes(&kernel->module->program),
        [CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES] = (int)kernel->uses.local,
        [CU_FUNC_ATTRIBUTE_NUM_REGS] = (int)kernel->uses.registers,
        [CU_FUNC_ATTRIBUTE_PTX_VERSION] = kernel->module->program.target,
        [CU_FUNC_ATTRIBUTE_BINARY_VERSION] = kernel->module->architecture,
        [CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = (int)kernel->max_dynamic_shared,
        [CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT] = CU_SHAREDMEM_CARVEOUT_DEFAULT,
    };
    if ((size_t)attribute >= sizeof answers / sizeof *answers)
        return CUDA_ERROR_INVALID_VALUE;
    return fg_answer(status, value, &answers[attribute], sizeof *value);
}

CUresult cuFuncSetAttribute(CUfunction kernel, CUfunction_attribute attribute, int value) {
    FG_LOCKED CUresult status = enter_kernel(kernel);
    if (status || attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
        return status;
    int room = fg_limits().shared - fg_limits().reserved_shared - (int)kernel->uses.shared;
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || value < 0 || value > room)
        return CUDA_ERROR_INVALID_VALUE;
    kernel->max_dynamic_shared = value;
    return CUDA_SUCCESS;
}

CUresult cuFuncSetCacheConfig(CUfunction kernel, CUfunc_cache preference) {
    FG_LOCKED CUresult status = enter_kernel(kernel);
    return !status && preference > CU_FUNC_CACHE_PREFER_EQUAL ? CUDA_ERROR_INVALID_VALUE : status;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction kernel, int threads,
                                                     size_t dynamic_shared) {
    FG_LOCKED CUresult status = enter_kernel(kernel);
    if (status || !blocks || threads <= 0)
        return status ? status : CUDA_ERROR_INVALID_VALUE;
    *blocks = (int)resident_blocks(kernel, threads, dynamic_shared);
    return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxPotentialBlockSize(int *blocks, int *threads, CUfunction kernel,
                                          CUoccupancyB2DSize shared_for, size_t dynamic_shared,
                                          int limit) {
    FG_LOCKED CUresult status = enter_kernel(kernel);
    if (status || !blocks || !threads || limit < 0)
        return status ? status : CUDA_ERROR_INVALID_VALUE;
    *blocks = *threads = 0;
    for (int size = (int)least(max_threads(kernel), limit ? limit : FG_MAX_THREADS); size > 0;
         size = (size - 1) / 32 * 32) {
        int count =
            FG_MULTIPROCESSORS *
            (int)resident_blocks(kernel, size, shared_for ? shared_for(size) : dynamic_shared);
        if (count * size > *blocks * *threads) {
            *blocks = count;
            *threads = size;
        }
    }
    return CUDA_SUCCESS;
}

static u8 *host_memory(void *context, u64 address, u64 size) {
    u8 *bytes = fg_memory_bytes(context, address, size);
    return (uintptr_t)bytes == address ? bytes : NULL;
}

static CUresult report(const char *kernel, const struct fg_crash *crash) {
    static const struct {
        CUresult status;
        const char *what;
    } outcomes[] = {
        [FG_BAD_ADDRESS] = {CUDA_ERROR_ILLEGAL_ADDRESS, "an access out of bounds"},
        [FG_MISALIGNED] = {CUDA_ERROR_MISALIGNED_ADDRESS, "a misaligned access"},
        [FG_STACK_OVERFLOW] = {CUDA_ERROR_ILLEGAL_ADDRESS, "a stack overflow"},
        [FG_BAD_JUMP] = {CUDA_ERROR_INVALID_PC, "a jump to nowhere"},
        [FG_BAD_MASK] = {CUDA_ERROR_ILLEGAL_INSTRUCTION, "a bad warp mask or barrier"},
        [FG_TRAP] = {CUDA_ERROR_LAUNCH_FAILED, "a trap"},
        [FG_ASSERTION] = {CUDA_ERROR_ASSERT, "a failed assertion"},
        [FG_DEADLOCK] = {CUDA_ERROR_LAUNCH_FAILED, "threads that wait for each other for ever"},
    };
    fg_complain("%s: %s (%#lx) in block %u,%u,%u, thread %u,%u,%u", kernel,
                outcomes[crash->fault].what, crash->address, crash->block[0], crash->block[1],
                crash->block[2], crash->thread[0], crash->thread[1], crash->thread[2]);
    return outcomes[crash->fault].status;
}

static CUresult run_launch(CUcontext context, struct fg_work *work) {
    struct launch *launch = (struct launch *)work;
    if (launch->is_doomed)
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    context->regions[FG_PARAMETER_REGION] =
        (struct fg_region){launch->parameters, launch->function->parameter_bytes, 0};
    struct fg_crash crash;
    u64 started = fg_nanoseconds();
    if (!fg_grid_run(&launch->grid, &crash))
        return report(launch->function->name, &crash);
    if (fg_settings.slowdown > 1)
        usleep((fg_settings.slowdown - 1) * (fg_nanoseconds() - started) / 1000);
    return CUDA_SUCCESS;
}

static CUresult check_shape(CUfunction kernel, const struct fg_grid *grid) {
    static const u32 most_blocks[] = {INT32_MAX, UINT16_MAX, UINT16_MAX};
    static const u32 most_threads[] = {FG_MAX_THREADS, FG_MAX_THREADS, 64};
    const struct fg_function *function = kernel->function;
    for (int i = 0; i < 3; i++)
        if (!grid->blocks[i] || grid->blocks[i] > most_blocks[i] || !grid->threads[i] ||
            grid->threads[i] > most_threads[i] ||
            (function->required_threads[i] && function->required_threads[i] != grid->threads[i]))
            return CUDA_ERROR_INVALID_VALUE;
    u32 threads = grid->threads[0] * grid->threads[1] * grid->threads[2];
    if (threads > FG_MAX_THREADS || (function->max_threads && threads > function->max_threads) ||
        grid->dynamic_shared > kernel->max_dynamic_shared || kernel->uses.local > FG_LOCAL_BYTES)
        return CUDA_ERROR_INVALID_VALUE;
    return threads > max_threads(kernel) ? CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES : CUDA_SUCCESS;
}

/* The packed parameters that `extra` describes, or NULL if they are missing or of another size. */
static const void *packed_parameters(void **extra, size_t expected) {
    const void *buffer = NULL;
    const size_t *size = NULL;
    for (; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2)
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            size = extra[1];
    return size && *size == expected ? buffer : NULL;
}

static CUresult submit(CUfunction kernel, const struct fg_grid *grid, CUstream stream,
                       void **parameters, void **extra) {
    const struct fg_function *function = kernel->function;
    const void *packed = packed_parameters(extra, function->parameter_bytes);
    if ((parameters && extra) || (function->parameter_count && !parameters && !packed))
        return CUDA_ERROR_INVALID_VALUE;
    struct launch *launch = fg_allocate(sizeof *launch + function->parameter_bytes);
    *launch = (struct launch){
        {.run = run_launch}, *grid, function, fg_fault_fires(FG_STICKY, fg_current()->physical)};
    if (packed)
        memcpy(launch->parameters, packed, function->parameter_bytes);
    for (u32 i = 0; parameters && i < function->parameter_count; i++)
        memcpy(launch->parameters + function->parameters[i].offset, parameters[i],
               function->parameters[i].size);
    u32 full_block = least(max_threads(kernel), 256);
    fg_log("launch kernel=%s device=%d blocks=%u threads=%u rows=%u wave=%u", function->name,
           fg_current()->physical, grid->blocks[0], grid->threads[0], grid->blocks[1],
           FG_MULTIPROCESSORS * full_block *
               resident_blocks(kernel, full_block, grid->dynamic_shared));
    return fg_submit(fg_current(), stream, &launch->work);
}

CUresult cuLaunchKernel(CUfunction kernel, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z,
                        unsigned threads_x, unsigned threads_y, unsigned threads_z,
                        unsigned dynamic_shared, CUstream stream, void **parameters, void **extra) {
    FG_LOCKED CUresult status = enter_kernel(kernel);
    if (status)
        return status;
    u64 local = kernel->declared_local + fg_current()->stack_bytes;
    const struct fg_grid grid = {
        .code = kernel->code,
        .blocks = {blocks_x, blocks_y, blocks_z},
        .threads = {threads_x, threads_y, threads_z},
        .multiprocessors = FG_MULTIPROCESSORS,
        .regions = fg_current()->regions,
        .globals = kernel->module->globals,
        .shared_sizes = kernel->module->program.shared_sizes,
        .shared_count = kernel->module->program.shared_count,
        .dynamic_shared = dynamic_shared,
        .local_bytes = local < FG_LOCAL_BYTES ? local : FG_LOCAL_BYTES,
        .host_memory = host_memory,
        .owner = fg_current(),
    };
    status = check_shape(kernel, &grid);
    /* A driver enlarges the stacks for a kernel that needs it, and leaves them so. */
    if (!status && kernel->uses.local > fg_current()->reserved_stack &&
        !fg_reserve_stack(fg_current(), kernel->uses.local))
        status = CUDA_ERROR_OUT_OF_MEMORY;
    return status ? status : submit(kernel, &grid, stream, parameters, extra);
}
