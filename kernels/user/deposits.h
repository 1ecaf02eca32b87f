/* The deposits of gpu/deposits.cuh as a CPU makes them. */
#ifndef FC_KERNELS_USER_DEPOSITS_H
#define FC_KERNELS_USER_DEPOSITS_H

#include "kernels/user/interface.h"

/* A tally up to this size stays in a cache, so its deposits need not wait for their cells. */
#define FC_CACHED_CELLS 1024

/* One sample's way to the tallies. */
struct fc_depositor {
    struct fc_sink *sink;  /* NULL where deposits are not wanted */
    struct fc_cell *cells; /* of the sample's replicate */
    uint64_t index, bulk;
};

FC_INLINE struct fc_depositor fc_depositor_start(struct fc_sink *sink, uint64_t index) {
    struct fc_depositor depositor = {sink, 0, index, 0};
    if (sink)
        depositor.cells = sink->cells + index % sink->replicates * sink->cell_count;
    return depositor;
}

FC_INLINE void fc_depositor_finish(const struct fc_depositor *depositor) {
    if (depositor->sink)
        depositor->sink->bulk += depositor->bulk;
}

FC_INLINE void fc_note_drop(struct fc_depositor *depositor, int tally, enum fc_drop reason) {
    if (reason == FC_DROPS)
        return;
    struct fc_dropped *dropped = &depositor->sink->dropped[tally][reason];
    dropped->count++;
    if (dropped->inverted_first_index < ~depositor->index)
        dropped->inverted_first_index = ~depositor->index;
}

FC_INLINE void fc_deposit(struct fc_depositor *depositor, struct fc_tally_place place, int cells,
                          double cell, double weight) {
    if (!depositor->sink)
        return;
    bool is_inside = fc_cell_is_inside(cell, cells);
    if (__builtin_expect(!is_inside || !fc_weight_is_usual(weight), false)) {
        fc_note_drop(depositor, place.number, fc_reason_to_drop(is_inside, weight));
        return;
    }
    struct fc_sink *sink = depositor->sink;
    struct fc_waiting_deposit deposit = {depositor->cells + place.first + (int)cell,
                                         fc_cell_of_weight(weight, &depositor->bulk)};
    if (cells <= FC_CACHED_CELLS) {
        fc_make_deposit(sink, deposit);
        return;
    }
    __builtin_prefetch(deposit.sum, 1);
    struct fc_waiting_deposit *oldest = &sink->waiting[sink->deposits++ % FC_WAITING_DEPOSITS];
    fc_make_deposit(sink, *oldest);
    *oldest = deposit;
}

#endif
