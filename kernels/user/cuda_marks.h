/* The marks that code pasted from CUDA carries. All of a kernel runs on whatever device the worker
 * has, so none of them means anything. */
#ifndef FC_KERNELS_USER_CUDA_MARKS_H
#define FC_KERNELS_USER_CUDA_MARKS_H

/* NVRTC refuses a function that is for the host alone, and constant memory is slow for a table that
 * each thread reads at another place. */
#undef __host__
#define __host__
#undef __constant__
#define __constant__

/* A C compiler has __restrict__ already. */
#ifndef __CUDACC_RTC__
#define __device__
#define __forceinline__
#endif

#endif
