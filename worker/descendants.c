#include "worker/descendants.h"

#include "proto/support/clock.h"
#include "proto/support/system.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PATIENCE_SECONDS = 3,
    QUIET_ROUNDS = 3,
    MOST_NAMES = 8,
    FIELDS_BEFORE_THREADS = 17
};

/* A process shows as a zombie once its first thread has ended, but its children are orphaned only
 * when the last has. `fields` are those of /proc/PID/stat, from the state on. */
static bool has_ended(const char *fields) {
    bool is_zombie = *fields == 'Z';
    for (int skipped = 0; fields && skipped < FIELDS_BEFORE_THREADS; skipped++)
        fields = strchr(fields + 1, ' ');
    return is_zombie && fields && strtol(fields, NULL, 10) <= 1;
}

/* 0 for a process that is gone or has ended. */
static pid_t read_parent(pid_t process) {
    char path[64], line[512];
    snprintf(path, sizeof path, "/proc/%d/stat", process);
    fc_read_start(path, line, sizeof line);
    const char *name_end = strrchr(line, ')'); /* then a space, the state, and the parent */
    if (!name_end || strlen(name_end) <= 4 || has_ended(name_end + 2))
        return 0;
    return (pid_t)strtol(name_end + 4, NULL, 10);
}

/* A child keeps its id, and its group's, until it is reaped here, so no stranger can be hit. */
static bool kill_child(pid_t child, bool spares_session) {
    bool is_detached = getsid(child) != getsid(0);
    pid_t group = is_detached ? getpgid(child) : 0;
    if (group > 1)
        kill(-group, SIGKILL);
    return (is_detached || !spares_session) && kill(child, SIGKILL) == 0;
}

/* Far cheaper than reading its parent from /proc. */
static bool is_own_child(pid_t process) {
    return waitid(P_PID, (id_t)process, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

struct other_parent {
    pid_t id;
    const _Atomic double *lease_end;
    double lapsed;
};

/* The lease is read last: if it is still the lapsed one, the child was started under that. */
static bool is_others_child(pid_t process, const struct other_parent *other) {
    return read_parent(process) == other->id && *other->lease_end == other->lapsed;
}

struct spared {
    bool is_session; /* all in this process's own */
    const pid_t *children;
    size_t count;
};

static bool is_among(pid_t process, struct spared spared) {
    for (size_t i = 0; i < spared.count; i++)
        if (spared.children[i] == process)
            return true;
    return false;
}

/* Those of this process, unless there is an `other`. Returns whether there was any to kill. */
static bool kill_children(const struct other_parent *other, struct spared spared) {
    DIR *processes = opendir("/proc");
    bool found = false;
    if (!processes)
        return false;
    for (struct dirent *entry; (entry = readdir(processes));) {
        pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
        if (process <= 0 || is_among(process, spared))
            continue;
        if (other ? is_others_child(process, other) : is_own_child(process))
            found |= kill_child(process, spared.is_session);
    }
    closedir(processes);
    return found;
}

/* Reaps those that have ended. */
static bool children_remain(void) {
    pid_t child;
    while ((child = waitpid(-1, NULL, WNOHANG)) > 0)
        continue;
    return child == 0 || errno != ECHILD;
}

/* Each round orphans the next generation, which then become children. */
static void end_generations(struct spared spared) {
    bool spares_any = spared.is_session || spared.count;
    double deadline = fc_now() + PATIENCE_SECONDS;
    while (children_remain() && fc_now() < deadline && (kill_children(NULL, spared) || !spares_any))
        for (int waits = 0; waits < 40 && children_remain(); waits++)
            nanosleep(&(struct timespec){0, 200000}, NULL);
}

void fc_end_descendants(void) {
    end_generations((struct spared){0});
}

void fc_end_descendants_except(const pid_t *spared, size_t count) {
    end_generations((struct spared){.children = spared, .count = count});
}

void fc_end_descendants_of(pid_t subreaper, const _Atomic double *lease_end, double lapsed) {
    struct other_parent other = {subreaper, lease_end, lapsed};
    double deadline = fc_now() + PATIENCE_SECONDS;
    /* A round may pass an orphan just before its parent ends, so one quiet round is not enough. */
    for (int quiet = 0; quiet < QUIET_ROUNDS && fc_now() < deadline;) {
        quiet = kill_children(&other, (struct spared){0}) ? 0 : quiet + 1;
        nanosleep(&(struct timespec){0, 2000000}, NULL);
    }
}

void fc_end_detached_descendants(void) {
    end_generations((struct spared){.is_session = true});
}

static void add_name(struct fc_words *names, pid_t process) {
    char path[64], name[64];
    snprintf(path, sizeof path, "/proc/%d/comm", process);
    fc_read_start(path, name, sizeof name);
    name[strcspn(name, "\n")] = '\0';
    fc_words_add(names, name);
}

bool fc_find_detached_children(struct fc_words *names) {
    DIR *processes = children_remain() ? opendir("/proc") : NULL;
    bool found = false;
    if (!processes)
        return false;
    for (struct dirent *entry; (entry = readdir(processes));) {
        pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
        if (process <= 0 || !is_own_child(process) || getsid(process) == getsid(0))
            continue;
        found = true;
        if (names && names->count < MOST_NAMES)
            add_name(names, process);
    }
    closedir(processes);
    return found;
}
