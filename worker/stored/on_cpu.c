#include "worker/stored/devices.h"

#include "worker/cpu/path.h"
#include "worker/cpu/team.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct run {
    const struct fc_cpu *cpu;
    struct fc_curand_reader *readers;
    const struct fc_stored_request *request;
    _Atomic(farcall_error *) failure; /* the first */
};

void fc_stored_add(const struct fc_cpu *cpu, const struct fc_reduction *reduction, uint64_t first,
                   const void *values, size_t count, struct fc_summary *summary) {
    const struct fc_path *path = cpu->path;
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

static void *locate_value(const struct fc_stored_request *request, uint64_t index) {
    return (char *)request->values +
           (index - request->first) * fc_dtype_bytes(request->reduction.stream.dtype);
}

static void fill_piece(void *context, unsigned member, uint64_t first, uint64_t count,
                       struct fc_summary *summary) {
    const struct run *run = context;
    (void)member;
    (void)summary;
    run->cpu->path->fill(&run->request->reduction.stream, first, count,
                         locate_value(run->request, first));
}

static bool read_range(const struct run *run, struct fc_curand_reader *reader, uint64_t first,
                       uint64_t count, struct fc_summary *summary, farcall_error **error) {
    const struct fc_stored_request *request = run->request;
    const struct fc_stream *stream = &request->reduction.stream;
    reader->most_rows = 1;
    if (!reader->buffer &&
        !(reader->buffer = (uintptr_t)aligned_alloc(64, FC_ROW * sizeof(double))))
        return fc_fail(error, FARCALL_NO_MEMORY, "out of memory; lower --threads");
    if (!fc_reader_open(reader, request->engine, stream, error))
        return false;
    for (struct fc_chunk got; count; first += got.count, count -= got.count) {
        if (!fc_reader_read(reader, first, count, &got, error))
            return false;
        if (request->summary)
            fc_stored_add(run->cpu, &request->reduction, first, (const void *)got.values, got.count,
                          summary);
        else
            memcpy(locate_value(request, first), (const void *)got.values,
                   got.count * fc_dtype_bytes(stream->dtype));
    }
    return true;
}

static void read_piece(void *context, unsigned member, uint64_t first, uint64_t count,
                       struct fc_summary *summary) {
    struct run *run = context;
    farcall_error *error = NULL, *none = NULL;
    if (!read_range(run, &run->readers[member], first, count, summary, &error) &&
        !atomic_compare_exchange_strong(&run->failure, &none, error))
        farcall_error_free(error);
}

bool fc_stored_on_cpu(struct fc_cpu *cpu, struct fc_curand_reader *readers,
                      const struct fc_stored_request *request, farcall_error **error) {
    struct run run = {cpu, readers, request, NULL};
    struct fc_team_work work = {.summarise = fill_piece,
                                .context = &run,
                                .first = request->first,
                                .count = request->count,
                                .grain = FC_ROW / 4,
                                .summaries = request->summary,
                                .summary_count = request->summary != NULL};
    if (request->engine != FC_FUSED) {
        /* Every piece begins with a jump, so each thread gets one long piece. */
        uint64_t rows = request->count / FC_ROW / fc_team_size(cpu->team);
        work.grain = (rows ? rows : 1) * FC_ROW;
        work.summarise = read_piece;
    }
    fc_team_run(cpu->team, &work);
    farcall_error *failure = run.failure;
    if (!failure)
        return true;
    fc_error_copy(error, failure);
    farcall_error_free(failure);
    return false;
}
