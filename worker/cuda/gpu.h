/* The GPU back end: one GPU of this node, through the CUDA driver and NVRTC, both opened at run
 * time. Only the executor may use it, from one thread, and only one per process. */
#ifndef FC_WORKER_GPU_H
#define FC_WORKER_GPU_H

#include "kernels/summary.h"
#include "proto/error.h"

struct fc_gpu;

struct fc_gpu_request {
    unsigned slot;          /* which of the visible GPUs, from 0 */
    const char *cuda_home;  /* the toolkit that the user named, or NULL to search */
    bool keeps_all_visible; /* for a task that was granted them all */
};

/* Plain facts. Texts live as long as the back end. */
struct fc_gpu_info {
    const char *name, *uuid;
    uint64_t memory_bytes;
    int compute_major, compute_minor;
    unsigned multiprocessors;
    unsigned resident_threads; /* how many samples it takes to fill the GPU */
    unsigned visible_gpus;     /* before this process narrowed to one; 0 if it never saw them */
    const char *driver_path;
    int driver_version;     /* as CUDA counts: 12040 is 12.4 */
    const char *nvrtc_path; /* NULL where no suitable NVRTC was found */
    int nvrtc_version;
    const char *nvrtc_problem; /* why none was, and what to try; NULL where one was */
};

/* Elements first .. first + count - 1 of a stream. */
struct fc_stream_range {
    uint64_t first, count;
    bool may_stop; /* early, if they prove many. The summary's count says how many were added */
};

/* Narrows CUDA_VISIBLE_DEVICES to the slot's GPU and starts the driver, but makes no context.
 * Fails with FARCALL_NO_GPU and a message that gives the cause and what to try. A GPU with no
 * suitable NVRTC does open. A wedged driver makes this hang, so the caller needs a deadline. */
struct fc_gpu *fc_gpu_open(const struct fc_gpu_request *request, farcall_error **error);
void fc_gpu_close(struct fc_gpu *gpu);

const struct fc_gpu_info *fc_gpu_describe(const struct fc_gpu *gpu);

/* Makes the context, compiles or loads the reduction's kernel and checks it against the CPU. Cheap
 * when that is done already. It is apart from fc_gpu_reduce so that it stays out of task timings.
 *
 * Both calls fail with FARCALL_NO_GPU (no context or no kernel can be had here) or
 * FARCALL_GPU_BROKEN (wrong answers), which take the worker out, or with FARCALL_GPU_FAULT, after
 * which the process must be replaced and the task may be tried again. */
bool fc_gpu_prepare(struct fc_gpu *gpu, const struct fc_reduction *reduction,
                    farcall_error **error);

/* Adds the range to `summary`. Prepares if need be. After a failure `summary` holds a part of it.
 */
bool fc_gpu_reduce(struct fc_gpu *gpu, const struct fc_reduction *reduction,
                   struct fc_stream_range range, struct fc_summary *summary, farcall_error **error);

/* Some tasks leave gigabytes of the GPU taken, in case the next is of the same job. This frees what
 * has not been needed for a moment, and returns when to call it again: a time of fc_now, or
 * infinity. */
double fc_gpu_tidy(struct fc_gpu *gpu);

/* Frees all of that at once, for a user's function that may need the room. */
void fc_gpu_make_room(struct fc_gpu *gpu);

/* Gives the context back, for a command that needs the GPU. The next reduction makes a new one. */
void fc_gpu_release_context(struct fc_gpu *gpu);

#endif
