#include "worker/cuda/entry.h"

#include "kernels/gpu/layout.h"

#include <assert.h>

static bool fail_to_fit(const struct fc_device *device, farcall_error **error) {
    return fc_fail(error, FARCALL_TASK_FAILED,
                   "%s has no room for one block of this kernel. Use fewer outputs or smaller "
                   "local arrays, or --device cpu",
                   device->name);
}

bool fc_entry_find(struct fc_entry *entry, const struct fc_device *device, fc_cu_module module,
                   const char *name, farcall_error **error) {
    const struct fc_driver *driver = &device->driver;
    *entry = (struct fc_entry){.threads = FC_GPU_BLOCK_THREADS};
    int most_threads = 0, local_bytes = 0;
    fc_cu_result result = driver->module_function(&entry->function, module, name);
    if (!result)
        result = driver->function_attribute(
            &most_threads, FC_CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, entry->function);
    if (!result)
        result = driver->function_attribute(&local_bytes, FC_CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
                                            entry->function);
    if (!fc_device_check(device, result, "loading a kernel", error))
        return false;
    entry->local_bytes = (unsigned)local_bytes;
    while (entry->threads > (unsigned)most_threads)
        entry->threads /= 2;
    return entry->threads >= FC_GPU_WARP_THREADS || fail_to_fit(device, error);
}

bool fc_entry_fit(struct fc_entry *entry, const struct fc_device *device, size_t shared_bytes,
                  farcall_error **error) {
    if (entry->wave_blocks && entry->shared_bytes == shared_bytes)
        return true;
    int each = 0;
    fc_cu_result result =
        device->driver.resident_blocks(&each, entry->function, (int)entry->threads, shared_bytes);
    if (!fc_device_check(device, result, "sizing a launch", error))
        return false;
    if (each < 1)
        return fail_to_fit(device, error);
    unsigned blocks = (unsigned)each * device->info.multiprocessors;
    entry->wave_blocks = blocks < FC_MAX_BLOCKS ? blocks : FC_MAX_BLOCKS;
    entry->shared_bytes = (unsigned)shared_bytes;
    return true;
}

bool fc_entry_launch(const struct fc_entry *entry, const struct fc_device *device,
                     struct fc_grid grid, void **arguments, farcall_error **error) {
    assert(grid.blocks && grid.points && grid.threads <= entry->threads);
    fc_cu_result result =
        device->driver.launch(entry->function, grid.blocks, grid.points, 1, grid.threads, 1, 1,
                              entry->shared_bytes, NULL, arguments, NULL);
    return fc_device_check(device, result, "launching a kernel", error);
}

struct fc_grid fc_entry_grid(const struct fc_entry *entry, uint64_t samples,
                             unsigned thread_samples) {
    uint64_t blocks = fc_divide_up(samples, (uint64_t)entry->threads * thread_samples);
    if (blocks > entry->wave_blocks)
        blocks = entry->wave_blocks;
    return (struct fc_grid){.blocks = (unsigned)blocks, .points = 1, .threads = entry->threads};
}
