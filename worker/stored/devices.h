/* Stored samples on each kind of device, for this folder alone. A GPU's kernels, buffer and cuRAND
 * generator are kept from one task of a job to the next, and are freed soon after the last. On a
 * CPU each thread has a host generator of its own. */
#ifndef FC_WORKER_STORED_DEVICES_H
#define FC_WORKER_STORED_DEVICES_H

#include "worker/cpu/cpu.h"
#include "worker/cuda/backend.h"
#include "worker/cuda/fused.h"
#include "worker/stored/reader.h"
#include "worker/stored/stored.h"

/* What cuRAND's check takes in one call. */
#define FC_LEAST_ROWS 3

struct fc_stored_kernel {
    fc_cu_module module; /* NULL until it is needed */
    struct fc_entry entry;
};

struct fc_stored_gpu {
    struct fc_gpu *gpu;
    struct fc_device *device;
    struct fc_gpu_resource resource;
    struct fc_stored_kernel kernels[FC_VARIANT_NUMBERS];
    struct fc_curand_reader reader; /* whose buffer belongs to this struct */
    size_t buffer_bytes;

    /* As fc_stored_gpu_prepare left them. */
    const struct fc_stored_request *request;
    struct fc_stored_kernel *kernel; /* NULL for cuRAND's samples that are only fetched */
    struct fc_gpu_binning binning;
};

/* The kernel that reduces values of the variant's type, whatever their distribution, or with no
 * wants the one that writes its stream. The program points into `source`. */
struct fc_cuda_program fc_stored_program(struct fc_variant variant,
                                         struct fc_variant_source *source);

/* It must not move until it is released. */
void fc_stored_gpu_init(struct fc_stored_gpu *state, struct fc_gpu *gpu,
                        const struct fc_curand *curand);
void fc_stored_gpu_release(struct fc_stored_gpu *state);

/* Loads the request's kernel, and gives the reader room for so many rows if the GPU has it. */
bool fc_stored_gpu_prepare(struct fc_stored_gpu *state, const struct fc_stored_request *request,
                           uint64_t rows, farcall_error **error);

/* For the fused engine: makes the request's elements and brings them to the host. */
bool fc_stored_gpu_write(const struct fc_stored_gpu *state, farcall_error **error);

/* For a request with a summary: adds cuRAND's samples first .. first + count - 1 to `summary`. */
bool fc_stored_gpu_reduce(struct fc_stored_gpu *state, uint64_t first, uint64_t count,
                          struct fc_summary *summary, farcall_error **error);

/* Brings those samples to the host. */
bool fc_stored_gpu_fetch(struct fc_stored_gpu *state, uint64_t first, uint64_t count, void *into,
                         farcall_error **error);

/* A jump and a second call both continue what one call gives, uniforms are the host generator's,
 * and the GPU reduces as the CPU does. The state is prepared for a request of cuRAND's. */
bool fc_stored_gpu_check(struct fc_stored_gpu *state, const struct fc_cpu *cpu,
                         farcall_error **error);

/* `readers` has one for each of the back end's threads. They start with only `curand` set, and keep
 * their places and buffers from one request to the next. */
bool fc_stored_on_cpu(struct fc_cpu *cpu, struct fc_curand_reader *readers,
                      const struct fc_stored_request *request, farcall_error **error);

/* Adds values of the reduction's type, which are samples first .. first + count - 1. */
void fc_stored_add(const struct fc_cpu *cpu, const struct fc_reduction *reduction, uint64_t first,
                   const void *values, size_t count, struct fc_summary *summary);

#endif
