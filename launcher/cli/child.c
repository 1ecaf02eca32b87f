#include "launcher/cli/child.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

const char *cli_own_program(void) {
    static char path[PATH_MAX];
    return *path || realpath("/proc/self/exe", path) ? path : strcpy(path, "farcall");
}

static bool capture(FILE **file, posix_spawn_file_actions_t *actions, int stream) {
    return (*file = tmpfile()) && fcntl(fileno(*file), F_SETFD, FD_CLOEXEC) == 0 &&
           posix_spawn_file_actions_adddup2(actions, fileno(*file), stream) == 0;
}

static int spawn(struct cli_child *child, char *const *arguments,
                 const posix_spawn_file_actions_t *actions) {
    struct fc_words environment = {0};
    if (child->output)
        fc_words_add(&environment, "FARCALL_NO_PROGRESS=1");
    fc_words_add_all(&environment, environ);
    int failure =
        fc_spawn(&child->pid, arguments, cli_argv(&environment), actions, child->has_group);
    fc_words_release(&environment);
    return failure;
}

bool cli_child_start(struct cli_child *child, char *const *arguments, unsigned manners) {
    posix_spawn_file_actions_t actions;
    *child = (struct cli_child){.has_group = manners & CLI_OWN_GROUP};
    cli_flush();
    posix_spawn_file_actions_init(&actions);
    if (manners & CLI_NO_INPUT)
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    bool is_ready =
        !(manners & CLI_CAPTURED) || (capture(&child->output, &actions, STDOUT_FILENO) &&
                                      capture(&child->errors, &actions, STDERR_FILENO));
    int failure = is_ready ? spawn(child, arguments, &actions) : errno;
    posix_spawn_file_actions_destroy(&actions);
    if (!failure)
        return true;
    cli_refuse(&(struct cli_call){0}, "cannot %s %.200s: %s",
               is_ready ? "start" : "make a file in /tmp for the output of", arguments[0],
               strerror(failure));
    cli_child_release(child);
    *child = (struct cli_child){.has_ended = true, .code = 1};
    return false;
}

bool cli_child_has_ended(struct cli_child *child) {
    int status = 0;
    if (child->has_ended || waitpid(child->pid, &status, WNOHANG) == 0)
        return child->has_ended;
    child->code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    return child->has_ended = true;
}

void cli_child_signal(const struct cli_child *child, int signal) {
    if (!child->has_ended)
        kill(child->has_group ? -child->pid : child->pid, signal);
}

void cli_print_captured(FILE **captured, FILE *stream, const char *label, bool is_json) {
    bool is_terminal = isatty(fileno(stream));
    char *line = NULL;
    size_t capacity = 0;
    if (!*captured)
        return;
    rewind(*captured);
    for (ssize_t size; (size = getline(&line, &capacity, *captured)) > 0;) {
        size_t skipped = is_json && *line == '{';
        fputs(label, stream);
        if (is_terminal)
            cli_write_to_terminal(stream, line + skipped, (size_t)size - skipped);
        else
            fwrite(line + skipped, 1, (size_t)size - skipped, stream);
        if (line[size - 1] != '\n' && (is_terminal || *label))
            fputc('\n', stream);
    }
    cli_flush();
    free(line);
    fclose(*captured);
    *captured = NULL;
}

void cli_child_release(struct cli_child *child) {
    if (child->output)
        fclose(child->output);
    if (child->errors)
        fclose(child->errors);
    child->output = child->errors = NULL;
}
