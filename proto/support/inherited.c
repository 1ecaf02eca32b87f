#include "proto/support/inherited.h"

#include "proto/support/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILE_LIMIT_VARIABLE "FARCALL_FILE_LIMIT"

enum {
    WANTED_FILES = 65536
};

mode_t fc_read_umask(void) {
    static const char heading[] = "\nUmask:";
    char status[128];
    fc_read_start("/proc/self/status", status, sizeof status);
    const char *line = strstr(status, heading);
    if (line)
        return (mode_t)strtoul(line + strlen(heading), NULL, 8);
    /* Before Linux 4.7 there is no other way. */
    mode_t mask = umask(077);
    umask(mask);
    return mask;
}

void fc_raise_file_limit(void) {
    struct rlimit files;
    char note[48];
    if (getrlimit(RLIMIT_NOFILE, &files))
        return;
    rlim_t before = files.rlim_cur;
    files.rlim_cur = files.rlim_max < WANTED_FILES ? files.rlim_max : WANTED_FILES;
    if (files.rlim_cur <= before || setrlimit(RLIMIT_NOFILE, &files))
        return;
    snprintf(note, sizeof note, "%llu %llu", (unsigned long long)before,
             (unsigned long long)files.rlim_cur);
    setenv(FILE_LIMIT_VARIABLE, note, 1);
}

rlim_t fc_file_limit_before_raise(rlim_t present) {
    const char *note = fc_variable(FILE_LIMIT_VARIABLE);
    char *rest;
    if (!note)
        return present;
    rlim_t before = strtoull(note, &rest, 10), after = strtoull(rest, NULL, 10);
    return after == present ? before : present;
}

bool fc_path_as_spelled(char path[PATH_MAX], const char *name) {
    if (*name == '/')
        return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX;
    char *here = get_current_dir_name();
    bool fits = here && *fc_path_in(path, here, name);
    free(here);
    return fits;
}

bool fc_invoked_program(char path[PATH_MAX]) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives an address */
    const char *name = (const char *)getauxval(AT_EXECFN);
    struct stat named, running;
    if (!name || !fc_path_as_spelled(path, name) || stat(path, &named) ||
        stat("/proc/self/exe", &running))
        return false;
    return named.st_dev == running.st_dev && named.st_ino == running.st_ino;
}

bool fc_path_has_link(const char *path) {
    char part[PATH_MAX];
    struct stat facts;
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        snprintf(part, sizeof part, "%.*s", (int)(end - path), path);
        if (lstat(part, &facts) == 0 && S_ISLNK(facts.st_mode))
            return true;
    }
    return false;
}
