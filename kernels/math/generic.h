/* All of the functions that are written once for both precisions, as precision.h explains. */
#ifndef FC_KERNELS_MATH_GENERIC_H
#define FC_KERNELS_MATH_GENERIC_H

#include "kernels/math/exp.h"

#define FC_BY_TYPE(in_double, in_float) in_double
#include "kernels/math/all.inc"
#undef FC_BY_TYPE

#define FC_BY_TYPE(in_double, in_float) in_float
#include "kernels/math/all.inc"
#undef FC_BY_TYPE

#endif
