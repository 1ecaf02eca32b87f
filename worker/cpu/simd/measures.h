/* Picks a measure's numbers out of a batch's columns. */
#ifndef FC_WORKER_CPU_SIMD_MEASURES_H
#define FC_WORKER_CPU_SIMD_MEASURES_H

#include "worker/cpu/path.h"

/* Every row is written and only those that are taken move the end on, so no branch can be
 * mispredicted. */
FC_INLINE void take_of_kind(const struct fc_measure *given, uint32_t kind,
                            const struct fc_column_pair *columns, struct fc_taken *taken) {
    const struct fc_measure measure = *given; /* which the stores below cannot change */
    const double *xs = columns->xs, *ys = columns->ys;
    size_t count = 0, rows = columns->count, step = measure.replicates;
    for (size_t row = (measure.replicate + step - columns->first % step) % step; row < rows;
         row += step) {
        double x = xs[row], y = ys[row];
        taken->numbers[count] = fc_measure_number(&measure, kind, x, y);
        taken->rows[count] = (uint16_t)row;
        count += fc_measure_takes(&measure, kind, x, y);
    }
    taken->count = count;
}

static void take_numbers(const struct fc_measure *measure, const struct fc_column_pair *columns,
                         struct fc_taken *taken) {
    switch (measure->kind) {
    case FC_MEASURE_VALUE:
        take_of_kind(measure, FC_MEASURE_VALUE, columns, taken);
        break;
    case FC_MEASURE_PRODUCT:
        take_of_kind(measure, FC_MEASURE_PRODUCT, columns, taken);
        break;
    case FC_MEASURE_PRODUCT_ERROR:
        take_of_kind(measure, FC_MEASURE_PRODUCT_ERROR, columns, taken);
        break;
    case FC_MEASURE_LOG_POSITION:
        take_of_kind(measure, FC_MEASURE_LOG_POSITION, columns, taken);
        break;
    case FC_MEASURE_KEY_POSITION:
        take_of_kind(measure, FC_MEASURE_KEY_POSITION, columns, taken);
        break;
    default:
        take_of_kind(measure, FC_MEASURE_BETWEEN, columns, taken);
    }
}

#endif
