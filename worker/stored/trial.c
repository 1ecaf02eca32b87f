#include "worker/stored/bay.h"

#include <stdlib.h>
#include <string.h>

/* Several blocks' worth, and a loose end. */
#define REDUCED_SAMPLES 40003

struct trial {
    struct fc_bay *bay;
    size_t row_bytes;
    char *whole, *row; /* one call's FC_BAY_LEAST_ROWS rows, and room for one */
};

static bool fail_to_split(const struct trial *trial, const char *how, farcall_error **error) {
    return fc_fail(error, FARCALL_TASK_FAILED,
                   "on %s, cuRAND (%s) %s, so the job cannot be split without changing its "
                   "samples. Use --device cpu, or Philox with --engine fused",
                   trial->bay->device->name, trial->bay->tap.curand->path, how);
}

static bool fetch_rows(const struct trial *trial, uint64_t row, uint64_t rows, void *into,
                       farcall_error **error) {
    return fc_bay_fetch(trial->bay, row * FC_ROW, rows * FC_ROW, into, error);
}

static bool restart(const struct trial *trial, farcall_error **error) {
    const struct fc_stored_order *order = trial->bay->order;
    fc_tap_close(&trial->bay->tap);
    return fc_tap_choose(&trial->bay->tap, order->engine, &order->reduction.stream, error);
}

static bool splits_exactly(const struct trial *trial, farcall_error **error) {
    if (!restart(trial, error))
        return false;
    for (uint64_t row = 1; row < FC_BAY_LEAST_ROWS; row++) {
        if (!fetch_rows(trial, row, 1, trial->row, error))
            return false;
        if (memcmp(trial->row, trial->whole + row * trial->row_bytes, trial->row_bytes) != 0)
            return fail_to_split(trial, "gives other values in pieces than in one call", error);
    }
    return true;
}

/* Normals go through each side's own logarithm and sine, so only uniforms can be compared. */
static bool agrees_with_host(const struct trial *trial, farcall_error **error) {
    const struct fc_stored_order *order = trial->bay->order;
    if (order->reduction.stream.dist != FC_UNIFORM)
        return true;
    struct fc_tap host = {
        .curand = trial->bay->tap.curand, .buffer = (uintptr_t)trial->row, .most_rows = 1};
    bool made = fc_tap_choose(&host, order->engine, &order->reduction.stream, error) &&
                fc_tap_draw(&host, FC_ROW, FC_ROW, &(struct fc_draught){0}, error);
    fc_tap_close(&host);
    return made && (memcmp(trial->row, trial->whole + trial->row_bytes, trial->row_bytes) == 0 ||
                    fail_to_split(trial, "gives other uniforms than on the host", error));
}

static bool reduces_exactly(const struct trial *trial, const struct fc_cpu *cpu,
                            farcall_error **error) {
    struct fc_bay *bay = trial->bay;
    const struct fc_reduction *reduction = &bay->order->reduction;
    struct fc_summary on_gpu = {0}, on_cpu = {0};
    bool passed = ((fc_summary_init(&on_gpu, reduction->bins.count) &&
                    fc_summary_init(&on_cpu, reduction->bins.count)) ||
                   fc_fail(error, FARCALL_NO_MEMORY, "out of memory")) &&
                  fc_bay_reduce(bay, 0, REDUCED_SAMPLES, &on_gpu, error);
    if (passed)
        fc_stored_add(cpu, reduction, 0, trial->whole, REDUCED_SAMPLES, &on_cpu);
    passed = passed && (fc_summary_equal(&on_gpu, &on_cpu, reduction->wants) ||
                        fc_fail(error, FARCALL_GPU_BROKEN,
                                "%s (%s) reduces cuRAND's samples to another result than the CPU. "
                                "Try another toolkit with --cuda-home, or use --device cpu",
                                bay->device->name, bay->device->uuid));
    fc_summary_release(&on_gpu);
    fc_summary_release(&on_cpu);
    return passed;
}

bool fc_trial_pass(struct fc_bay *bay, const struct fc_cpu *cpu, farcall_error **error) {
    size_t row_bytes = FC_ROW * fc_dtype_bytes(bay->order->reduction.stream.dtype);
    char *memory = malloc((FC_BAY_LEAST_ROWS + 1) * row_bytes);
    if (!memory)
        return fc_fail(error, FARCALL_NO_MEMORY, "out of memory");
    struct trial trial = {bay, row_bytes, memory + row_bytes, memory};
    bool passed = restart(&trial, error) &&
                  fetch_rows(&trial, 0, FC_BAY_LEAST_ROWS, trial.whole, error) &&
                  (!bay->order->summary || reduces_exactly(&trial, cpu, error)) &&
                  splits_exactly(&trial, error) && agrees_with_host(&trial, error);
    free(memory);
    return passed;
}
