/* How a function is written once for both precisions. Each .inc file of this folder is read twice:
 * first it defines fc_NAME for double, and then fc_NAMEf for float. The header that reads it
 * defines FC_BY_TYPE(in_double, in_float) to pick one argument and then the other, so the macros
 * below mean something only in those files.
 *
 * A bare 0.5 or 0x1p-3 there would make the float form compute in double. So a literal is an
 * integer, FC_HALF, or a choice by FC_BY_TYPE. */
#ifndef FC_KERNELS_MATH_PRECISION_H
#define FC_KERNELS_MATH_PRECISION_H

#include "kernels/base.h"

/* FC_(exp) is fc_exp or fc_expf, and FC_CONST(LN2) is FC_LN2 or FC_LN2F. */
#define FC_(name) FC_BY_TYPE(fc_##name, fc_##name##f)
#define FC_CONST(name) FC_BY_TYPE(FC_##name, FC_##name##F)

#define FC_REAL FC_BY_TYPE(double, float)
#define FC_WORD FC_BY_TYPE(uint64_t, uint32_t) /* holds the bits of an FC_REAL */
#define FC_PAIR FC_(pair)
#define FC_HALF FC_BY_TYPE(0.5, 0.5F)
#define FC_FRACTION_BITS FC_BY_TYPE(52, 23)
#define FC_FRACTION_MASK FC_BY_TYPE(0xfffffffffffffU, 0x7fffffU)
#define FC_EXPONENT_BIAS FC_BY_TYPE(1023, 127)

/* For an #if, where the two precisions use different methods. */
#define FC_IN_DOUBLE FC_BY_TYPE(1, 0)

#endif
