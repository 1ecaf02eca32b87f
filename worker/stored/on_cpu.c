#include "worker/stored/bay.h"

#include "worker/cpu/path.h"
#include "worker/cpu/team.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct shift {
    const struct fc_cpu *cpu;
    struct fc_tap *taps;
    const struct fc_stored_order *order;
    _Atomic(farcall_error *) failure; /* the first */
};

void fc_stored_add(const struct fc_cpu *cpu, const struct fc_reduction *reduction, uint64_t first,
                   const void *values, size_t count, struct fc_summary *summary) {
    const struct fc_path *path = fc_cpu_path(cpu);
    if (reduction->stream.dtype == FC_F64) {
        path->add_doubles(summary, reduction->wants, &reduction->bins, first, values, count);
        return;
    }
    _Alignas(64) double widened[FC_BATCH];
    for (size_t done = 0; done < count; done += FC_BATCH) {
        size_t size = count - done < FC_BATCH ? count - done : FC_BATCH;
        for (size_t k = 0; k < size; k++)
            widened[k] = ((const float *)values)[done + k];
        path->add_doubles(summary, reduction->wants, &reduction->bins, first + done, widened, size);
    }
}

static void *place_of(const struct fc_stored_order *order, uint64_t index) {
    return (char *)order->values +
           (index - order->first) * fc_dtype_bytes(order->reduction.stream.dtype);
}

static void fill_piece(void *context, unsigned member, uint64_t first, uint64_t count,
                       struct fc_summary *summary) {
    const struct shift *shift = context;
    (void)member;
    (void)summary;
    fc_cpu_path(shift->cpu)
        ->fill(&shift->order->reduction.stream, first, count, place_of(shift->order, first));
}

static bool drain(const struct shift *shift, struct fc_tap *tap, uint64_t first, uint64_t count,
                  struct fc_summary *summary, farcall_error **error) {
    const struct fc_stored_order *order = shift->order;
    const struct fc_stream *stream = &order->reduction.stream;
    tap->most_rows = 1;
    if (!tap->buffer && !(tap->buffer = (uintptr_t)aligned_alloc(64, FC_ROW * sizeof(double))))
        return fc_fail(error, FARCALL_NO_MEMORY, "out of memory; lower --threads");
    if (!fc_tap_choose(tap, order->engine, stream, error))
        return false;
    for (struct fc_draught got; count; first += got.count, count -= got.count) {
        if (!fc_tap_draw(tap, first, count, &got, error))
            return false;
        if (order->summary)
            fc_stored_add(shift->cpu, &order->reduction, first, (const void *)got.values, got.count,
                          summary);
        else
            memcpy(place_of(order, first), (const void *)got.values,
                   got.count * fc_dtype_bytes(stream->dtype));
    }
    return true;
}

static void drain_piece(void *context, unsigned member, uint64_t first, uint64_t count,
                        struct fc_summary *summary) {
    struct shift *shift = context;
    farcall_error *error = NULL, *none = NULL;
    if (!drain(shift, &shift->taps[member], first, count, summary, &error) &&
        !atomic_compare_exchange_strong(&shift->failure, &none, error))
        farcall_error_free(error);
}

/* Every piece begins with a jump, so each thread gets one long piece. */
static uint64_t grain_for_curand(uint64_t count, unsigned threads) {
    uint64_t rows = count / FC_ROW / (threads ? threads : 1);
    return (rows ? rows : 1) * FC_ROW;
}

bool fc_stored_on_cpu(struct fc_cpu *cpu, struct fc_tap *taps, unsigned threads,
                      const struct fc_stored_order *order, farcall_error **error) {
    struct shift shift = {cpu, taps, order, NULL};
    bool is_fused = order->engine == FC_FUSED;
    fc_team_run(fc_cpu_team(cpu),
                &(struct fc_team_work){.summarise = is_fused ? fill_piece : drain_piece,
                                       .context = &shift,
                                       .first = order->first,
                                       .count = order->count,
                                       .grain = is_fused ? FC_ROW / 4
                                                         : grain_for_curand(order->count, threads),
                                       .summaries = order->summary,
                                       .summary_count = order->summary != NULL});
    farcall_error *failure = shift.failure;
    if (!failure)
        return true;
    fc_error_copy(error, failure);
    farcall_error_free(failure);
    return false;
}
