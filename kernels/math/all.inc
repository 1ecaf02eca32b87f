/* What generic.h reads for each precision. A file uses only exp.h and those above it. */
// clang-format off
#include "kernels/math/sign.inc"
#include "kernels/math/round.inc"
#include "kernels/math/pair.inc"
#include "kernels/math/expm1.inc"
#include "kernels/math/log.inc"
#include "kernels/math/hyperbolic.inc"
#include "kernels/math/pow.inc"
#include "kernels/math/erf.inc"
#include "kernels/math/angle.inc"
#include "kernels/math/trig.inc"
#include "kernels/math/arc.inc"
// clang-format on
