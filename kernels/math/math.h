/* C's math as fc_NAME and fc_NAMEf, with the same bits on every CPU and GPU. Compile it with
 * contraction off. The bits are part of numerics 1 and never change; docs/reference/math.md has the
 * errors.
 */
#ifndef FC_KERNELS_MATH_MATH_H
#define FC_KERNELS_MATH_MATH_H

#include "kernels/math/gamma.h"
#include "kernels/math/generic.h"
#include "kernels/math/normal.h"
#include "kernels/math/scale.h"

#endif
