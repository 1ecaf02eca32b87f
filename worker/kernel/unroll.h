/* Has a GPU's compiler unroll the loops that draw normals.
 *
 * Normals are made in pairs, so every other call only hands out the spare. A loop that is unrolled
 * by two, or by four for floats, whose pairs take half a Philox block, knows which call is which
 * and has no branch for it. That was worth 9 to 15%, and changes no result. */
#ifndef FC_WORKER_KERNEL_UNROLL_H
#define FC_WORKER_KERNEL_UNROLL_H

/* The source with a pragma before each such loop, on the loop's own line. It is the caller's to
 * free, and NULL when out of memory. */
char *fc_unroll_normal_loops(const char *source);

#endif
