/* posix_spawn cannot change the directory before glibc 2.29, search another environment's PATH, or
 * tie the child's life to ours. So this shares memory with the child as that does, which keeps the
 * cost apart from the executor's size. */
#include "worker/command/command.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CHILD_STACK_BYTES = 64 << 10,
    CLOSE_RANGE_CALL = 436 /* on every architecture; older kernels refuse it, which is harmless */
};

struct attempt {
    const struct fc_command *command;
    const int *outputs;
    const char *search_path;

    /* Written by the child. */
    char program[PATH_MAX];
    bool has_entered, has_program, gave_up;
    int failure;
};

/* Returns only if it could not be run, and then whether the search ends here. */
static bool try_program(struct attempt *attempt, const char *folder, size_t length) {
    const struct fc_command *command = attempt->command;
    char path[PATH_MAX];
    struct stat facts;
    if (length + strlen(command->arguments[0]) + 2 > sizeof path)
        return false;
    char *end = mempcpy(path, folder, length);
    stpcpy(length ? stpcpy(end, "/") : end, command->arguments[0]);
    if (stat(path, &facts))
        return false;
    execve(path, command->arguments, command->environment->items);
    attempt->failure = S_ISDIR(facts.st_mode) ? EISDIR : errno;
    attempt->has_program = true;
    stpcpy(attempt->program, path);
    return attempt->failure != EACCES && attempt->failure != EISDIR;
}

static void search_for_program(struct attempt *attempt) {
    for (const char *folder = attempt->search_path;;) {
        size_t length = strcspn(folder, ":");
        if (try_program(attempt, folder, length) || !folder[length])
            return;
        folder += length + 1;
    }
}

/* None can fail, since no soft limit is above its hard one. */
static void apply_limits(const struct fc_limits *limits) {
    umask(limits->umask);
    for (int i = 0; i < limits->change_count; i++)
        setrlimit(limits->changes[i].resource, &limits->changes[i].limit);
}

/* A batch system's warning is for commands, and must not end an interpreter. */
static void become_interpreter(int socket) {
    setpgid(0, 0);
    dup2(socket, FC_INTERPRETER_SOCKET);
    fcntl(FC_INTERPRETER_SOCKET, F_SETFD, 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
}

static int become_command(void *context) {
    struct attempt *attempt = context;
    int socket = attempt->command->socket;
    sigset_t none;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(attempt->outputs[0], STDOUT_FILENO);
    dup2(attempt->outputs[1], STDERR_FILENO);
    for (int number = 1; number < SIGSYS; number++)
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    if (socket)
        become_interpreter(socket);
    else
        setsid();
    syscall(CLOSE_RANGE_CALL, (socket ? FC_INTERPRETER_SOCKET : STDERR_FILENO) + 1, ~0u, 0);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    apply_limits(attempt->command->limits);
    attempt->has_entered = chdir(attempt->command->directory) == 0;
    if (attempt->has_entered)
        search_for_program(attempt);
    else
        attempt->failure = errno;
    attempt->gave_up = true;
    _exit(127);
}

static const char *advise_on_errno(int failure) {
    switch (failure) {
    case ENOENT:
        return "its interpreter is missing. See that its #! line names a program on this host and "
               "does not end in a Windows line break";
    case ENOEXEC:
        return "it is no program for this machine. Give a script a #! line, or put its "
               "interpreter before it";
    case EACCES:
        return "permission denied. Try `chmod +x`, or put its interpreter before it";
    case E2BIG:
        return "its arguments are too long. Pass them in a file";
    default:
        return strerror(failure);
    }
}

static void explain_not_found(const struct attempt *attempt, farcall_error **error) {
    const char *name = attempt->command->arguments[0];
    const char *hint = "";
    if (strpbrk(name, " |;<>"))
        hint = ". Commands run without a shell: give the words apart, or use sh -c '...'";
    else if (*attempt->search_path)
        hint = ". Give its path, such as ./NAME, or load it with --setup";
    fc_error_set(error, FARCALL_TASK_FAILED, "cannot run '%.200s': %s%s", name,
                 *attempt->search_path ? "it is not on PATH" : "there is no such file", hint);
}

static const char *advise_on_directory(const struct fc_command *command) {
    if (farcall_value_as_bool(farcall_value_at(command->spec, FC_COMMAND_HAS_CWD)))
        return "A task's \"cwd\" is not made for it; make it first, where the nodes see it";
    return "Submit from one that the nodes share";
}

static int explain_failure(const struct attempt *attempt, farcall_error **error) {
    if (!attempt->has_entered) {
        fc_error_set(error, FARCALL_TASK_FAILED, "cannot enter the directory %s: %s. %s",
                     attempt->command->directory, strerror(attempt->failure),
                     advise_on_directory(attempt->command));
        return 126;
    }
    if (!attempt->has_program) {
        explain_not_found(attempt, error);
        return 127;
    }
    fc_error_set(error, FARCALL_TASK_FAILED, "cannot run '%s': %s", attempt->program,
                 advise_on_errno(attempt->failure));
    return 126;
}

pid_t fc_command_start(const struct fc_command *command, const int outputs[2], int *exit_code,
                       farcall_error **error) {
    static _Alignas(16) char stack[CHILD_STACK_BYTES]; /* one command at a time */
    const char *path = fc_words_variable(command->environment, "PATH");
    struct attempt attempt = {command, outputs, .search_path = path ? path : "/usr/bin:/bin"};
    sigset_t all, before;
    if (strchr(command->arguments[0], '/'))
        attempt.search_path = "";
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t child =
        clone(become_command, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, &attempt);
    int failure = errno;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (child < 0) {
        fc_error_set(error, FARCALL_TASK_FAILED,
                     "cannot start a process: %s. See the limits on processes and memory",
                     strerror(failure));
        *exit_code = 126;
        return 0;
    }
    if (!attempt.gave_up)
        return child;
    waitpid(child, NULL, 0);
    *exit_code = explain_failure(&attempt, error);
    return 0;
}
