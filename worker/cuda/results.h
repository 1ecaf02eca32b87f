/* The host's side of kernels/gpu/tally.cuh: the memory in which launches leave their outputs and
 * any samples, and its way into summaries. One such serves all kernels of a context.
 *
 * A round of launches is: fc_results_begin, the launches, fc_results_fetch, and then reading.
 * However many outputs and launches there are, that is one clearing, one copy and one wait. */
#ifndef FC_WORKER_RESULTS_H
#define FC_WORKER_RESULTS_H

#include "kernels/gpu/layout.h"
#include "worker/cuda/device.h"

/* What a round writes. */
struct fc_results_shape {
    unsigned records; /* one for each output of each point */
    unsigned wants;
    uint32_t bin_count;
    unsigned blocks;     /* the most that add to one record in a launch */
    size_t sample_bytes; /* which follow the records */
};

/* All zero holds no memory. */
struct fc_results {
    fc_cu_pointer on_device;
    void *on_host; /* pinned */
    size_t capacity;
    struct fc_results_shape shape; /* of the present round */
};

/* Makes room, and queues the zeroing of the records. A round has fewer than 2^29 blocks in all. */
bool fc_results_begin(struct fc_results *results, const struct fc_device *device,
                      struct fc_results_shape shape, farcall_error **error);

/* Where the round's kernels are to write. */
struct fc_gpu_records fc_results_records(const struct fc_results *results);
fc_cu_pointer fc_results_samples_on_device(const struct fc_results *results);

/* Waits for the launches and brings all that they wrote to the host. */
bool fc_results_fetch(const struct fc_results *results, const struct fc_device *device,
                      farcall_error **error);

/* For records of several shapes, which a caller lays out itself in the room for samples. */
struct fc_gpu_records fc_records_at(fc_cu_pointer address, struct fc_results_shape shape);
void fc_record_add(const void *record, struct fc_results_shape shape, uint64_t count,
                   struct fc_summary *summary);

/* Adds a record, which is of `count` samples, to the summary. */
void fc_results_add(const struct fc_results *results, unsigned record, uint64_t count,
                    struct fc_summary *summary);
const void *fc_results_samples(const struct fc_results *results);

void fc_results_release(struct fc_results *results, const struct fc_device *device);

/* All zero, which needs no shared memory, where no histogram is wanted. */
struct fc_gpu_binning fc_binning_of(unsigned wants, const struct fc_bins *bins);
size_t fc_binning_shared_bytes(const struct fc_gpu_binning *binning);

#endif
