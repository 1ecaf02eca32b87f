/* A kernel's printf. Samples run at once on several threads, so each thread gathers whole lines,
 * and writes them to standard output behind the index of their sample. */
#ifndef FC_WORKER_KERNEL_PRINTING_H
#define FC_WORKER_KERNEL_PRINTING_H

#include <stddef.h>
#include <stdint.h>

/* A line that is longer is broken. */
#define FC_PRINTED_LINE_BYTES 2048

void fc_printing_add(uint64_t sample, const char *text, size_t size);

/* Ends the line that this thread has begun, if any. A signal handler may call it. */
void fc_printing_flush(void);

#endif
