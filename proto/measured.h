/* What measures and tallies have kept of some samples, and the value in which that crosses the wire
 * and is stored. Those of disjoint samples merge in any order to the same answers. */
#ifndef FC_PROTO_MEASURED_H
#define FC_PROTO_MEASURED_H

#include "kernels/deposit.h"
#include "kernels/measure.h"
#include "kernels/summary.h"
#include "kernels/user/limits.h"
#include "proto/support/buffer.h"
#include "proto/value.h"

/* Ends the error of a job whose passes over the same samples do not agree. */
#define FC_SAMPLES_CHANGED                                                                         \
    "the kernel gave other samples when it was run again. Look for what C leaves undefined, such " \
    "as an unset variable, with --check"

/* What is to be kept. */
struct fc_measures {
    const struct fc_measure *items;
    size_t count;
    uint32_t cells;      /* of the kernel's tallies, or 0 where their deposits are not wanted */
    uint32_t replicates; /* of those cells; at least 1 */
};

struct fc_measured {
    uint64_t count; /* of samples, whether any measure took them or not */

    size_t measure_count;
    struct fc_summary *summaries;
    struct fc_buffer *kept; /* for each measure, doubles in no order */

    size_t cell_count;     /* of all replicates */
    struct fc_cell *cells; /* replicate after replicate */
    struct fc_dropped dropped[FC_MAX_TALLIES][FC_DROPS];
    uint64_t bulk; /* see kernels/deposit.h; it stops at FC_MOST_BULK */
};

/* One that takes every sample of one column. */
static inline struct fc_measure fc_measure_of(enum fc_measure_kind kind, unsigned wants,
                                              uint32_t column) {
    return (struct fc_measure){
        .kind = kind, .wants = wants, .column = column, .other = column, .replicates = 1};
}

/* Whether all of them are possible, for a kernel with so many columns and cells. */
bool fc_measures_are_sound(const struct fc_measures *measures, uint32_t columns, uint32_t cells);

/* About the memory that one struct fc_measured takes. */
size_t fc_measures_weight(const struct fc_measures *measures);

/* An empty one, or NULL when out of memory. Its cells take memory only once they are used. */
struct fc_measured *fc_measured_new(const struct fc_measures *measures);
void fc_measured_free(struct fc_measured *measured);

/* Whether it has the shape that these measures need. */
bool fc_measured_is_of(const struct fc_measured *measured, const struct fc_measures *measures);

/* Both are of the same measures, though `other` may have no cells. False when out of memory. */
bool fc_measured_merge(struct fc_measured *measured, const struct fc_measured *other);

/* Pieces of a merge, for back ends. `dropped` has FC_DROPS items for each of FC_MAX_TALLIES. */
void fc_measured_add_cells(struct fc_measured *measured, size_t first, const struct fc_cell *cells,
                           size_t count);
void fc_measured_add_notes(struct fc_measured *measured, const void *dropped, uint64_t bulk);

/* NULL when out of memory. Empty cells take one bit each. */
farcall_value *fc_measured_to_value(struct fc_measured *measured);

/* Merges such a value. One that is not of these measures and of `count` samples fails with
 * FARCALL_PROTOCOL, and changes nothing. */
bool fc_measured_add_value(struct fc_measured *measured, const farcall_value *value, uint64_t count,
                           farcall_error **error);

#endif
