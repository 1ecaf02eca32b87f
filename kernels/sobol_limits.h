/* How far Sobol's sequence reaches. */
#ifndef FC_KERNELS_SOBOL_LIMITS_H
#define FC_KERNELS_SOBOL_LIMITS_H

#define FC_SOBOL_DIMENSIONS 1024

/* A replicate has 2 to this power points, and a dimension has a direction number for each bit. */
#define FC_SOBOL_BITS 32

#endif
