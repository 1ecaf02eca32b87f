#include "worker/janitor/janitor.h"

#include "proto/handover.h"
#include "proto/support/clock.h"
#include "proto/support/system.h"
#include "proto/support/words.h"
#include "proto/ticket.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Seconds that each step of a stop may take before the next. */
enum {
    GRACE = 3,
    AFTER_TERMINATE = 5,
    AFTER_KILL = 2,
    CLEAN_UP = 30
};

#define CLEAN_UP_TRIES 3
#define SECONDS_BETWEEN_LOOKS 0.25

/* Copies of one command, each the leader of a process group. */
struct children {
    const char *name;
    pid_t *pids; /* 0 once reaped */
    unsigned count, alive;
    bool failed, quiet;
};

static pid_t spawn_child(char **command, const char *input) {
    int ends[2];
    pid_t child = 0;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    if (pipe2(ends, O_CLOEXEC) || write(ends[1], input, strlen(input)) < 0) {
        perror("cannot make a pipe");
        return 0;
    }
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);
    int failure = posix_spawnp(&child, command[0], &actions, &attributes, command, environ);
    if (failure)
        fprintf(stderr, "cannot run %s: %s\n", command[0], fc_explain_errno(failure));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[0]);
    close(ends[1]);
    return failure ? 0 : child;
}

static void add_child(struct children *children, pid_t child) {
    children->pids[children->count++] = child;
    children->alive += child != 0;
    children->failed |= !child;
}

static void note_end(struct children *children, int status) {
    children->alive--;
    children->failed |= status != 0;
    if (!status || children->quiet)
        return;
    if (WIFSIGNALED(status))
        fprintf(stderr, "%s was killed by signal %d\n", children->name, WTERMSIG(status));
    else
        fprintf(stderr, "%s exited with status %d\n", children->name, WEXITSTATUS(status));
}

/* Returns false if the signal asks the janitor itself to stop. */
static bool take_signal(struct children *children, int signals) {
    struct signalfd_siginfo signal = {.ssi_signo = SIGCHLD};
    bool is_child = read(signals, &signal, sizeof signal) < 0 || signal.ssi_signo == SIGCHLD;
    int status;
    for (pid_t child; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
        for (unsigned i = 0; i < children->count; i++) {
            if (children->pids[i] == child) {
                children->pids[i] = 0;
                note_end(children, status);
            }
        }
    }
    return is_child;
}

static void await_children(struct children *children, int signals, double seconds) {
    double deadline = fc_now() + seconds;
    struct pollfd watched = {.fd = signals, .events = POLLIN};
    while (children->alive && poll(&watched, 1, fc_milliseconds_until(deadline)))
        take_signal(children, signals);
}

static void signal_children(const struct children *children, int signal) {
    for (unsigned i = 0; i < children->count; i++)
        if (children->pids[i])
            kill(-children->pids[i], signal);
}

/* Returns when the children have ended or must be ended, with the time that they may still take. */
static double watch_children(struct children *children, int signals) {
    struct pollfd watched[] = {{.fd = signals, .events = POLLIN},
                               {.fd = STDIN_FILENO, .events = POLLIN}};
    while (children->alive) {
        char byte;
        poll(watched, 2, -1);
        if (watched[1].revents)
            return read(STDIN_FILENO, &byte, 1) == 1 ? GRACE : 0;
        if (watched[0].revents && !take_signal(children, signals))
            break;
    }
    return 0;
}

static void end_children(struct children *children, int signals, double grace) {
    children->quiet = true;
    await_children(children, signals, grace);
    children->failed |= children->alive != 0;
    signal_children(children, SIGTERM);
    signal_children(children, SIGCONT);
    await_children(children, signals, AFTER_TERMINATE);
    signal_children(children, SIGKILL);
    await_children(children, signals, AFTER_KILL);
}

/* Nobody may be reading the output, and a site's wrapper must not die of printing its banner. */
static void run_cleaner(char **command, int signals) {
    int nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(nothing, STDOUT_FILENO);
    dup2(nothing, STDERR_FILENO);
    for (int tries = 0; tries < CLEAN_UP_TRIES; tries++) {
        pid_t child;
        struct children cleaner = {.name = command[0], .pids = &child};
        poll(NULL, 0, 1000 * tries);
        add_child(&cleaner, spawn_child(command, ""));
        bool could_run = !cleaner.failed;
        end_children(&cleaner, signals, CLEAN_UP);
        if (!could_run || !cleaner.failed)
            return;
    }
}

/* A library's host may have files open that must not stay so for as long as the workers run. */
static void close_inherited_files(void) {
    DIR *files = opendir("/proc/self/fd");
    if (!files)
        return;
    for (struct dirent *entry; (entry = readdir(files));) {
        int file = (int)strtol(entry->d_name, NULL, 10);
        if (file > STDERR_FILENO && file != dirfd(files))
            close(file);
    }
    closedir(files);
}

/* Returns a descriptor for its signals. */
static int prepare_process(void) {
    sigset_t handled;
    close_inherited_files();
    sigemptyset(&handled);
    sigaddset(&handled, SIGCHLD);
    sigaddset(&handled, SIGTERM);
    sigaddset(&handled, SIGINT);
    sigaddset(&handled, SIGHUP);
    sigprocmask(SIG_BLOCK, &handled, NULL);
    signal(SIGPIPE, SIG_IGN);
    return signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK);
}

