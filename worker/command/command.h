/* Running one command to its end, in the executor. No process of its tree outlives the call, also
 * when the supervisor is killed meanwhile. If the executor is, the supervisor ends the tree. */
#ifndef FC_COMMAND_COMMAND_H
#define FC_COMMAND_COMMAND_H

#include "proto/error.h"
#include "proto/support/words.h"
#include "proto/value.h"

#include <sys/types.h>

struct fc_command {
    char *const *arguments; /* ends with NULL */
    const struct fc_words *environment;
    const char *directory;
    double timeout; /* seconds; 0 for none */
};

/* For fc_command_run: starts it without a shell, in a session of its own, with no input.
 * `outputs` become its standard output and error. On failure returns 0, and *exit_code is what a
 * shell would give: 127 for a program that is not found, else 126. */
pid_t fc_command_start(const struct fc_command *command, const int outputs[2], int *exit_code,
                       farcall_error **error);

/* Gives {exit, stdout, stderr} however the command went, and an error beside it if it failed. */
farcall_value *fc_command_run(const struct fc_command *command, farcall_error **failure);

/* environment.c. A command's environment is the submitter's, with all that has changed between the
 * pool's launch and this process on top: what the provider, --setup and --worker-prefix did. */
struct fc_environments {
    struct fc_words submitter, launch, worker;
    bool has_gpu;
    const char *cuda_home; /* as the user pinned it, or NULL */
};

void fc_environment_merge(struct fc_words *merged, const struct fc_environments *sources);

/* capture.c: one output stream of a command. Short output stays in memory. Long output goes to a
 * file in the command's directory, and only its end stays. */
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
