/* Running one command to its end, in the executor. No process of its tree outlives the call, also
 * when the supervisor is killed meanwhile. If the executor is, the supervisor ends the tree. */
#ifndef FC_COMMAND_COMMAND_H
#define FC_COMMAND_COMMAND_H

#include "proto/command.h"
#include "proto/error.h"
#include "worker/executor/sender.h"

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

/* Gives {exit, stdout, stderr} however the command went, and an error beside it if it failed. The
 * key "killed" lists the names of processes that it left running. */
farcall_value *fc_command_run(const struct fc_command *command, struct fc_sender *sender,
                              bool *could_not_start, farcall_error **failure);

/* environment.c. A command's environment is the submitter's, with all that has changed between the
 * pool's launch and this process on top: what the provider, --setup and --worker-prefix did. */
struct fc_environments {
    struct fc_words submitter, launch, worker;
    bool has_gpu;
    const char *cuda_home; /* as the user pinned it, or NULL */
};

void fc_environment_merge(struct fc_words *merged, const struct fc_environments *sources);

/* capture.c: one output stream of a command. Short output stays in memory. Long output is sent as
 * it comes, and only its end stays. */
struct fc_capture {
    enum fc_stream_number stream;
    struct fc_sender *sender;
    int pipe; /* the end to read, which does not block; -1 after the stream's end */
    struct fc_buffer text;
    uint64_t size;       /* of the whole stream */
    double seconds_held; /* for which the command had to wait for the coordinator */
};

/* Takes what the pipe holds. False when there was nothing. */
bool fc_capture_read(struct fc_capture *capture);

/* Puts NAME into the result, and NAME_bytes for long output. Fails when out of memory. */
bool fc_capture_report(struct fc_capture *capture, farcall_value *result, farcall_error **error);

void fc_capture_release(struct fc_capture *capture);

#endif
