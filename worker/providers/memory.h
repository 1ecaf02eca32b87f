/* How much memory this node's workers have, where their provider does not say. */
#ifndef FC_WORKER_MEMORY_H
#define FC_WORKER_MEMORY_H

#include <stdint.h>

/* In bytes: the limit of their control group. Without one it is the machine's memory, or as much of
 * that as of its CPUs, if they were granted only some. */
uint64_t fc_guess_memory(unsigned granted_cpus);

#endif
