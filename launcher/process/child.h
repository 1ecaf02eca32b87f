/* A child process on the pool's loop. uv_spawn would take SIGCHLD from the library's host, so the
 * child's end is noticed by its files closing, and only that child is reaped. It runs in a session
 * of its own, where the terminal's Ctrl-C does not reach. */
#ifndef FC_PROCESS_CHILD_H
#define FC_PROCESS_CHILD_H

#include "proto/error.h"
#include "proto/support/words.h"

#include <uv.h>

struct fc_child;

struct fc_child_spec {
    char *const *command; /* its first word is a path */
    char *const *environment;

    /* If not NULL, this is written to a socket that is its standard input, and the child counts as
     * ended when it closes that, even if its own children keep its output open. */
    const char *input;

    /* If not NULL, two descriptors for its standard input and output, in place of `input`. */
    const int *files;

    double timeout;     /* seconds until it is killed; 0 for none */
    size_t kept_output; /* of its standard output and error together, the last this many bytes */

    /* Optional. It may remove from the buffer what it has dealt with. */
    void (*printed)(void *context, struct fc_buffer *output);

    /* Called once, later, after which the child is freed. The status is waitpid's, or -1 if the
     * host has reaped the child. */
    void (*ended)(void *context, const char *output, int status);
    void *context;
};

struct fc_child *fc_child_start(uv_loop_t *loop, const struct fc_child_spec *spec,
                                farcall_error **error);

/* Writes a short text to its input. */
void fc_child_tell(struct fc_child *child, const char *text);

/* Writes some last bytes to its input and closes that. */
void fc_child_hang_up(struct fc_child *child, const char *last_words);

/* Closes its input and output and frees it. It runs on, and `ended` is never called. */
void fc_child_abandon(struct fc_child *child);

/* Takes NULL. */
void fc_child_kill(struct fc_child *child);

/* locate.c: the path of a program on the environment's PATH, for the caller to free, or NULL. */
char *fc_find_program(const struct fc_words *environment, const char *name);

/* The absolute paths of farcall-worker and of farcall, for the caller to free. */
char *fc_find_worker_program(const struct fc_words *environment, farcall_error **error);
char *fc_find_command_program(farcall_error **error);

/* That is its real path. This is the one through symbolic links by which the user reached it, which
 * may be the only one that holds on the nodes. It is the caller's to free, and NULL if there is
 * none. */
char *fc_find_linked_worker_program(const struct fc_words *environment, const char *program);

/* uv_loop_init, for a process that may have closed its standard streams, as daemons do. It first
 * fills their numbers, since libuv aborts on closing one and a child's pipes would be mixed up. */
int fc_loop_init(uv_loop_t *loop);

#endif
