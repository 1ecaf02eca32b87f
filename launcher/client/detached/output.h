/* Reading a try's file `output`, which that may still be adding to. */
#ifndef FC_DETACHED_OUTPUT_H
#define FC_DETACHED_OUTPUT_H

#include "launcher/client/detached/record.h"

struct fc_kept_output {
    FILE *file;    /* NULL if there is none */
    uint64_t size; /* when it was opened */
    uint64_t next; /* where the next record begins */
    char *line;
    size_t capacity;
};

void fc_kept_output_open(struct fc_kept_output *kept, const struct fc_detached *record,
                         uint64_t offset);

/* The heading of the next whole record, for the caller to free; or NULL. */
farcall_value *fc_kept_output_next(struct fc_kept_output *kept);
void fc_kept_output_close(struct fc_kept_output *kept);

#endif
