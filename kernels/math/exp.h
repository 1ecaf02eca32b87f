/* fc_exp and fc_expf alone, for the streams. Their kernels compile sooner without the rest. */
#ifndef FC_KERNELS_MATH_EXP_H
#define FC_KERNELS_MATH_EXP_H

#include "kernels/math/precision.h"

#define FC_BY_TYPE(in_double, in_float) in_double
#include "kernels/math/exp.inc"
#undef FC_BY_TYPE

#define FC_BY_TYPE(in_double, in_float) in_float
#include "kernels/math/exp.inc"
#undef FC_BY_TYPE

#endif
