/* What an output is set to, to leave a sample out. It is a NaN that no arithmetic makes. */
#ifndef FC_KERNELS_SKIP_H
#define FC_KERNELS_SKIP_H

#include "kernels/base.h"

#define FC_SKIP_BITS 0x7FF8000000005C19

FC_INLINE double fc_skip(void) {
    return fc_from_bits(FC_SKIP_BITS);
}

FC_INLINE bool fc_is_skip(double x) {
    return fc_bits(x) == FC_SKIP_BITS;
}

#endif
