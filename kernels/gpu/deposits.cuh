/* A kernel's deposits on a GPU. Small tallies are added up in a block's shared memory, and reach
 * global memory when the block ends. The others go straight there.
 *
 * No atomic addition is 128 bits wide, so a cell is added in parts, and whoever makes a part wrap
 * carries into the next. The total is then right in any order. */
#ifndef FC_KERNELS_GPU_DEPOSITS_CUH
#define FC_KERNELS_GPU_DEPOSITS_CUH

#include "kernels/deposit.h"

/* Shared memory has no native 64-bit addition. */
struct fc_shared_cell {
    uint32_t parts[4];
};

/* One thread's way to the tallies. All samples of a block are of one replicate. */
struct fc_depositor {
    fc_cell *cells; /* of that replicate; null where deposits are not wanted */
    fc_shared_cell *shared_cells;
    fc_dropped (*dropped)[FC_DROPS];
    uint64_t index, bulk;
};

FC_INLINE void fc_add_to_global_cell(fc_cell *sum, fc_cell term) {
    if (term.low)
        term.high += atomicAdd((unsigned long long *)&sum->low, term.low) + term.low < term.low;
    if (term.high)
        atomicAdd((unsigned long long *)&sum->high, term.high);
}

FC_INLINE void fc_add_to_shared_cell(fc_shared_cell *sum, fc_cell term) {
    const uint32_t parts[] = {(uint32_t)term.low, (uint32_t)(term.low >> 32), (uint32_t)term.high,
                              (uint32_t)(term.high >> 32)};
    uint32_t carry = 0;
#pragma unroll
    for (int k = 0; k < 4; k++) {
        uint32_t part = parts[k] + carry;
        carry = part < carry;
        if (part)
            carry = atomicAdd(&sum->parts[k], part) + part < part;
    }
}

FC_INLINE void fc_note_drop(fc_depositor *depositor, int tally, fc_drop reason) {
    if (reason == FC_DROPS)
        return;
    fc_dropped *dropped = &depositor->dropped[tally][reason];
    atomicAdd((unsigned long long *)&dropped->count, 1ULL);
    atomicMax((unsigned long long *)&dropped->inverted_first_index, ~depositor->index);
}

FC_INLINE void fc_deposit(fc_depositor *depositor, fc_tally_place place, int cells, double cell,
                          double weight) {
    if (!depositor->cells)
        return;
    bool is_inside = fc_cell_is_inside(cell, cells);
    if (__builtin_expect(!is_inside || !fc_weight_is_usual(weight), false)) {
        fc_note_drop(depositor, place.number, fc_reason_to_drop(is_inside, weight));
        return;
    }
    fc_cell term = fc_cell_of_weight(weight, &depositor->bulk);
    if (place.first_shared >= 0)
        fc_add_to_shared_cell(depositor->shared_cells + place.first_shared + (int)cell, term);
    else
        fc_add_to_global_cell(depositor->cells + place.first + (int)cell, term);
}

#endif
