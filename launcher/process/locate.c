/* Finding programs: on PATH, and Farcall's own from wherever the command or the library now lies.
 */
#include "launcher/process/child.h"

#include "proto/support/inherited.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_LINKS = 40 /* as Linux has it */
};

char *fc_find_program(const struct fc_words *environment, const char *name) {
    const char *folders = fc_words_variable(environment, "PATH");
    for (const char *at = folders ? folders : "/usr/local/bin:/usr/bin:/bin"; *at;) {
        size_t length = strcspn(at, ":");
        struct stat file;
        char *path;
        if (length && asprintf(&path, "%.*s/%s", (int)length, at, name) > 0) {
            if (!stat(path, &file) && S_ISREG(file.st_mode) && !access(path, X_OK))
                return path;
            free(path);
        }
        at += length + (at[length] == ':');
    }
    return NULL;
}

static const char *library_path(void) {
    static const char within_library = 0;
    Dl_info library = {0};
    dladdr(&within_library, &library);
    return library.dli_fname;
}

static char *if_runnable(const char *path) {
    return path && access(path, X_OK) == 0 ? realpath(path, NULL) : NULL;
}

static char *relative_to(const char *file, const char *relative) {
    char *real = file ? realpath(file, NULL) : NULL, *path, *found = NULL;
    if (real && asprintf(&path, "%.*s/%s", (int)(strrchr(real, '/') - real), real, relative) > 0) {
        found = if_runnable(path);
        free(path);
    }
    free(real);
    return found;
}

/* Beside this program, in the library's ../bin, or on PATH. */
static char *find_installed(const struct fc_words *environment, const char *name) {
    char in_bin[64], *found;
    snprintf(in_bin, sizeof in_bin, "../bin/%s", name);
    if ((found = relative_to("/proc/self/exe", name)) ||
        (found = relative_to(library_path(), in_bin)))
        return found;
    char *path = fc_find_program(environment, name);
    found = if_runnable(path);
    free(path);
    return found;
}

char *fc_find_worker_program(const struct fc_words *environment, farcall_error **error) {
    const char *named = fc_words_variable(environment, "FARCALL_WORKER");
    char *found = named ? if_runnable(named) : find_installed(environment, "farcall-worker");
    if (!found && named)
        fc_error_set(error, FARCALL_BAD_INPUT, "FARCALL_WORKER='%s' is not a program", named);
    else if (!found)
        fc_error_set(error, FARCALL_LAUNCH_FAILED,
                     "farcall-worker is not beside this program, in the library's ../bin, or on "
                     "PATH. Set FARCALL_WORKER to its path");
    return found;
}

/* Replaces the last part of an absolute path. */
static bool move_beside(char path[PATH_MAX], const char *name) {
    char *last = *name == '/' ? path : strrchr(path, '/') + 1;
    size_t room = PATH_MAX - (size_t)(last - path);
    return (size_t)snprintf(last, room, "%s", name) < room;
}

static bool follow_last_link(char path[PATH_MAX]) {
    char target[PATH_MAX] = "";
    return readlink(path, target, sizeof target - 1) > 0 && move_beside(path, target);
}

static char *if_other_path_to(const char *program, const char *path) {
    char *real = fc_path_has_link(path) ? realpath(path, NULL) : NULL;
    bool is_same = real && strcmp(real, program) == 0;
    free(real);
    return is_same ? strdup(path) : NULL;
}

/* The file may be a link from elsewhere, as ~/bin/farcall often is. */
static char *other_path_near(const char *program, const char *file, const char *relative) {
    char path[PATH_MAX], beside[PATH_MAX];
    char *found = NULL;
    bool has_path = file && fc_path_as_spelled(path, file);
    for (int links = 0; has_path && !found && links < MOST_LINKS; links++) {
        memcpy(beside, path, strlen(path) + 1);
        if (move_beside(beside, relative))
            found = if_other_path_to(program, beside);
        has_path = follow_last_link(path);
    }
    return found;
}

/* Looks where find_installed does. */
static char *other_path_to_installed(const struct fc_words *environment, const char *name,
                                     const char *program) {
    char invoked[PATH_MAX], in_bin[64];
    snprintf(in_bin, sizeof in_bin, "../bin/%s", name);
    char *found = fc_invoked_program(invoked) ? other_path_near(program, invoked, name) : NULL;
    if (found || (found = other_path_near(program, library_path(), in_bin)))
        return found;
    char *searched = fc_find_program(environment, name);
    found = other_path_near(program, searched, name);
    free(searched);
    return found;
}

char *fc_find_linked_worker_program(const struct fc_words *environment, const char *program) {
    const char *named = fc_words_variable(environment, "FARCALL_WORKER");
    char path[PATH_MAX];
    if (named)
        return fc_path_as_spelled(path, named) ? if_other_path_to(program, path) : NULL;
    return other_path_to_installed(environment, "farcall-worker", program);
}

/* A site may install the command as farcall-0.1, say, with its worker beside it. */
static char *if_renamed_command(void) {
    char *own = realpath("/proc/self/exe", NULL);
    char *worker = relative_to(own, "farcall-worker"), *usual = relative_to(own, "farcall");
    bool is_renamed = worker && !usual && strstr(basename(own), "farcall");
    free(worker);
    free(usual);
    if (is_renamed)
        return own;
    free(own);
    return NULL;
}

/* By its links, so that it knows them when it starts workers. */
char *fc_find_command_program(farcall_error **error) {
    struct fc_words environment = {0};
    char *renamed = if_renamed_command();
    if (renamed)
        return renamed;
    fc_words_add_all(&environment, environ);
    char *found = find_installed(&environment, "farcall");
    char *linked = found ? other_path_to_installed(&environment, "farcall", found) : NULL;
    fc_words_release(&environment);
    if (linked) {
        free(found);
        return linked;
    }
    if (!found && !(found = relative_to(getenv("FARCALL_WORKER"), "farcall")))
        fc_error_set(error, FARCALL_LAUNCH_FAILED,
                     "a detached job needs the farcall command, which is not beside this program "
                     "or $FARCALL_WORKER, in the library's ../bin, or on PATH");
    return found;
}
