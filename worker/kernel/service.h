/* `farcall-worker --compile`: the compiling that a coordinator has done on its own host, in a
 * child, since it never loads a CUDA library itself. No form opens a driver.
 *
 *   check CUDA_HOME DEVICE          compiles a kernel for its errors alone, if there is a compiler
 *   cpu CUDA_HOME SIMD MACHINE      prints a kernel's shared object
 *   gpu CUDA_HOME ARCH DRIVER       prints the cubin or PTX of a text for NVRTC
 *   ahead CUDA_HOME ARCH...         caches a kernel's cubins, or with no input the built-in ones,
 *                                   and prints NVRTC's version and the number of kernels
 *
 * The first and the last then print a line for each warning. The source is on standard input, and
 * CUDA_HOME may be empty. A failure prints its message on standard error, and exits with 2 for bad
 * input, 3 for a missing compiler, and else 1. */
#ifndef FC_WORKER_KERNEL_SERVICE_H
#define FC_WORKER_KERNEL_SERVICE_H

int fc_compile_service(int count, char **words);

#endif
