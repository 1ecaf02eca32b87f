/* Bytes that must wait for their turn, and may be too many for the memory. The first 32 MiB stay
 * there, and the rest goes to a file in TMPDIR that has no name. If that cannot be written, they
 * stay in memory after all. All zero is empty. */
#ifndef FC_SUPPORT_SCRATCH_H
#define FC_SUPPORT_SCRATCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct fc_scratch {
    size_t in_memory, in_file; /* bytes that have not been taken */
    bool has_file;
    int file;
    uint64_t end;
};

struct fc_scratch_item {
    char *data; /* NULL while it is in the file */
    uint64_t offset;
    size_t size;
};

/* Takes over the data, which are from malloc. */
struct fc_scratch_item fc_scratch_put(struct fc_scratch *scratch, char *data, size_t size);

/* Gives them back for the caller to free, once. NULL if they cannot be read. */
char *fc_scratch_take(struct fc_scratch *scratch, struct fc_scratch_item item);

void fc_scratch_release(struct fc_scratch *scratch);

#endif
