/* The inside of struct fc_gpu_kernel, for the two ways in which one runs. */
#ifndef FC_WORKER_KERNEL_GPU_KERNEL_H
#define FC_WORKER_KERNEL_GPU_KERNEL_H

#include "worker/cuda/entry.h"
#include "worker/kernel/on_gpu.h"
#include "worker/pace.h"

/* A wave's samples are enough to tell how long more will take. */
#define FC_GPU_KERNEL_GROWTH 4096

struct fc_gpu_kernel {
    struct fc_device *device;
    struct fc_results *results;
    struct fc_module module;
    struct fc_entry entry;
    struct fc_entry measuring; /* with FC_WANT_MEASURES */
    struct fc_entry binding;   /* if it has data */
    struct fc_data_views bound;
    unsigned params, columns, data_count, wants;
    bool borrows_stack;
    size_t stack_bytes; /* of a thread, if the kernel may recurse */
};

/* gpu_rounds.c: a round is some launches and one wait for them. Only its first launch stores
 * samples, which are the first `stored_count` of its piece. Each step is given the caller's `run`.
 */
struct fc_round_steps {
    bool (*begin)(void *run, uint64_t stored_count, farcall_error **error);
    bool (*launch)(void *run, struct fc_piece piece, uint64_t stored_count, farcall_error **error);

    /* After the wait. `done` covers all of the round's launches. */
    void (*deliver)(void *run, struct fc_piece done, uint64_t stored_count);
};

/* All of the run's memory has to be allocated by now, as making room takes the stack away. */
bool fc_gpu_run_rounds(struct fc_gpu_kernel *kernel, const struct fc_kernel_range *range,
                       struct fc_pace_limits limits, const struct fc_round_steps *steps, void *run,
                       farcall_error **error);

/* A grid of this height, each of whose rows makes `count` samples in at most so many blocks. */
struct fc_grid fc_gpu_kernel_grid(const struct fc_gpu_kernel *kernel, unsigned height,
                                  unsigned most_blocks, uint64_t count);

/* gpu_sums.c: the host's side of kernels/gpu/user.cu. */
bool fc_gpu_run_sums(struct fc_gpu_kernel *kernel, const struct fc_kernel_job *jobs,
                     unsigned points, const struct fc_kernel_range *range, farcall_error **error);

/* gpu_measures.c: the host's side of kernels/gpu/measuring.cu. */
bool fc_gpu_run_measures(struct fc_gpu_kernel *kernel, struct fc_gpu_memory *memory,
                         const struct fc_kernel_job *job, const struct fc_kernel_range *range,
                         farcall_error **error);

#endif
