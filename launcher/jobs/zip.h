/* Writes a zip archive into a draft, one member after another and without compression. It always
 * takes the zip64 form, so that large files go the same way as small ones. It holds no dates, so
 * the same members give the same bytes.
 *
 * A failure sticks and drops later writes, so a run of calls is checked once, by fc_zip_finish. */
#ifndef FC_JOBS_ZIP_H
#define FC_JOBS_ZIP_H

#include "launcher/jobs/draft.h"
#include "proto/support/buffer.h"

/* Begin with `draft` and `error`, and zeros for the rest. */
struct fc_zip {
    struct fc_draft *draft;
    farcall_error **error;
    bool has_failed;
    uint64_t written;         /* bytes that are in the draft */
    struct fc_buffer waiting; /* small pieces that follow those */
    struct fc_buffer directory;
    uint64_t member_count;

    /* The member that is open. */
    struct fc_buffer name;
    uint64_t start, size;
    uint32_t checksum;
};

void fc_zip_begin_member(struct fc_zip *zip, const char *name, const char *extension);
void fc_zip_add(struct fc_zip *zip, const void *data, size_t size);
void fc_zip_end_member(struct fc_zip *zip);

/* Writes the directory and frees the memory. The draft is then ready to be published. */
bool fc_zip_finish(struct fc_zip *zip);

#endif
