#include "worker/kernel/gpu_kernel.h"

#include "kernels/gpu/measuring_layout.h"
#include "worker/kernel/build.h"
#include "worker/kernel/guard.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define USUAL_STACK_BYTES 1024
#define MOST_LOCAL_BYTES (512 << 10)

/* The driver sets local memory aside for all the threads that the GPU can hold, however few are
 * launched. Its refusal would read as a fault of the GPU. */
static bool locals_fit(const struct fc_device *device, uint64_t bytes, farcall_error **error) {
    uint64_t most = device->info.memory_bytes / 4 * 3 / device->info.resident_threads;
    most = MIN(most, MOST_LOCAL_BYTES);
    return bytes <= most || fc_fail(error, FARCALL_TASK_FAILED,
                                    "this kernel's local variables take %" PRIu64
                                    " bytes, and %s has room for %" PRIu64
                                    " for each thread. Use smaller arrays, make tables static "
                                    "const, or use --device cpu",
                                    bytes, device->name, most);
}

static bool find_entries(struct fc_gpu_kernel *kernel, farcall_error **error) {
    const struct fc_device *device = kernel->device;
    fc_cu_module module = kernel->module.handle;
    if (kernel->data_count &&
        !fc_entry_find(&kernel->binding, device, module, FC_BINDING_KERNEL, error))
        return false;
    if (kernel->wants == FC_WANT_MEASURES &&
        !fc_entry_find(&kernel->measuring, device, module, FC_MEASURING_KERNEL, error))
        return false;
    return fc_entry_find(&kernel->entry, device, module, FC_USER_KERNEL, error);
}

struct fc_gpu_kernel *fc_gpu_kernel_open(struct fc_gpu *gpu, const char *source,
                                         const struct fc_signature *signature, unsigned wants,
                                         farcall_error **error) {
    char *text = fc_gpu_text_of(source, wants, error);
    struct fc_gpu_kernel *kernel = text ? calloc(1, sizeof *kernel) : NULL;
    struct fc_cuda_program program = fc_program_of(text);
    bool is_loaded = kernel && fc_gpu_load(gpu, &program, &kernel->module, error);
    free(text);
    if (!is_loaded) {
        fc_error_set_no_memory(error);
        free(kernel);
        return NULL;
    }
    kernel->device = fc_gpu_device(gpu);
    kernel->results = fc_gpu_results(gpu);
    kernel->params = signature->params.count;
    kernel->columns = signature->columns;
    kernel->data_count = signature->data.count;
    kernel->wants = wants;
    if (!find_entries(kernel, error) ||
        !locals_fit(kernel->device, kernel->entry.local_bytes, error)) {
        fc_gpu_kernel_close(kernel);
        return NULL;
    }
    kernel->borrows_stack =
        kernel->module.may_recurse || kernel->entry.local_bytes > USUAL_STACK_BYTES;
    return kernel;
}

void fc_gpu_kernel_close(struct fc_gpu_kernel *kernel) {
    if (!kernel)
        return;
    fc_device_enter(kernel->device, NULL);
    kernel->device->driver.module_unload(kernel->module.handle);
    free(kernel);
}

bool fc_gpu_kernel_borrows_stack(const struct fc_gpu_kernel *kernel) {
    return kernel->borrows_stack;
}

static bool bind_data(struct fc_gpu_kernel *kernel, struct fc_gpu_memory *memory,
                      const struct fc_kernel_data *data, farcall_error **error) {
    struct fc_data_views views = {0};
    if (!fc_gpu_memory_place(memory, data, kernel->data_count, &views, error))
        return false;
    if (memcmp(&views, &kernel->bound, kernel->data_count * sizeof *views.items) == 0)
        return true;
    kernel->bound = views;
    return fc_entry_launch(&kernel->binding, kernel->device, (struct fc_grid){1, 1, 1},
                           (void *[]){&views}, error);
}

bool fc_gpu_kernel_run(struct fc_gpu_kernel *kernel, struct fc_gpu_memory *memory,
                       const struct fc_kernel_job *jobs, unsigned points,
                       const struct fc_kernel_range *range, farcall_error **error) {
    if (!fc_device_enter(kernel->device, error))
        return false;
    if (!kernel->data_count && kernel->wants != FC_WANT_MEASURES)
        return fc_gpu_run_sums(kernel, jobs, points, range, error);
    assert(points == 1 || kernel->wants != FC_WANT_MEASURES);
    bool has_run = bind_data(kernel, memory, jobs->data, error);
    if (has_run && kernel->wants == FC_WANT_MEASURES)
        has_run = fc_gpu_run_measures(kernel, memory, jobs, range, error);
    else if (has_run)
        has_run = fc_gpu_run_sums(kernel, jobs, points, range, error);
    fc_gpu_memory_end_run(memory);
    return has_run;
}

/* The errors that a kernel's own code brings about. They stay with the context. */
static bool is_fault_of_code(fc_cu_result result) {
    return result == FC_CUDA_ERROR_ILLEGAL_ADDRESS ||
           (result >= FC_CUDA_ERROR_HARDWARE_STACK_ERROR && result <= FC_CUDA_ERROR_LAUNCH_FAILED);
}

void fc_gpu_kernel_blame(const struct fc_gpu_kernel *kernel, farcall_error **error) {
    const struct fc_device *device = kernel->device;
    fc_cu_result result = device->driver.context_synchronize();
    struct fc_position *position = fc_guard_gpu_position();
    struct fc_sample_range launched = {position->first, position->count};
    position->count = 0;
    if (!is_fault_of_code(result))
        return;
    char recursion[96] = "", samples[80] = "";
    if (launched.count)
        snprintf(samples, sizeof samples, " in %s", fc_sample_range_words(launched).text);
    if (kernel->module.may_recurse)
        snprintf(recursion, sizeof recursion,
                 "recursion that overflows the %zu KiB of stack that a thread has, ",
                 kernel->stack_bytes >> 10);
    fc_error_set(
        error, FARCALL_GPU_FAULT,
        "the kernel crashed on the GPU with error %u (%s)%s. Look in it for %san index out "
        "of range, or a bad pointer. Only if it runs well on other GPUs, see what "
        "nvidia-smi -q says about %s (%s)",
        result, fc_driver_error_name(&device->driver, result), samples, recursion, device->name,
        device->uuid);
}
