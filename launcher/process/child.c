#include "launcher/process/child.h"

#include "proto/support/system.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct fc_child {
    struct fc_child_spec spec;
    pid_t pid;
    int input, output; /* our ends; -1 for no input */
    uv_poll_t input_watch, output_watch;
    uv_timer_t timer;
    unsigned handles;
    struct fc_buffer printed;
};

/* libuv aborts if it cannot open the pipes that all its loops share. */
static bool has_files_for_loop(void) {
    enum {
        NEEDED = 4
    };
    int files[NEEDED], count = 0;
    while (count < NEEDED && (files[count] = open("/", O_PATH | O_CLOEXEC)) >= 0)
        count++;
    bool has_run_out = count < NEEDED && errno == EMFILE;
    while (count)
        close(files[--count]);
    return !has_run_out;
}

/* An O_PATH descriptor refuses reads and writes as a closed one does. */
int fc_loop_init(uv_loop_t *loop) {
    int spare;
    while ((spare = open("/", O_PATH | O_CLOEXEC)) >= 0 && spare <= STDERR_FILENO)
        continue;
    if (spare >= 0)
        close(spare);
    return has_files_for_loop() ? uv_loop_init(loop) : UV_EMFILE;
}

static void on_closed(uv_handle_t *handle) {
    struct fc_child *child = handle->data;
    if (--child->handles)
        return;
    close(child->output);
    if (child->input >= 0)
        close(child->input);
    fc_buffer_release(&child->printed);
    free(child);
}

/* Reads what is there, within reason. False at the end of the output. */
static bool read_output(struct fc_child *child) {
    char data[16384];
    ssize_t size = 1;
    for (int reads = 0; reads < 16 && (size = read(child->output, data, sizeof data)) > 0;
         reads++) {
        fc_buffer_add(&child->printed, data, (size_t)size);
        if (child->spec.printed)
            child->spec.printed(child->spec.context, &child->printed);
        if (child->printed.size > child->spec.kept_output)
            fc_buffer_drop_front(&child->printed, child->printed.size - child->spec.kept_output);
    }
    return size > 0 || (size < 0 && errno == EAGAIN);
}

void fc_child_abandon(struct fc_child *child) {
    uv_close((uv_handle_t *)&child->timer, on_closed);
    uv_close((uv_handle_t *)&child->output_watch, on_closed);
    if (child->input >= 0)
        uv_close((uv_handle_t *)&child->input_watch, on_closed);
}

static void finish(struct fc_child *child) {
    int status;
    if (waitpid(child->pid, &status, 0) != child->pid)
        status = -1;
    fc_child_abandon(child);
    child->spec.ended(child->spec.context, fc_buffer_text(&child->printed), status);
}

static void on_output(uv_poll_t *watch, int status, int events) {
    struct fc_child *child = watch->data;
    (void)events;
    if (read_output(child) && !status)
        return;
    uv_poll_stop(watch);
    if (child->input < 0)
        finish(child);
}

static void on_input_closed(uv_poll_t *watch, int status, int events) {
    (void)status, (void)events;
    read_output(watch->data);
    finish(watch->data);
}

static void on_timeout(uv_timer_t *timer) {
    struct fc_child *child = timer->data;
    kill(-child->pid, SIGKILL);
    read_output(child);
    finish(child);
}

static int spawn(pid_t *pid, const struct fc_child_spec *spec, int input, int output) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawn_file_actions_init(&actions);
    input = spec->files ? spec->files[0] : input;
    if (input >= 0)
        posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    else
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, spec->files ? spec->files[1] : output,
                                     STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    int failure =
        posix_spawn(pid, spec->command[0], &actions, &attributes, spec->command, spec->environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static void close_if_open(int file) {
    if (file >= 0)
        close(file);
}

/* Returns an errno. */
static int launch(struct fc_child *child) {
    int input[2] = {-1, -1}, output[2] = {-1, -1}, failure;
    const char *text = child->spec.input;
    if (pipe2(output, O_CLOEXEC) ||
        (text && (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, input) ||
                  send(input[0], text, strlen(text), MSG_NOSIGNAL) < 0)))
        failure = errno;
    else
        failure = spawn(&child->pid, &child->spec, input[1], output[1]);
    close_if_open(input[1]);
    close_if_open(output[1]);
    child->input = input[0];
    child->output = output[0];
    if (failure) {
        close_if_open(input[0]);
        close_if_open(output[0]);
    }
    return failure;
}

static void watch(struct fc_child *child, uv_loop_t *loop, uv_poll_t *poll, int file,
                  uv_poll_cb callback) {
    uv_poll_init(loop, poll, file);
    poll->data = child;
    child->handles++;
    uv_poll_start(poll, UV_READABLE, callback);
}

struct fc_child *fc_child_start(uv_loop_t *loop, const struct fc_child_spec *spec,
                                farcall_error **error) {
    struct fc_child *child = calloc(1, sizeof *child);
    int failure = ENOMEM;
    if (child) {
        child->spec = *spec;
        failure = launch(child);
    }
    if (failure) {
        free(child);
        fc_error_set(error, FARCALL_LAUNCH_FAILED, "cannot run %s: %s", spec->command[0],
                     fc_explain_errno(failure));
        return NULL;
    }
    uv_timer_init(loop, &child->timer);
    child->timer.data = child;
    child->handles = 1;
    if (spec->timeout > 0)
        uv_timer_start(&child->timer, on_timeout, (uint64_t)(1e3 * spec->timeout), 0);
    watch(child, loop, &child->output_watch, child->output, on_output);
    if (child->input >= 0)
        watch(child, loop, &child->input_watch, child->input, on_input_closed);
    return child;
}

void fc_child_tell(struct fc_child *child, const char *text) {
    send(child->input, text, strlen(text), MSG_NOSIGNAL);
}

void fc_child_hang_up(struct fc_child *child, const char *last_words) {
    fc_child_tell(child, last_words);
    shutdown(child->input, SHUT_WR);
}

void fc_child_kill(struct fc_child *child) {
    if (child && !uv_is_closing((uv_handle_t *)&child->timer))
        uv_timer_start(&child->timer, on_timeout, 0, 0);
}
