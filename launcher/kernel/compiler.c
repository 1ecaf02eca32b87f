#include "launcher/kernel/compiler.h"

#include "proto/support/system.h"
#include "proto/value.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT_MESSAGE_BYTES 65536

struct compilation {
    struct fc_compile_task task;
    int files[2]; /* its input and output, in memory */
};

static void free_compilation(struct compilation *compilation) {
    for (int k = 0; k < 2; k++)
        if (compilation->files[k] >= 0)
            close(compilation->files[k]);
    free(compilation);
}

static farcall_value *read_output(int file, farcall_error **error) {
    off_t size = lseek(file, 0, SEEK_END);
    farcall_value *bytes = size >= 0 ? fc_value_blob(FARCALL_BYTES, NULL, (size_t)size) : NULL;
    if (bytes && fc_read_at(file, bytes->data, (size_t)size, 0))
        return bytes;
    farcall_value_free(bytes);
    fc_error_set_no_memory(error);
    return NULL;
}

/* The reverse of farcall_status_exit_code, for the statuses that a compiler gives. */
static farcall_status status_of_exit_code(int code) {
    if (code == farcall_status_exit_code(FARCALL_BAD_INPUT))
        return FARCALL_BAD_INPUT;
    if (code == farcall_status_exit_code(FARCALL_LAUNCH_FAILED))
        return FARCALL_LAUNCH_FAILED;
    return FARCALL_TASK_FAILED;
}

static void explain_ending(const char *message, int status, farcall_error **error) {
    if (status < 0) { /* the library's host has reaped it, so only its silence tells of success */
        if (*message)
            fc_error_set(error, FARCALL_TASK_FAILED, "%s", message);
    } else if (!WIFEXITED(status)) {
        fc_error_set(error, FARCALL_TASK_FAILED,
                     "the compiler crashed or ran out of time or memory (%s). %s",
                     strsignal(WTERMSIG(status)), message);
    } else if (WEXITSTATUS(status)) {
        fc_error_set(error, status_of_exit_code(WEXITSTATUS(status)), "%s", message);
    }
}

static void on_ended(void *context, const char *message, int status) {
    struct compilation *compilation = context;
    farcall_error *error = NULL;
    explain_ending(message, status, &error);
    farcall_value *bytes = error ? NULL : read_output(compilation->files[1], &error);
    struct fc_compile_task task = compilation->task;
    free_compilation(compilation);
    task.ended(task.context, bytes, error);
}

static bool open_files(struct compilation *compilation, farcall_error **error) {
    const char *text = compilation->task.text;
    for (int k = 0; k < 2; k++)
        compilation->files[k] = memfd_create("farcall-compile", MFD_CLOEXEC);
    return (compilation->files[1] >= 0 &&
            fc_write_at(compilation->files[0], text, strlen(text), 0)) ||
           fc_fail(error, FARCALL_LAUNCH_FAILED, "cannot hand the compiler its input: %s",
                   strerror(errno));
}

struct fc_child *fc_compiler_start(uv_loop_t *loop, const struct fc_words *environment,
                                   const farcall_options *options,
                                   const struct fc_compile_task *task, farcall_error **error) {
    const char *cuda_home = fc_option_text(options, FC_OPT_CUDA_HOME);
    char *program = fc_find_worker_program(environment, error);
    struct compilation *compilation = program ? malloc(sizeof *compilation) : NULL;
    struct fc_child *child = NULL;
    struct fc_words command = {0};
    if (compilation) {
        compilation->task = *task;
        fc_words_add(&command, program);
        fc_words_add(&command, "--compile");
        fc_words_add(&command, task->form);
        fc_words_add(&command, cuda_home ? cuda_home : "");
        fc_words_add_all(&command, task->arguments);
    }
    if (compilation && open_files(compilation, error) && !command.failed)
        child = fc_child_start(loop,
                               &(struct fc_child_spec){.command = command.items,
                                                       .environment = environment->items,
                                                       .files = compilation->files,
                                                       .timeout = task->timeout,
                                                       .kept_output = KEPT_MESSAGE_BYTES,
                                                       .ended = on_ended,
                                                       .context = compilation},
                               error);
    if (!child)
        fc_error_set_no_memory(error);
    if (!child && compilation)
        free_compilation(compilation);
    fc_words_release(&command);
    free(program);
    return child;
}

struct outcome {
    farcall_value *bytes;
    farcall_error **error;
};

static void keep_outcome(void *context, farcall_value *bytes, farcall_error *error) {
    struct outcome *outcome = context;
    outcome->bytes = bytes;
    if (error)
        fc_error_copy(outcome->error, error);
    farcall_error_free(error);
}

farcall_value *fc_compiler_run(const farcall_options *options, struct fc_compile_task task,
                               farcall_error **error) {
    struct outcome outcome = {NULL, error};
    uv_loop_t loop;
    int status = fc_loop_init(&loop);
    if (status) {
        fc_error_set(error, FARCALL_LAUNCH_FAILED, "cannot run the compiler: %s",
                     uv_strerror(status));
        return NULL;
    }
    struct fc_words environment = {0};
    fc_words_add_all(&environment, environ);
    task.ended = keep_outcome;
    task.context = &outcome;
    if (fc_compiler_start(&loop, &environment, options, &task, error))
        uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    fc_words_release(&environment);
    return outcome.bytes;
}

void fc_compiler_warn(const farcall_options *options, const char *lines) {
    while (*(lines += strspn(lines, "\n"))) {
        int size = (int)strcspn(lines, "\n");
        fc_options_notify(options, FARCALL_WARNING, "%.*s", size, lines);
        lines += size;
    }
}
