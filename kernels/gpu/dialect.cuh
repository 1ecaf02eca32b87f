/* Makes NVRTC's C++ read a user's kernel as C. The kernel goes into namespace fc_c::user, so that
 * its own names hide CUDA's, and is compiled with unmarked functions and tables on the device. */
#ifndef FC_KERNELS_GPU_DIALECT_CUH
#define FC_KERNELS_GPU_DIALECT_CUH

#include "kernels/gpu/deposits.cuh"
#include "kernels/gpu/draws.cuh"
#include "kernels/skip.h"
#include "kernels/user/constants.h"
#include "kernels/user/data.h"
#include "kernels/user/functions.h"

/* CUDA declares these unasked. A C compiler has none of them, or not with the same bits. */
#define FC_NOT_IN_KERNELS(name) template <typename... Any> void name(Any...) = delete;
#define FC_NEITHER_IN_KERNELS(name) FC_NOT_IN_KERNELS(name) FC_NOT_IN_KERNELS(name##f)

namespace fc_c {
// clang-format off
FC_NEITHER_IN_KERNELS(j0) FC_NEITHER_IN_KERNELS(j1) FC_NEITHER_IN_KERNELS(jn)
FC_NEITHER_IN_KERNELS(y0) FC_NEITHER_IN_KERNELS(y1) FC_NEITHER_IN_KERNELS(yn)
FC_NEITHER_IN_KERNELS(cyl_bessel_i0) FC_NEITHER_IN_KERNELS(cyl_bessel_i1)
FC_NEITHER_IN_KERNELS(erfinv) FC_NEITHER_IN_KERNELS(erfcinv) FC_NEITHER_IN_KERNELS(erfcx)
FC_NEITHER_IN_KERNELS(normcdf) FC_NEITHER_IN_KERNELS(normcdfinv) FC_NEITHER_IN_KERNELS(exp10)
FC_NEITHER_IN_KERNELS(sincos) FC_NEITHER_IN_KERNELS(sincospi) FC_NEITHER_IN_KERNELS(sinpi)
FC_NEITHER_IN_KERNELS(cospi) FC_NEITHER_IN_KERNELS(rsqrt) FC_NEITHER_IN_KERNELS(rcbrt)
FC_NEITHER_IN_KERNELS(rhypot) FC_NEITHER_IN_KERNELS(norm) FC_NEITHER_IN_KERNELS(norm3d)
FC_NEITHER_IN_KERNELS(norm4d) FC_NEITHER_IN_KERNELS(rnorm) FC_NEITHER_IN_KERNELS(rnorm3d)
FC_NEITHER_IN_KERNELS(rnorm4d) FC_NEITHER_IN_KERNELS(logb) FC_NEITHER_IN_KERNELS(ilogb)
FC_NEITHER_IN_KERNELS(remquo) FC_NEITHER_IN_KERNELS(scalbln) FC_NEITHER_IN_KERNELS(nan)
FC_NOT_IN_KERNELS(min) FC_NOT_IN_KERNELS(max) FC_NOT_IN_KERNELS(printf) FC_NOT_IN_KERNELS(malloc)
FC_NOT_IN_KERNELS(free) FC_NOT_IN_KERNELS(clock) FC_NOT_IN_KERNELS(clock64)
// clang-format on
} // namespace fc_c

/* The kernel's own structs have to be declared in its namespace. */
namespace fc_c {
namespace user {
#include "kernels/farcall/kernel.h"
} // namespace user
} // namespace fc_c

/* In C, braces may convert. */
#pragma nv_diag_suppress 2361

#define restrict __restrict__
#define register
#define _Bool bool
#define _Alignas alignas
#define _Alignof alignof
#define _Static_assert static_assert

/* Ordinary names in C. */
#define catch fc_catch
#define class fc_class
#define delete fc_delete
#define explicit fc_explicit
#define export fc_export
#define friend fc_friend
#define mutable fc_mutable
#define new fc_new
#define operator fc_operator
#define private fc_private
#define protected fc_protected
#define public fc_public
#define template fc_template
#define this fc_this
#define throw fc_throw
#define try fc_try
#define using fc_using
#define virtual fc_virtual

#endif
