#include "worker/cuda/driver.h"

#include "worker/cuda/toolkit.h"

#include <dlfcn.h>
#include <stdlib.h>

#define SYMBOL(field, name, suffix, ...) {#name suffix, offsetof(struct fc_driver, field)},
static const struct fc_symbol symbols[] = {FC_DRIVER_CALLS(SYMBOL){0}};

const char *fc_driver_error_name(const struct fc_driver *driver, fc_cu_result result) {
    const char *name = NULL;
    bool known = driver->error_name(result, &name) == FC_CUDA_SUCCESS && name;
    return known ? name : "an error that the driver cannot name";
}

static bool fail_as_stub(const struct fc_driver *driver, farcall_error **error) {
    return fc_fail(error, FARCALL_NO_GPU,
                   "%s is the CUDA toolkit's stub library, which is only for linking, and not a "
                   "driver. Take its folder out of LD_LIBRARY_PATH (--setup can do that on the "
                   "workers), or use --device cpu",
                   driver->path);
}

bool fc_driver_load(struct fc_driver *driver, farcall_error **error) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return fc_fail(error, FARCALL_NO_GPU,
                       "no NVIDIA driver (%s). Choose nodes that have GPUs with -p or --gres "
                       "gpu:1, let a container see the driver (apptainer's --nv), or use "
                       "--device cpu",
                       dlerror());
    driver->path = fc_library_path(library);
    driver->version = 0;
    const char *missing = fc_library_bind(library, symbols, driver);
    if (driver->get_version && driver->get_version(&driver->version) == FC_CUDA_ERROR_STUB_LIBRARY)
        return fail_as_stub(driver, error);
    if (driver->version > 0 && driver->version < FC_OLDEST_DRIVER)
        return fc_fail(error, FARCALL_NO_GPU,
                       "the NVIDIA driver %s is for CUDA %d.%d, and Farcall needs %d.%d (driver "
                       "470) or newer. Choose other nodes with -p or -C, or use --device cpu",
                       driver->path, FC_VERSION_PARTS(driver->version),
                       FC_VERSION_PARTS(FC_OLDEST_DRIVER));
    if (missing)
        return fc_fail(error, FARCALL_NO_GPU,
                       "%s is not a whole NVIDIA driver: it lacks %s. Check LD_LIBRARY_PATH, or "
                       "use --device cpu",
                       driver->path, missing);
    return true;
}

static bool fail_without_device(const struct fc_driver *driver, farcall_error **error) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible)
        return fc_fail(error, FARCALL_NO_GPU,
                       "the NVIDIA driver %s finds no GPU that matches \"%s\" from "
                       "CUDA_VISIBLE_DEVICES, which may come from another host or job. %s",
                       driver->path, visible, FC_ASK_FOR_A_GPU);
    return fc_fail(error, FARCALL_NO_GPU,
                   "the NVIDIA driver %s finds no GPU: this host has none, or none was granted "
                   "to this job. %s",
                   driver->path, FC_ASK_FOR_A_GPU);
}

static const char *start_advice(fc_cu_result result) {
    switch (result) {
    case FC_CUDA_ERROR_UNKNOWN:
        return "Usually the nvidia_uvm kernel module is not loaded, /dev/nvidia-uvm cannot be "
               "opened, or a GPU needs a reset. Tell the node's administrator, avoid the node "
               "with --slurm-args '--exclude=NODE'";
    case FC_CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    case FC_CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
        return "This library does not match the kernel's NVIDIA module. Take any CUDA \"compat\" "
               "folder out of LD_LIBRARY_PATH, have the node rebooted if its driver was updated";
    case FC_CUDA_ERROR_SYSTEM_NOT_READY:
        return "The node's NVIDIA fabric manager is probably not running. Tell the node's "
               "administrator";
    case FC_CUDA_ERROR_MPS_CONNECTION_FAILED:
        return "The MPS daemon does not answer. Check CUDA_MPS_PIPE_DIRECTORY";
    case FC_CUDA_ERROR_OUT_OF_MEMORY:
        return "CUDA reserves much address space. Lift any `ulimit -v`, raise --mem";
    default:
        return "See what nvidia-smi says on that host";
    }
}

bool fc_driver_start(const struct fc_driver *driver, farcall_error **error) {
    fc_cu_result result = driver->init(0);
    int count = 0;
    if (result == FC_CUDA_SUCCESS)
        result = driver->device_count(&count);
    if (result == FC_CUDA_SUCCESS && count > 0)
        return true;
    if (result == FC_CUDA_ERROR_STUB_LIBRARY)
        return fail_as_stub(driver, error);
    if (result == FC_CUDA_SUCCESS || result == FC_CUDA_ERROR_NO_DEVICE ||
        result == FC_CUDA_ERROR_INVALID_DEVICE)
        return fail_without_device(driver, error);
    return fc_fail(error, FARCALL_NO_GPU,
                   "the NVIDIA driver %s failed to start with error %u (%s). %s, or use "
                   "--device cpu",
                   driver->path, result, fc_driver_error_name(driver, result),
                   start_advice(result));
}
