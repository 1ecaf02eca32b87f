/* <farcall/kernel.h>, for editors and `cc -fsyntax-only`. The build makes it from the headers that
 * workers compile a kernel with, and workers never read this copy. */
#ifndef FARCALL_INSTALLED_KERNEL_H
#define FARCALL_INSTALLED_KERNEL_H
#pragma GCC system_header

/* Only a worker calls the kernel. */
#pragma GCC diagnostic ignored "-Wunused-function"

/* A kernel may include these headers of the C library, and gets nothing more from them. */
#define _MATH_H 1
#define _STDLIB_H 1
#define _STRING_H 1

#ifdef FARCALL_CHECK
#undef FARCALL_CHECK
#define FC_CHECK
#endif

#define FC_BATCHED_DRAWS
#include "kernels/farcall/kernel.h"

#endif
