/* Compiling on the coordinator's host. `farcall-worker --compile` does it, as a child, so that this
 * process never loads a CUDA library. worker/kernel/service.h lists its forms. */
#ifndef FC_LAUNCHER_KERNEL_COMPILER_H
#define FC_LAUNCHER_KERNEL_COMPILER_H

#include "launcher/options/options.h"
#include "launcher/process/child.h"

struct fc_compile_task {
    const char *form;
    char *const *arguments; /* those after the toolkit's folder */
    const char *text;
    double timeout; /* 0 for none */

    /* Called once, later. One of the last two is NULL, and both are the callee's to free. */
    void (*ended)(void *context, farcall_value *bytes, farcall_error *error);
    void *context;
};

/* The child is for fc_child_kill, until `ended` is called. */
struct fc_child *fc_compiler_start(uv_loop_t *loop, const struct fc_words *environment,
                                   const farcall_options *options,
                                   const struct fc_compile_task *task, farcall_error **error);

/* Waits, and returns the bytes that it printed. The task's `ended` is not used. */
farcall_value *fc_compiler_run(const farcall_options *options, struct fc_compile_task task,
                               farcall_error **error);

/* Passes each line of what the forms `check` and `ahead` print last to the options' callback. */
void fc_compiler_warn(const farcall_options *options, const char *lines);

#endif
