/* The indices of --array: numbers and ranges with commas between them, as in 3,7,10-20:5. */
#ifndef FC_OPTIONS_INDICES_H
#define FC_OPTIONS_INDICES_H

#include <stdbool.h>
#include <stdint.h>

#define FC_INDEX_BYTES 24

struct fc_indices {
    uint64_t total;
    const char *rest; /* of the text, after the present range */
    struct fc_index_range {
        uint64_t first, step, count;
        int width; /* as in 001-100 */
    } range;
};

/* Returns what is wrong, or NULL. The text must outlive the indices. */
const char *fc_indices_read(struct fc_indices *indices, const char *text);

/* False after the last. */
bool fc_indices_next(struct fc_indices *indices, uint64_t *index, char text[FC_INDEX_BYTES]);

#endif
