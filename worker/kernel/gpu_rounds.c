/* Cuts a run of a user's kernel into rounds of launches, whatever those launches compute. */
#include "worker/kernel/gpu_kernel.h"

#include "proto/support/clock.h"
#include "worker/kernel/guard.h"

#include <sys/param.h>

/* Few samples go in small blocks, so that they reach every multiprocessor. */
struct fc_grid fc_gpu_kernel_grid(const struct fc_gpu_kernel *kernel, unsigned height,
                                  unsigned most_blocks, uint64_t count) {
    uint64_t each = count * height / kernel->device->info.multiprocessors;
    struct fc_grid grid = {most_blocks, height, kernel->entry.threads};
    while (grid.threads > FC_GPU_WARP_THREADS && (grid.threads > each || grid.threads / 2 >= count))
        grid.threads /= 2;
    if (grid.blocks > fc_divide_up(count, grid.threads))
        grid.blocks = (unsigned)fc_divide_up(count, grid.threads);
    return grid;
}

/* How many of the piece's samples the range wants stored. */
static uint64_t count_stored(const struct fc_kernel_range *range, struct fc_piece piece) {
    if (piece.offset >= range->stored)
        return 0;
    return MIN(range->stored - piece.offset, piece.count);
}

/* Until the round has been waited for, a crash or a hang names these samples. */
static struct fc_piece take_piece(struct fc_pace *pace, const struct fc_kernel_range *range) {
    struct fc_piece piece = fc_pace_take(pace);
    struct fc_position *position = fc_guard_gpu_position();
    if (position->count)
        position->count += piece.count;
    else
        fc_position_set(position, range->first + piece.offset, piece.count);
    return piece;
}

bool fc_gpu_run_rounds(struct fc_gpu_kernel *kernel, const struct fc_kernel_range *range,
                       struct fc_pace_limits limits, const struct fc_round_steps *steps, void *run,
                       farcall_error **error) {
    if (kernel->borrows_stack)
        kernel->stack_bytes = fc_device_borrow_stack(kernel->device, kernel->module.may_recurse);
    struct fc_pace pace = fc_pace_start(limits, range->count, range->may_stop, fc_now());
    while (pace.left) {
        struct fc_piece piece = take_piece(&pace, range);
        uint64_t stored = count_stored(range, piece);
        if (!steps->begin(run, stored, error) || !steps->launch(run, piece, stored, error))
            return false;
        while (pace.taken >= range->stored && fc_pace_may_queue(&pace))
            if (!steps->launch(run, take_piece(&pace, range), 0, error))
                return false;
        if (!fc_results_fetch(kernel->results, kernel->device, error))
            return false;
        fc_guard_gpu_position()->count = 0;
        steps->deliver(run, (struct fc_piece){piece.offset, pace.taken - piece.offset}, stored);
        fc_pace_record(&pace, fc_now());
    }
    return true;
}
