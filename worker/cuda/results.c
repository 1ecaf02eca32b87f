#include "worker/cuda/results.h"

#include <assert.h>
#include <math.h>
#include <string.h>

/* With a tally's own shared memory, this stays under the 48 KiB that every GPU grants a block. */
#define MAX_SHARED_BINS 10240

/* Enough for most jobs, so that memory is seldom pinned twice. */
#define LEAST_CAPACITY ((size_t)1 << 20)

static size_t slot_count(struct fc_results_shape shape) {
    return shape.wants & FC_WANT_HISTOGRAM ? shape.bin_count + FC_OUTSIDE_SLOTS : 0;
}

static size_t extremes_count(struct fc_results_shape shape) {
    return shape.wants & FC_WANT_EXTREMES ? shape.blocks : 0;
}

static size_t extremes_offset(struct fc_results_shape shape) {
    return sizeof(struct fc_gpu_totals) + slot_count(shape) * sizeof(uint64_t);
}

static size_t record_bytes(struct fc_results_shape shape) {
    return extremes_offset(shape) + extremes_count(shape) * sizeof(struct fc_gpu_extremes);
}

static size_t samples_offset(struct fc_results_shape shape) {
    return shape.records * record_bytes(shape);
}

void fc_results_release(struct fc_results *results, const struct fc_device *device) {
    if (results->on_device)
        device->driver.deallocate(results->on_device);
    if (results->on_host)
        device->driver.deallocate_pinned(results->on_host);
    *results = (struct fc_results){0};
}

static bool make_room(struct fc_results *results, const struct fc_device *device, size_t bytes,
                      farcall_error **error) {
    if (bytes <= results->capacity)
        return true;
    size_t capacity = LEAST_CAPACITY;
    while (capacity < bytes)
        capacity *= 2;
    fc_results_release(results, device);
    fc_cu_result result = device->driver.allocate(&results->on_device, capacity);
    if (!result)
        result = device->driver.allocate_pinned(&results->on_host, capacity, 0);
    if (!result)
        results->capacity = capacity;
    return fc_device_check(device, result, "allocating memory", error);
}

bool fc_results_begin(struct fc_results *results, const struct fc_device *device,
                      struct fc_results_shape shape, farcall_error **error) {
    if (!make_room(results, device, samples_offset(shape) + shape.sample_bytes, error))
        return false;
    results->shape = shape;
    return !shape.records ||
           fc_device_check(device,
                           device->driver.fill(results->on_device, 0, samples_offset(shape)),
                           "clearing memory", error);
}

struct fc_gpu_records fc_records_at(fc_cu_pointer address, struct fc_results_shape shape) {
    return (struct fc_gpu_records){.address = address,
                                   .record_bytes = (uint32_t)record_bytes(shape),
                                   .extremes_offset = (uint32_t)extremes_offset(shape)};
}

struct fc_gpu_records fc_results_records(const struct fc_results *results) {
    return fc_records_at(results->on_device, results->shape);
}

fc_cu_pointer fc_results_samples_on_device(const struct fc_results *results) {
    return results->on_device + samples_offset(results->shape);
}

const void *fc_results_samples(const struct fc_results *results) {
    return (const char *)results->on_host + samples_offset(results->shape);
}

bool fc_results_fetch(const struct fc_results *results, const struct fc_device *device,
                      farcall_error **error) {
    const struct fc_driver *driver = &device->driver;
    size_t bytes = samples_offset(results->shape) + results->shape.sample_bytes;
    fc_cu_result result =
        driver->queue_copy_to_host(results->on_host, results->on_device, bytes, NULL);
    if (!result)
        result = driver->stream_synchronize(NULL);
    return fc_device_check(device, result, "running a kernel", error);
}

static void add_digits(struct fc_exact *sum, const int64_t *digits) {
    struct fc_exact part = {0};
    memcpy(part.digits, digits, sizeof part.digits);
    fc_exact_merge(sum, &part);
}

static void add_totals(struct fc_summary *summary, const struct fc_gpu_totals *totals) {
    add_digits(&summary->sum, totals->sum);
    add_digits(&summary->squares, totals->squares);
    summary->nans += totals->nans;
    summary->positive_infinities += totals->positive_infinities;
    summary->negative_infinities += totals->negative_infinities;
    if (~totals->inverted_first_nan < summary->first_nan)
        summary->first_nan = ~totals->inverted_first_nan;
    if (~totals->inverted_first_nonfinite < summary->first_nonfinite)
        summary->first_nonfinite = ~totals->inverted_first_nonfinite;
}

void fc_record_add(const void *record, struct fc_results_shape shape, uint64_t count,
                   struct fc_summary *summary) {
    const struct fc_gpu_totals *totals = record;
    const uint64_t *slots = (const uint64_t *)(totals + 1);
    const struct fc_gpu_extremes *blocks = (const void *)(slots + slot_count(shape));
    summary->count += count;
    add_totals(summary, totals);
    for (uint32_t slot = 0; slot < slot_count(shape); slot++)
        fc_summary_count_slot(summary, slot, slots[slot]);
    for (size_t i = 0; i < extremes_count(shape); i++) {
        if (!blocks[i].is_set)
            continue;
        fc_summary_offer_min(summary, blocks[i].argmin, blocks[i].min);
        fc_summary_offer_max(summary, blocks[i].argmax, blocks[i].max);
    }
}

void fc_results_add(const struct fc_results *results, unsigned record, uint64_t count,
                    struct fc_summary *summary) {
    struct fc_results_shape shape = results->shape;
    assert(record < shape.records);
    fc_record_add((const char *)results->on_host + record * record_bytes(shape), shape, count,
                  summary);
}

/* Rounding `low` to a float moves a position by up to reach * bins_per_unit * 2^-24, and three more
 * roundings by up to count * 2^-24 each. The margin is over twice their sum. Where floats cannot
 * hold the bins at all, a margin of one sends every sample to the exact rule. */
struct fc_gpu_binning fc_binning_of(unsigned wants, const struct fc_bins *bins) {
    if (!(wants & FC_WANT_HISTOGRAM))
        return (struct fc_gpu_binning){0};
    struct fc_gpu_binning binning = {
        .rule = fc_bin_rule_of(bins),
        .bin_count = bins->count,
        .first_shared_slot = bins->count <= MAX_SHARED_BINS ? 0 : bins->count,
        .margin = 1,
    };
    double reach = fmax(fabs(bins->low), fabs(bins->high));
    double margin = (reach * binning.rule.bins_per_unit + bins->count) * 0x1p-21;
    if (reach > 0x1p-60 && reach < 0x1p60 && margin < 0.25) {
        binning.low = (float)bins->low;
        binning.per_unit = (float)binning.rule.bins_per_unit;
        binning.margin = (float)margin;
    }
    return binning;
}

size_t fc_binning_shared_bytes(const struct fc_gpu_binning *binning) {
    if (!binning->bin_count)
        return 0;
    return (binning->bin_count + FC_OUTSIDE_SLOTS - binning->first_shared_slot) * sizeof(uint32_t);
}