int fc_janitor_run(int argc, char **argv) {
    char ticket[FC_TICKET_BYTES], rank[24];
    if (argc < 4)
        return 2;
    unsigned long first_rank = strtoul(argv[0], NULL, 10), copies = strtoul(argv[1], NULL, 10);
    unsigned long cleaner_words = strtoul(argv[2], NULL, 10);
    if (!copies || cleaner_words >= (unsigned long)argc - 3 ||
        !fc_ticket_read_line(STDIN_FILENO, INFINITY, ticket))
        return 2;
    char **cleaner = argv + 3, **command = cleaner + cleaner_words;
    int signals = prepare_process();
    struct children children = {.name = basename(command[0]),
                                .pids = calloc(copies, sizeof(pid_t))};
    while (signals >= 0 && children.pids && children.count < copies && !children.failed) {
        snprintf(rank, sizeof rank, "%lu", first_rank + children.count);
        setenv("FARCALL_RANK", rank, 1);
        add_child(&children, spawn_child(command, ticket));
    }
    double grace = children.failed ? 0 : watch_children(&children, signals);
    end_children(&children, signals, grace);
    free(children.pids);
    *command = NULL; /* which ends the cleaner's words */
    if (children.failed && cleaner_words)
        run_cleaner(cleaner, signals);
    return children.failed || children.count < copies;
}

int fc_janitor_call(int argc, char **argv, bool has_grace) {
    unsigned long cleaner_words = argc > 2 ? strtoul(argv[0], NULL, 10) : 0;
    if (!cleaner_words || cleaner_words >= (unsigned long)argc - 1)
        return 2;
    char **cleaner = argv + 1, **command = cleaner + cleaner_words;
    pid_t child;
    struct children children = {.name = basename(command[0]), .pids = &child};
    int signals = prepare_process();
    add_child(&children, spawn_child(command, ""));
    bool was_told = watch_children(&children, signals) > 0;
    bool is_orphan = children.alive || poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) > 0;
    was_told |= recv(STDIN_FILENO, &(char){0}, 1, MSG_DONTWAIT) == 1;
    end_children(&children, signals, GRACE);
    *command = NULL; /* which ends the cleaner's words */
    if (is_orphan && (was_told || !has_grace))
        run_cleaner(cleaner, signals);
    return children.failed;
}

/* Not fc_remove_tree: the folder's name may come from a journal, and it holds only files. */
static void remove_folder(const char *path) {
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
    rmdir(path);
}

enum owner {
    UNCHANGED,
    ANOTHER,
    NOBODY
};

/* A file that cannot be read, or is just being written, says nothing. */
static enum owner find_owner(int folder, const char *own) {
    char line[64] = "";
    int file = openat(folder, FC_OWNER_FILE, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return errno == ENOENT || errno == ESTALE ? NOBODY : UNCHANGED;
    ssize_t size = read(file, line, sizeof line - 1);
    close(file);
    return size > 0 && line[size - 1] == '\n' && strcmp(line, own) != 0 ? ANOTHER : UNCHANGED;
}

/* `grace` is the coordinator's last line with FC_GRACE_PREFIX, or empty. Waits until that period is
 * over, a signal comes or the folder loses its owner. True if another coordinator has the jobs. */
static bool await_successor(const char *path, const char *grace, int signals) {
    if (!*grace)
        return false;
    char *space;
    double seconds = strtod(grace + 1, &space);
    if (seconds <= 0 || !*space)
        return false;
    const char *own = space + 1;
    double end = fc_now() + seconds;
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return false;
    struct pollfd watched = {.fd = signals, .events = POLLIN};
    enum owner owner = find_owner(folder, own);
    int away = owner == UNCHANGED ? openat(folder, FC_AWAY_FILE, O_WRONLY | O_CREAT, 0600) : -1;
    if (away >= 0)
        close(away);
    while (owner == UNCHANGED && fc_now() < end && !watched.revents) {
        poll(&watched, 1, fc_milliseconds_until(fmin(end, fc_now() + SECONDS_BETWEEN_LOOKS)));
        owner = find_owner(folder, own);
    }
    if (owner == ANOTHER && away >= 0)
        unlinkat(folder, FC_AWAY_FILE, 0); /* it may have come just after the successor looked */
    close(folder);
    return owner == ANOTHER;
}

int fc_janitor_hold(int argc, char **argv) {
    char line[FC_TICKET_BYTES], last[FC_TICKET_BYTES] = "", grace[FC_TICKET_BYTES] = "";
    struct fc_words cleaner = {0};
    if (argc < 2)
        return 2;
    int signals = prepare_process();
    struct pollfd watched[] = {{.fd = signals, .events = POLLIN},
                               {.fd = STDIN_FILENO, .events = POLLIN}};
    while (poll(watched, 2, -1) > 0 && !watched[0].revents &&
           fc_ticket_read_line(STDIN_FILENO, INFINITY, line)) {
        if (*line == FC_GRACE_PREFIX)
            memcpy(grace, line, sizeof grace);
        else
            snprintf(last, sizeof last, "%.*s", (int)strcspn(line, "\n"), line);
    }
    if (await_successor(argv[0], grace, signals))
        return 0;
    /* First, so that a job that starts even now finds no key. It may still write a log. */
    remove_folder(argv[0]);
    fc_words_add_all(&cleaner, argv + 1);
    if (*last)
        fc_words_add(&cleaner, last);
    run_cleaner(cleaner.failed ? argv + 1 : cleaner.items, signals);
    remove_folder(argv[0]);
    fc_words_release(&cleaner);
    return 0;
}
