/* Wraps a kernel's source into what a compiler is given. Each text is the caller's to free, and is
 * NULL when out of memory. */
#ifndef FC_WORKER_KERNEL_UNIT_H
#define FC_WORKER_KERNEL_UNIT_H

#include "proto/signature.h"

/* Stands just before the user's source in a unit for a CPU, and survives preprocessing. */
#define FC_UNIT_SOURCE_MARK "fc_the_source_follows"

/* The name of the file that all of a unit but the user's source stands in. */
#define FC_UNIT_OWN_FILE "<farcall>"

/* The whole translation unit, with Farcall's headers in place. */
char *fc_unit_for_cpu(const char *source, const struct fc_signature *signature);

/* It includes the embedded headers, and keeps only the wanted parts of a summary, or takes
 * measures. */
char *fc_unit_for_gpu(const char *source, const struct fc_signature *signature, unsigned wants);

/* The source with a pragma before each loop that draws normals, on the loop's own line. Normals are
 * made in pairs, so every other call only hands out the spare. A loop that is unrolled by two, or
 * by four for floats, whose pairs take half a Philox block, knows which call is which and has no
 * branch for it. That is worth 9 to 15% on a GPU, and changes no result. */
char *fc_unroll_normal_loops(const char *source);

#endif
