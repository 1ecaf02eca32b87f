/* Checks that cuRAND on this GPU gives the same samples however a job is split. */
#include "worker/stored/devices.h"

#include <stdlib.h>
#include <string.h>

/* Several blocks' worth, and a loose end. */
#define REDUCED_SAMPLES 40003

struct check {
    struct fc_stored_gpu *state;
    size_t row_bytes;
    char *whole, *row; /* one call's FC_LEAST_ROWS rows, and room for one */
};

static bool fail_to_split(const struct check *check, const char *how, farcall_error **error) {
    return fc_fail(error, FARCALL_TASK_FAILED,
                   "on %s, cuRAND (%s) %s, so the job cannot be split without changing its "
                   "samples. Use --device cpu, or Philox with --engine fused",
                   check->state->device->name, check->state->reader.curand->path, how);
}

static bool restart_stream(const struct check *check, farcall_error **error) {
    const struct fc_stored_request *request = check->state->request;
    fc_reader_close(&check->state->reader);
    return fc_reader_open(&check->state->reader, request->engine, &request->reduction.stream,
                          error);
}

static bool splits_exactly(const struct check *check, farcall_error **error) {
    if (!restart_stream(check, error))
        return false;
    for (uint64_t row = 1; row < FC_LEAST_ROWS; row++) {
        if (!fc_stored_gpu_fetch(check->state, row * FC_ROW, FC_ROW, check->row, error))
            return false;
        if (memcmp(check->row, check->whole + row * check->row_bytes, check->row_bytes) != 0)
            return fail_to_split(check, "gives other values in pieces than in one call", error);
    }
    return true;
}

/* Normals go through each side's own logarithm and sine, so only uniforms can be compared. */
static bool agrees_with_host(const struct check *check, farcall_error **error) {
    const struct fc_stored_request *request = check->state->request;
    if (request->reduction.stream.dist != FC_UNIFORM)
        return true;
    struct fc_curand_reader host = {
        .curand = check->state->reader.curand, .buffer = (uintptr_t)check->row, .most_rows = 1};
    bool made = fc_reader_open(&host, request->engine, &request->reduction.stream, error) &&
                fc_reader_read(&host, FC_ROW, FC_ROW, &(struct fc_chunk){0}, error);
    fc_reader_close(&host);
    return made && (memcmp(check->row, check->whole + check->row_bytes, check->row_bytes) == 0 ||
                    fail_to_split(check, "gives other uniforms than on the host", error));
}

static bool reduces_exactly(const struct check *check, const struct fc_cpu *cpu,
                            farcall_error **error) {
    struct fc_stored_gpu *state = check->state;
    const struct fc_reduction *reduction = &state->request->reduction;
    struct fc_summary *on_gpu = fc_summaries_new(2, reduction->bins.count);
    if (!on_gpu)
        return fc_fail_no_memory(error);
    struct fc_summary *on_cpu = on_gpu + 1;
    fc_stored_add(cpu, reduction, 0, check->whole, REDUCED_SAMPLES, on_cpu);
    bool passed = fc_stored_gpu_reduce(state, 0, REDUCED_SAMPLES, on_gpu, error);
    if (passed && !fc_summary_equal(on_gpu, on_cpu, reduction->wants))
        passed = fc_fail(error, FARCALL_GPU_BROKEN,
                         "%s (%s) reduces cuRAND's samples to another result than the CPU. "
                         "Try another toolkit with --cuda-home, or use --device cpu",
                         state->device->name, state->device->uuid);
    fc_summaries_free(on_gpu, 2);
    return passed;
}

bool fc_stored_gpu_check(struct fc_stored_gpu *state, const struct fc_cpu *cpu,
                         farcall_error **error) {
    size_t row_bytes = FC_ROW * fc_dtype_bytes(state->request->reduction.stream.dtype);
    char *memory = malloc((FC_LEAST_ROWS + 1) * row_bytes);
    if (!memory)
        return fc_fail_no_memory(error);
    struct check check = {state, row_bytes, memory + row_bytes, memory};
    bool passed = restart_stream(&check, error) &&
                  fc_stored_gpu_fetch(state, 0, FC_LEAST_ROWS * FC_ROW, check.whole, error) &&
                  (!state->request->summary || reduces_exactly(&check, cpu, error)) &&
                  splits_exactly(&check, error) && agrees_with_host(&check, error);
    free(memory);
    return passed;
}
