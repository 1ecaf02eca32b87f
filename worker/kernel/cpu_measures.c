#include "worker/kernel/cpu_measures.h"

#include <sys/param.h>

/* The numbers were added as if they were the batch's first samples. An index in that range cannot
 * be from an earlier batch, since no sample is added twice. */
static void correct_indices(struct fc_summary *summary, uint64_t first,
                            const struct fc_taken *taken) {
    uint64_t *indices[] = {&summary->argmin, &summary->argmax, &summary->first_nan,
                           &summary->first_nonfinite};
    for (size_t k = 0; k < sizeof indices / sizeof *indices; k++)
        if (*indices[k] - first < taken->count)
            *indices[k] = first + taken->rows[*indices[k] - first];
}

/* The summary counts them all, so that whoever asked sees if there were too many. */
static void keep_numbers(const struct fc_measure *measure, const struct fc_taken *taken,
                         struct fc_summary *summary, struct fc_buffer *kept) {
    size_t room = measure->most_kept - MIN(measure->most_kept, kept->size / sizeof(double));
    summary->count += taken->count;
    if (room)
        fc_buffer_add(kept, taken->numbers, MIN(room, taken->count) * sizeof(double));
}

static bool takes_column_as_it_is(const struct fc_measure *measure, const struct fc_batch *batch) {
    return measure->kind == FC_MEASURE_VALUE && measure->replicates == 1 && !batch->may_skip;
}

void fc_measure_batch(const struct fc_path *path, const struct fc_measures *measures,
                      const struct fc_batch *batch, struct fc_measured *measured) {
    struct fc_taken taken;
    for (size_t k = 0; k < measures->count; k++) {
        const struct fc_measure *measure = &measures->items[k];
        struct fc_summary *summary = &measured->summaries[k];
        struct fc_bins bins = fc_measure_bins(measure);
        struct fc_column_pair pair = {batch->columns + measure->column * batch->stride,
                                      batch->columns + measure->other * batch->stride, batch->first,
                                      batch->count};
        if (takes_column_as_it_is(measure, batch)) {
            path->add_doubles(summary, measure->wants, &bins, batch->first, pair.xs, pair.count);
            continue;
        }
        path->take_numbers(measure, &pair, &taken);
        if (!taken.count)
            continue;
        if (measure->kind == FC_MEASURE_KEEP) {
            keep_numbers(measure, &taken, summary, &measured->kept[k]);
            continue;
        }
        path->add_doubles(summary, measure->wants, &bins, batch->first, taken.numbers, taken.count);
        correct_indices(summary, batch->first, &taken);
    }
}
