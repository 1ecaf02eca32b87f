/* How an error names the samples that it came from. A worker writes the words, and the process that
 * made the job reads them back, as it alone knows the command that replays those samples. */
#ifndef FC_PROTO_SAMPLE_RANGE_H
#define FC_PROTO_SAMPLE_RANGE_H

#include <stdbool.h>
#include <stdint.h>

struct fc_sample_range {
    uint64_t first, count;
};

struct fc_range_words {
    char text[64];
};

/* "sample 7" or "samples 7 to 70". Put them after any text of the user's. */
struct fc_range_words fc_sample_range_words(struct fc_sample_range range);

/* Reads the last such words of a message. */
bool fc_sample_range_find(const char *message, struct fc_sample_range *range);

#endif
