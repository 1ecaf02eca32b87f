/* Copies what a plug-in's pointer leads to, on the host or the GPU, without trusting it. */
#include "worker/call/host.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

bool fc_memory_settle(struct fc_device *device, farcall_error **error) {
    if (!device)
        return true;
    const struct fc_driver *driver = &device->driver;
    fc_cu_result result = driver->context_set_current(device->context);
    if (!result)
        result = driver->context_synchronize();
    return !result || fc_fail(error, FARCALL_GPU_FAULT,
                              "its work on the GPU ended in error %u (%s), which costs the "
                              "context. --worker-prefix 'compute-sanitizer --target-processes all' "
                              "can find the line",
                              result, fc_driver_error_name(driver, result));
}

/* The kernel copies, so a bad address is an error and not a fault. Where a container forbids that
 * call, it is a fault, which costs the executor. The source is the call's local side, as the remote
 * one cannot be memory that a driver has mapped, which pinned memory may be. */
static bool copy_from_host(char *into, const char *from, size_t size) {
    while (size) {
        ssize_t copied = process_vm_writev(getpid(), &(struct iovec){(char *)from, size}, 1,
                                           &(struct iovec){into, size}, 1, 0);
        if (copied < 0 && from && (errno == EPERM || errno == ENOSYS))
            return memcpy(into, from, size) != NULL;
        if (copied <= 0)
            return false;
        into += copied;
        from += copied;
        size -= (size_t)copied;
    }
    return true;
}

bool fc_memory_is_readable(const void *address) {
    char byte;
    return copy_from_host(&byte, address, 1);
}

/* Managed memory counts as the device's. The driver refuses a pointer that it has never seen. */
static bool is_on_device(const struct fc_device *device, const void *address) {
    unsigned type = 0;
    return device &&
           !device->driver.pointer_attribute(&type, FC_CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                             (uintptr_t)address) &&
           type != FC_CU_MEMORYTYPE_HOST;
}

bool fc_memory_copy(struct fc_device *device, void *into, const void *from, size_t size,
                    farcall_error **error) {
    if (!size)
        return true;
    if (!fc_memory_settle(device, error))
        return false;
    if (!is_on_device(device, from))
        return copy_from_host(into, from, size) ||
               fc_fail(error, FARCALL_TASK_FAILED,
                       "the %zu bytes at 0x%jx are not all in host memory%s. " FC_HOST_ONLY_RULE
                       ". Check that it is still allocated, and that large",
                       size, (uintmax_t)(uintptr_t)from,
                       device ? ", nor in this GPU's" : ", and this worker has no GPU");
    fc_cu_result result = device->driver.copy_to_host(into, (uintptr_t)from, size);
    return !result || fc_fail(error, FARCALL_TASK_FAILED,
                              "the %zu bytes at %p are not all in one allocation on this GPU "
                              "(%s). " FC_HOST_ONLY_RULE ". Check the dtype and the shape",
                              size, from, fc_driver_error_name(&device->driver, result));
}
