/* The CUDA driver as one table of functions, declared here so that the build needs no toolkit.
 * tests/gpu/test_declarations.c holds all of it against NVIDIA's headers. */
#ifndef FC_WORKER_DRIVER_H
#define FC_WORKER_DRIVER_H

#include "proto/error.h"

#include <stddef.h>

#define FC_OLDEST_DRIVER 11040

typedef unsigned fc_cu_result;
typedef unsigned long long fc_cu_pointer;
typedef struct CUctx_st *fc_cu_context;
typedef struct CUmod_st *fc_cu_module;
typedef struct CUfunc_st *fc_cu_function;
typedef struct CUstream_st *fc_cu_stream;
typedef struct CUuuid_st fc_cu_uuid; /* 16 bytes */

/* X(NVIDIA's name, which is ours with FC_ before it; value) */
#define FC_DRIVER_CONSTANTS(X)                                                                     \
    X(CUDA_SUCCESS, 0)                                                                             \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2)                                                                 \
    X(CUDA_ERROR_STUB_LIBRARY, 34)                                                                 \
    X(CUDA_ERROR_DEVICE_UNAVAILABLE, 46)                                                           \
    X(CUDA_ERROR_NO_DEVICE, 100)                                                                   \
    X(CUDA_ERROR_INVALID_DEVICE, 101)                                                              \
    X(CUDA_ERROR_INVALID_IMAGE, 200)                                                               \
    X(CUDA_ERROR_NO_BINARY_FOR_GPU, 209)                                                           \
    X(CUDA_ERROR_INVALID_PTX, 218)                                                                 \
    X(CUDA_ERROR_JIT_COMPILER_NOT_FOUND, 221)                                                      \
    X(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222)                                                     \
    X(CUDA_ERROR_ILLEGAL_ADDRESS, 700)                                                             \
    X(CUDA_ERROR_HARDWARE_STACK_ERROR, 714)                                                        \
    X(CUDA_ERROR_LAUNCH_FAILED, 719)                                                               \
    X(CUDA_ERROR_SYSTEM_NOT_READY, 802)                                                            \
    X(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, 803)                                                      \
    X(CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE, 804)                                              \
    X(CUDA_ERROR_MPS_CONNECTION_FAILED, 805)                                                       \
    X(CUDA_ERROR_UNKNOWN, 999)                                                                     \
    X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                                                \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, 20)                                                        \
    X(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 39)                                      \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                                            \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                                            \
    X(CU_COMPUTEMODE_PROHIBITED, 2)                                                                \
    X(CU_COMPUTEMODE_EXCLUSIVE_PROCESS, 3)                                                         \
    X(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)                                                         \
    X(CU_MEMORYTYPE_HOST, 1)                                                                       \
    X(CU_LIMIT_STACK_SIZE, 0)                                                                      \
    X(CU_CTX_SCHED_BLOCKING_SYNC, 4)                                                               \
    X(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, 3)                                                       \
    X(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0)

