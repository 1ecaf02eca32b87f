/* What stored samples need on a GPU: the kernels that write or reduce them, and a buffer with the
 * cuRAND generator that fills it. All of that is kept from one task of a job to the next, and is
 * freed soon after the last. */
#ifndef FC_WORKER_STORED_BAY_H
#define FC_WORKER_STORED_BAY_H

#include "worker/cpu/cpu.h"
#include "worker/cuda/backend.h"
#include "worker/cuda/entry.h"
#include "worker/cuda/variant.h"
#include "worker/stored/stored.h"
#include "worker/stored/tap.h"

/* What cuRAND's trial takes in one call. */
#define FC_BAY_LEAST_ROWS 3

struct fc_bay_kernel {
    fc_cu_module module; /* NULL until it is needed */
    struct fc_entry entry;
};

struct fc_bay {
    struct fc_gpu *gpu;
    struct fc_device *device;
    struct fc_gpu_tenant tenant;
    struct fc_bay_kernel kernels[FC_VARIANT_NUMBERS];
    struct fc_tap tap; /* its buffer is the bay's */
    size_t buffer_bytes;

    /* As fc_bay_prepare left them. */
    const struct fc_stored_order *order;
    struct fc_bay_kernel *kernel; /* NULL for cuRAND's samples that are only fetched */
    struct fc_gpu_binning binning;
};

/* The kernel that reduces values of the variant's type, whatever their distribution, or with no
 * wants the one that writes its stream. The program points into `source`. */
struct fc_cuda_program fc_bay_program(struct fc_variant variant, struct fc_variant_source *source);

/* The bay stays where it is until it is released. */
void fc_bay_init(struct fc_bay *bay, struct fc_gpu *gpu, const struct fc_curand *curand);
void fc_bay_release(struct fc_bay *bay);

/* Loads the order's kernel, and gives the tap room for so many rows if the GPU has it. */
bool fc_bay_prepare(struct fc_bay *bay, const struct fc_stored_order *order, uint64_t rows,
                    farcall_error **error);

/* For the fused engine: makes the order's elements and brings them to the host. */
bool fc_bay_write(const struct fc_bay *bay, farcall_error **error);

/* For an order with a summary: adds cuRAND's samples first .. first + count - 1 to `summary`. */
bool fc_bay_reduce(struct fc_bay *bay, uint64_t first, uint64_t count, struct fc_summary *summary,
                   farcall_error **error);

/* Brings those samples to the host. */
bool fc_bay_fetch(struct fc_bay *bay, uint64_t first, uint64_t count, void *into,
                  farcall_error **error);

/* A jump and a second call both continue what one call gives, uniforms are the host generator's,
 * and the bay reduces as the CPU does. The bay is prepared for an order of cuRAND's. */
bool fc_trial_pass(struct fc_bay *bay, const struct fc_cpu *cpu, farcall_error **error);

/* `taps` has one for each of the back end's threads. They start with only `curand` set, and keep
 * their places and buffers from one order to the next. */
bool fc_stored_on_cpu(struct fc_cpu *cpu, struct fc_tap *taps, unsigned threads,
                      const struct fc_stored_order *order, farcall_error **error);

/* Adds values of the reduction's type, which are samples first .. first + count - 1. */
void fc_stored_add(const struct fc_cpu *cpu, const struct fc_reduction *reduction, uint64_t first,
                   const void *values, size_t count, struct fc_summary *summary);

#endif
