/* The definition of a deposit into a tally. Valid as C and as CUDA C++.
 *
 * A cell is a 128-bit integer in units of 2^-64. A weight is rounded to those units once, and from
 * then on all is integer addition, so the order of deposits never matters. */
#ifndef FC_KERNELS_DEPOSIT_H
#define FC_KERNELS_DEPOSIT_H

#include "kernels/base.h"

#define FC_WEIGHT_LIMIT 0x1p31
#define FC_WEIGHT_RESOLUTION 0x1p-64

/* While the whole parts of a job's weights add up to less, no cell can have overflowed. */
#define FC_MOST_BULK ((uint64_t)1 << 62)

/* In two's complement. */
struct fc_cell {
    uint64_t low, high;
};

/* Why a deposit was not made. */
enum fc_drop {
    FC_DROP_OUTSIDE,
    FC_DROP_TOO_LARGE, /* or not a number */
    FC_DROP_TOO_SMALL,
    FC_DROPS
};

/* Of one tally and one reason. All zero is none. */
struct fc_dropped {
    uint64_t count;
    uint64_t inverted_first_index;
};

/* Where one of a kernel's tallies is. All of this is known when the kernel is compiled. */
struct fc_tally_place {
    int number;
    int first;        /* among the cells of all of the kernel's tallies */
    int first_shared; /* among those that a GPU's block keeps in shared memory, or -1 */
};

FC_INLINE bool fc_weight_is_usual(double weight) {
    double size = fc_from_bits(fc_bits(weight) << 1 >> 1);
    return size < FC_WEIGHT_LIMIT && size > FC_WEIGHT_RESOLUTION / 2;
}

/* The cell is a double, as any number converts to that in the same way on every device. */
FC_INLINE bool fc_cell_is_inside(double cell, int cells) {
    return cell >= 0 && cell < cells;
}

/* For a deposit that is not both inside and usual. A weight of zero loses nothing, and has
 * FC_DROPS. */
FC_INLINE enum fc_drop fc_reason_to_drop(bool is_inside, double weight) {
    if (weight == 0)
        return FC_DROPS;
    if (!is_inside)
        return FC_DROP_OUTSIDE;
    return weight > -1 && weight < 1 ? FC_DROP_TOO_SMALL : FC_DROP_TOO_LARGE;
}

/* Adding 1.5 * 2^52 units rounds a number to whole units, and leaves those in the sum's low bits.
 * That is quicker than a conversion on a GPU. `bulk` gets the weight's whole part. */
FC_INLINE struct fc_cell fc_cell_of_weight(double weight, uint64_t *bulk) {
    const double coarse_base = 0x1.8p32, fine_base = 0x1.8p-12; /* for units of 2^-20 and 2^-64 */
    double coarse = weight + coarse_base;
    double fine = (weight - (coarse - coarse_base)) + fine_base;
    int64_t coarse_units = (int64_t)(fc_bits(coarse) - fc_bits(coarse_base));
    int64_t fine_units = (int64_t)(fc_bits(fine) - fc_bits(fine_base));

    /* The fine part is under half a coarse unit, so a negative one borrows just one. */
    uint64_t fine_bits = (uint64_t)fine_units << 20 >> 20;
    int64_t upper = coarse_units + (fine_units >> 63);
    struct fc_cell cell = {(uint64_t)upper << 44 | fine_bits, (uint64_t)(upper >> 20)};
    *bulk += cell.high ^ (uint64_t)(upper >> 63);
    return cell;
}

FC_INLINE void fc_cell_add(struct fc_cell *sum, struct fc_cell term) {
    uint64_t low = sum->low + term.low;
    sum->high += term.high + (low < term.low);
    sum->low = low;
}

#endif