/* X(our name, NVIDIA's name, the symbol's suffix, the CUDA version that brought it, parameters) */
#define FC_DRIVER_CALLS(X)                                                                         \
    X(init, cuInit, "", 2000, unsigned)                                                            \
    X(get_version, cuDriverGetVersion, "", 2020, int *)                                            \
    X(error_name, cuGetErrorName, "", 6000, fc_cu_result, const char **)                           \
    X(device_count, cuDeviceGetCount, "", 2000, int *)                                             \
    X(device_get, cuDeviceGet, "", 2000, int *, int)                                               \
    X(device_name, cuDeviceGetName, "", 2000, char *, int, int)                                    \
    X(device_uuid, cuDeviceGetUuid, "_v2", 11040, fc_cu_uuid *, int)                               \
    X(device_memory, cuDeviceTotalMem, "_v2", 3020, size_t *, int)                                 \
    X(device_attribute, cuDeviceGetAttribute, "", 2000, int *, unsigned, int)                      \
    X(context_set_flags, cuDevicePrimaryCtxSetFlags, "_v2", 11000, int, unsigned)                  \
    X(context_retain, cuDevicePrimaryCtxRetain, "", 7000, fc_cu_context *, int)                    \
    X(context_release, cuDevicePrimaryCtxRelease, "_v2", 11000, int)                               \
    X(context_set_current, cuCtxSetCurrent, "", 4000, fc_cu_context)                               \
    X(context_synchronize, cuCtxSynchronize, "", 2000, void)                                       \
    X(get_limit, cuCtxGetLimit, "", 3010, size_t *, unsigned)                                      \
    X(set_limit, cuCtxSetLimit, "", 3010, unsigned, size_t)                                        \
    X(pointer_attribute, cuPointerGetAttribute, "", 4000, void *, unsigned, fc_cu_pointer)         \
    X(stream_synchronize, cuStreamSynchronize, "", 2000, fc_cu_stream)                             \
    X(module_load, cuModuleLoadData, "", 2000, fc_cu_module *, const void *)                       \
    X(module_unload, cuModuleUnload, "", 2000, fc_cu_module)                                       \
    X(module_function, cuModuleGetFunction, "", 2000, fc_cu_function *, fc_cu_module,              \
      const char *)                                                                                \
    X(function_attribute, cuFuncGetAttribute, "", 2020, int *, unsigned, fc_cu_function)           \
    X(resident_blocks, cuOccupancyMaxActiveBlocksPerMultiprocessor, "", 6050, int *,               \
      fc_cu_function, int, size_t)                                                                 \
    X(launch, cuLaunchKernel, "", 4000, fc_cu_function, unsigned, unsigned, unsigned, unsigned,    \
      unsigned, unsigned, unsigned, fc_cu_stream, void **, void **)                                \
    X(allocate, cuMemAlloc, "_v2", 3020, fc_cu_pointer *, size_t)                                  \
    X(deallocate, cuMemFree, "_v2", 3020, fc_cu_pointer)                                           \
    X(allocate_pinned, cuMemHostAlloc, "", 2020, void **, size_t, unsigned)                        \
    X(deallocate_pinned, cuMemFreeHost, "", 2000, void *)                                          \
    X(fill, cuMemsetD8, "_v2", 3020, fc_cu_pointer, unsigned char, size_t)                         \
    X(copy_to_device, cuMemcpyHtoD, "_v2", 3020, fc_cu_pointer, const void *, size_t)              \
    X(queue_copy_to_host, cuMemcpyDtoHAsync, "_v2", 3020, void *, fc_cu_pointer, size_t,           \
      fc_cu_stream)                                                                                \
    X(copy_to_host, cuMemcpyDtoH, "_v2", 3020, void *, fc_cu_pointer, size_t)

#define FC_DRIVER_CONSTANT(name, value) FC_##name = (value),
enum {
    FC_DRIVER_CONSTANTS(FC_DRIVER_CONSTANT)
};

#define FC_DRIVER_FIELD(field, name, suffix, since, ...) fc_cu_result (*(field))(__VA_ARGS__);
struct fc_driver {
    const char *path;
    int version;
    FC_DRIVER_CALLS(FC_DRIVER_FIELD)
};

/* Opens libcuda without starting it. It stays open for good: its threads outlive any use of it.
 * Fails with FARCALL_NO_GPU. */
bool fc_driver_load(struct fc_driver *driver, farcall_error **error);

/* Calls cuInit, which reads CUDA_VISIBLE_DEVICES once for the life of the process. */
bool fc_driver_start(const struct fc_driver *driver, farcall_error **error);

/* Such as "CUDA_ERROR_NO_DEVICE". The text is static. */
const char *fc_driver_error_name(const struct fc_driver *driver, fc_cu_result result);

/* How to get a GPU from Slurm or do without, for the end of a message. */
#define FC_ASK_FOR_A_GPU                                                                           \
    "Ask Slurm for one (--gpus-per-task 1 or --gres gpu:1, with -p for a partition that has "      \
    "GPUs), or use --device cpu"

#endif
