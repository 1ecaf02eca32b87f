/* One output stream of a command. Short output stays in memory. Long output goes to a file in the
 * command's directory, and only its end stays. */
#ifndef FC_COMMAND_CAPTURE_H
#define FC_COMMAND_CAPTURE_H

#include "proto/support/buffer.h"
#include "proto/value.h"

struct fc_capture {
    const char *name; /* "stdout" or "stderr" */
    const char *directory;
    int pipe; /* the end to read, which does not block; -1 after the stream's end */
    struct fc_buffer text;
    uint64_t size; /* of the whole stream */

    char *path; /* NULL until there is a file */
    int file;
    int file_failure; /* the errno of making or writing the file */
};

/* Takes what the pipe holds. False when there was nothing. */
bool fc_capture_read(struct fc_capture *capture);

/* Puts NAME into the result, and NAME_file and NAME_bytes for long output. Fails if some of the
 * output could not be kept. */
bool fc_capture_report(struct fc_capture *capture, farcall_value *result, farcall_error **error);

void fc_capture_release(struct fc_capture *capture);

#endif
