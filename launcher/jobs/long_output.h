/* One stream of one attempt of a command, which arrives in pieces while that runs. Once it is long
 * it goes to a file in the command's directory, as the submitter sees that, so the nodes need not
 * share it. Until then, and up to a limit where no file can be made, it stays in memory. */
#ifndef FC_JOBS_LONG_OUTPUT_H
#define FC_JOBS_LONG_OUTPUT_H

#include "proto/error.h"
#include "proto/support/buffer.h"
#include "proto/value.h"

struct fc_long_output {
    const char *name; /* "stdout" or "stderr" */
    const char *directory;

    /* The rest begins as zeros. */
    uint64_t size;
    char *path; /* NULL until there is a file */
    int file;
    struct fc_buffer text; /* in its place */
    int failure;           /* the errno for which there is no file, or a part is lost */
    bool has_gap;
};

void fc_long_output_add(struct fc_long_output *output, uint64_t offset, const char *data,
                        size_t size);

/* Copies this stream's keys from the worker's answer to the result, and adds NAME_file. With
 * `must_last` the file is synced. It fails if a part is lost, but leaves the keys even then. */
bool fc_long_output_report(struct fc_long_output *output, const farcall_value *answer,
                           bool must_last, farcall_value *result, farcall_error **error);

/* For an attempt that has given no answer. Returns the file that holds what came, or NULL with
 * `failure` set. Short output gets one in the state folder, where it stays for 30 days. */
const char *fc_long_output_keep_part(struct fc_long_output *output);

/* The last that is not blank, as a progress bar has left it. Of a very long one, only the end. */
farcall_value *fc_long_output_last_line(const struct fc_long_output *output);

/* Both leave it empty. The first removes any file. */
void fc_long_output_discard(struct fc_long_output *output);
void fc_long_output_release(struct fc_long_output *output);

#endif
