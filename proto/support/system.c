#include "proto/support/system.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *fc_variable(const char *name) {
    const char *text = getenv(name);
    return text && *text ? text : NULL;
}

const char *fc_explain_errno(int failure) {
    switch (failure) {
    case EMFILE:
        return "Too many open files; see the limit on those (ulimit -n)";
    case EAGAIN:
        return "Resource temporarily unavailable; see the limit on processes (ulimit -u)";
    default:
        return strerror(failure);
    }
}

struct fc_death_words fc_explain_death(int signal) {
    struct fc_death_words words;
    const char *hint = signal == SIGKILL ? ", perhaps for want of memory" : "";
    snprintf(words.text, sizeof words.text, "was killed by signal %d (%s)%s", signal,
             strsignal(signal), hint);
    return words;
}

void fc_host_name(char host[HOST_NAME_MAX + 1]) {
    if (gethostname(host, HOST_NAME_MAX + 1) || !*host)
        snprintf(host, HOST_NAME_MAX + 1, "localhost");
}

uint64_t fc_process_birth(uint64_t pid) {
    static const int fields_to_start_time = 20;
    char path[64], text[1024];
    snprintf(path, sizeof path, "/proc/%llu/stat", (unsigned long long)pid);
    fc_read_start(path, text, sizeof text);
    const char *at = strrchr(text, ')');
    if (!at || strncmp(at, ") Z", 3) == 0)
        return 0;
    for (int field = 0; at && field < fields_to_start_time; field++)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
}

const char *fc_command_line(char line[FC_COMMAND_LINE_BYTES]) {
    size_t size = fc_read_start("/proc/self/cmdline", line, FC_COMMAND_LINE_BYTES);
    const char *start = basename(line);
    for (size_t i = 0; i + 1 < size; i++)
        if ((unsigned char)line[i] < ' ')
            line[i] = ' ';
    return start;
}

const char *fc_path_in(char path[PATH_MAX], const char *folder, const char *entry) {
    if (snprintf(path, PATH_MAX, "%s/%s", folder, entry) >= PATH_MAX)
        *path = '\0';
    return path;
}

int fc_make_parents(const char *path) {
    char parent[PATH_MAX];
    int failure = 0;
    for (const char *end = path; (end = strchr(end + 1, '/'));) {
        snprintf(parent, sizeof parent, "%.*s", (int)(end - path), path);
        if (mkdir(parent, 0700) == 0 || errno == EEXIST)
            failure = 0; /* some file systems refuse to make a folder that is there */
        else if (!failure)
            failure = errno;
    }
    return failure;
}

size_t fc_read_start(const char *path, char *text, size_t room) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = file < 0 ? 0 : read(file, text, room - 1);
    size_t size = got > 0 ? (size_t)got : 0;
    if (file >= 0)
        close(file);
    text[size] = '\0';
    return size;
}

bool fc_read_at(int file, void *data, size_t size, uint64_t offset) {
    for (size_t done = 0; done < size;) {
        errno = EIO; /* for a file that ends early */
        ssize_t got = pread(file, (char *)data + done, size - done, (off_t)(offset + done));
        if (got <= 0 && errno != EINTR)
            return false;
        done += got > 0 ? (size_t)got : 0;
    }
    return true;
}

bool fc_write_at(int file, const void *data, size_t size, uint64_t offset) {
    for (size_t done = 0; done < size;) {
        ssize_t put = pwrite(file, (const char *)data + done, size - done, (off_t)(offset + done));
        if (put < 0 && errno != EINTR)
            return false;
        done += put > 0 ? (size_t)put : 0;
    }
    return true;
}

bool fc_is_on_path(const char *name) {
    for (const char *at = getenv("PATH"); at; at = *at ? at + 1 : NULL) {
        char path[PATH_MAX];
        struct stat facts;
        int length = (int)strcspn(at, ":");
        snprintf(path, sizeof path, "%.*s%s%s", length, at, length ? "/" : "", name);
        if (stat(path, &facts) == 0 && S_ISREG(facts.st_mode) && access(path, X_OK) == 0)
            return true;
        at += length;
    }
    return false;
}

int fc_spawn(pid_t *child, char *const *arguments, char *const *environment,
             const posix_spawn_file_actions_t *actions, bool has_own_session) {
    posix_spawnattr_t attributes;
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    if (has_own_session) /* which only its parent can interrupt */
        sigaddset(&signals, SIGINT);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              (has_own_session ? POSIX_SPAWN_SETSID : 0));
    int failure = posix_spawnp(child, arguments[0], actions, &attributes, arguments, environment);
    posix_spawnattr_destroy(&attributes);
    return failure;
}
