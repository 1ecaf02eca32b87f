/* Running one command to its end, in the executor. No process of its tree outlives the call, also
 * when the supervisor is killed meanwhile. If the executor is, the supervisor ends the tree. */
#ifndef FC_COMMAND_COMMAND_H
#define FC_COMMAND_COMMAND_H

#include "proto/command.h"
#include "proto/error.h"
#include "proto/inheritance.h"
#include "worker/executor/sender.h"
#include "worker/providers/place.h"

#include <sys/types.h>

/* surroundings.c: what an executor was started with, before any plug-in could change it. */
struct fc_surroundings {
    const struct fc_place *place;
    uint32_t id;
    unsigned threads;
    unsigned gpu_count;
    const char *gpus;      /* all that its commands get, if it has several; else NULL */
    const char *cuda_home; /* as the user pinned it, or NULL */

    bool is_on_node;   /* of a batch system */
    bool knows_launch; /* false if it has not inherited from that, as through ssh */
    struct fc_inheritance own, launch;
    struct fc_words variables, launch_variables;
};

/* Given the fields up to `cuda_home`, fills in the rest, and gives this process the variables of a
 * task. It is called once, when the GPU has been chosen. False when out of memory. */
bool fc_surroundings_take(struct fc_surroundings *worker, const farcall_value *launch_variables);

/* Adds the variables that tell a task which worker it is on, and keep it within its share. */
void fc_surroundings_tell_share(const struct fc_surroundings *worker, struct fc_words *environment);

/* limits.c: a command's umask, and those of its limits that differ from the executor's. */
struct fc_limits {
    mode_t umask;
    struct fc_limit_change {
        int resource;
        struct rlimit limit;
    } changes[FC_LIMIT_COUNT];
    int change_count;
};

void fc_limits_choose(struct fc_limits *chosen, const struct fc_surroundings *worker,
                      const struct fc_inheritance *submitter);
mode_t fc_limits_choose_umask(const struct fc_surroundings *worker, mode_t submitters);

/* For a worker on a batch system's node. A login node's soft limit on CPU time is meant to send
 * long work to the nodes, and would end it there if it came along. */
void fc_limits_lift_cpu_time(void);

#define FC_INTERPRETER_SOCKET 3

struct fc_command {
    char *const *arguments; /* ends with NULL */
    const char *name;       /* of the user's program, which for MPI is not the first of those */
    const struct fc_words *environment;
    const char *directory;
    double timeout; /* seconds; 0 for none */
    const struct fc_limits *limits;
    const farcall_value *spec; /* see proto/command.h */

    /* For an interpreter, and else 0. It gets this as FC_INTERPRETER_SOCKET, and stays in the
     * executor's session, so that it is not taken for what a command has left running. */
    int socket;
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
    bool is_on_node;       /* of a batch system */
    bool is_far;           /* from the submitter: on another host */
};

void fc_environment_merge(struct fc_words *merged, const struct fc_environments *sources);

/* Drops what belongs to the submitter's login session where that is out of reach. */
void fc_environment_leave_session(struct fc_words *environment,
                                  const struct fc_environments *sources);

/* In surroundings.c. The result borrows its lists. */
struct fc_environments fc_surroundings_sources(const struct fc_surroundings *worker,
                                               const struct fc_words *submitter,
                                               const char *submitters_host);

/* capture.c: one output stream of a command. It is sent as it comes. Short output also stays for
 * the answer, and of long output the end. */
struct fc_capture {
    enum fc_stream_number stream;
    struct fc_sender *sender;
    int pipe; /* the end to read, which does not block; -1 after the stream's end */
    struct fc_stream_end end;
    double seconds_held; /* for which the command had to wait for the coordinator */
};

/* Takes what the pipe holds. False when there was nothing. */
bool fc_capture_read(struct fc_capture *capture);

/* Puts NAME into the result, and NAME_bytes for long output. Fails when out of memory. */
bool fc_capture_report(struct fc_capture *capture, farcall_value *result, farcall_error **error);

void fc_capture_release(struct fc_capture *capture);

#endif
