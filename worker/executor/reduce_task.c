#include "proto/sampling.h"
#include "proto/summary_value.h"
#include "proto/support/clock.h"
#include "worker/executor/task.h"
#include "worker/pace.h"

/* A few milliseconds of the slowest stream on one core. */
#define FIRST_CPU_PIECE (1 << 16)

static bool reduce_on_cpu(const struct fc_work *work, const struct fc_reduction *reduction,
                          struct fc_summary *summary, farcall_error **error) {
    struct fc_cpu *cpu = work->hardware->cpu;
    if (!work->may_stop || work->count <= FIRST_CPU_PIECE)
        return fc_cpu_reduce(cpu, reduction, work->first, work->count, summary, error);
    struct fc_pace_limits limits = {
        .wave = FIRST_CPU_PIECE, .first = FIRST_CPU_PIECE, .most = UINT64_MAX / 2, .growth = 64};
    struct fc_pace pace = fc_pace_start(limits, work->count, true, fc_now());
    while (pace.left) {
        struct fc_piece piece = fc_pace_take(&pace);
        if (!fc_cpu_reduce(cpu, reduction, work->first + piece.offset, piece.count, summary, error))
            return false;
        fc_pace_record(&pace, fc_now());
    }
    return true;
}

static bool reduce_on_gpu(struct fc_work *work, const struct fc_reduction *reduction,
                          struct fc_summary *summary, farcall_error **error) {
    struct fc_gpu *gpu = work->hardware->gpu;
    if (!fc_gpu_prepare(gpu, reduction, error))
        return false;
    work->started = fc_now();
    struct fc_stream_range range = {work->first, work->count, work->may_stop};
    return fc_gpu_reduce(gpu, reduction, range, summary, error);
}

static farcall_value *reduce_stream(struct fc_work *work, const struct fc_reduction *reduction,
                                    farcall_error **error) {
    struct fc_summary summary;
    if (!fc_summary_init(&summary, reduction->bins.count))
        return NULL;
    bool done = work->hardware->gpu ? reduce_on_gpu(work, reduction, &summary, error)
                                    : reduce_on_cpu(work, reduction, &summary, error);
    farcall_value *result = done ? fc_summary_to_value(&summary) : NULL;
    work->count = summary.count;
    fc_summary_release(&summary);
    return result;
}

farcall_value *fc_task_reduce(struct fc_work *work, farcall_error **error) {
    struct fc_sampling sampling;
    farcall_value *result = NULL;
    if (fc_spec_source(work->spec)) {
        fc_task_reduce_points(work, &work->spec, 1, &result, error);
        return result;
    }
    if (!fc_spec_read(work->spec, &sampling, error))
        return NULL;
    if (sampling.engine != FC_FUSED)
        return fc_task_reduce_curand(work, error);
    return reduce_stream(work, &sampling.reduction, error);
}
