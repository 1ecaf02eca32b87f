/* A process that outlives the command and its terminal. Its starter waits for one byte on a pipe:
 * the exit code to give. Until then the process keeps the files that it has inherited. */
#include "launcher/cli/pools/pools.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

static int to_command = -1;

/* A pipe that stayed open would keep `$(farcall up)` or ssh waiting for the pool's end. But until
 * the command has returned, one may be needed for `--kernel <(...)`. */
static struct {
    int *files;
    size_t count, capacity;
} inherited;

void cli_enter_background(int answer) {
    to_command = answer;
    DIR *folder = opendir("/proc/self/fd");
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        int file = (int)strtol(entry->d_name, NULL, 10);
        if (file <= STDERR_FILENO || file == to_command || file == dirfd(folder))
            continue;
        inherited.files = cli_allocated(
            fc_grow(inherited.files, &inherited.capacity, inherited.count + 1, sizeof(int)));
        inherited.files[inherited.count++] = file;
        fcntl(file, F_SETFD, FD_CLOEXEC);
    }
    if (folder)
        closedir(folder);
}

/* A hang-up ends only the command: a wait in the queue should outlast a dropped connection. */
static int await_verdict(const struct cli_call *call, pid_t child, int from_child, int signals) {
    struct pollfd watched[] = {{.fd = from_child, .events = POLLIN},
                               {.fd = signals, .events = POLLIN}};
    unsigned char code;
    int status = 0;
    while (poll(watched, 2, -1) < 0 || !watched[0].revents) {
        int signal = watched[1].revents ? cli_take_signal(signals) : 0;
        if (signal == SIGHUP)
            return 128 + SIGHUP;
        if (signal)
            kill(child, signal);
    }
    if (read(from_child, &code, 1) == 1)
        return code;
    waitpid(child, &status, 0);
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    if (WTERMSIG(status) != SIGINT && WTERMSIG(status) != SIGTERM)
        cli_refuse(call, "the background process died: %s", strsignal(WTERMSIG(status)));
    return 128 + WTERMSIG(status);
}

int cli_fork_background(const struct cli_call *call) {
    int ends[2] = {-1, -1};
    fflush(NULL);
    int signals = cli_watch_signals();
    pid_t child = pipe2(ends, O_CLOEXEC) ? -1 : fork();
    if (!child) {
        setsid();
        cli_stop_watching_signals(signals);
        close(ends[0]);
        cli_enter_background(ends[1]);
        return -1;
    }
    int failure = errno;
    close(ends[1]);
    int code = child > 0 ? await_verdict(call, child, ends[0], signals)
                         : cli_refuse(call, "cannot start a process: %s", strerror(failure));
    close(ends[0]);
    cli_stop_watching_signals(signals);
    return code;
}

static void replace_stream(int stream, int file) {
    file = file < 0 ? open("/dev/null", O_RDWR | O_CLOEXEC) : file;
    dup2(file, stream);
    close(file);
}

void cli_take_streams(int input, int output, int errors) {
    fflush(stdout);
    clearerr(stdout);
    flockfile(stderr);
    replace_stream(STDIN_FILENO, input);
    replace_stream(STDOUT_FILENO, output);
    replace_stream(STDERR_FILENO, errors);
    funlockfile(stderr);
}

void cli_let_go(int code) {
    if (to_command < 0)
        return;
    while (inherited.count)
        close(inherited.files[--inherited.count]);
    if (write(to_command, &(unsigned char){(unsigned char)code}, 1) < 0)
        errno = 0; /* the command has been hung up on */
    close(to_command);
    to_command = -1;
}
