/* Finding Farcall's programs from wherever the command or the library now lies. */
#include "launcher/process/child.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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
    static const char within_library = 0;
    char in_bin[64], *found;
    Dl_info library = {0};
    dladdr(&within_library, &library);
    snprintf(in_bin, sizeof in_bin, "../bin/%s", name);
    if ((found = relative_to("/proc/self/exe", name)) ||
        (found = relative_to(library.dli_fname, in_bin)))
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

char *fc_find_command_program(farcall_error **error) {
    struct fc_words environment = {0};
    fc_words_add_all(&environment, environ);
    char *found = find_installed(&environment, "farcall");
    fc_words_release(&environment);
    if (!found && !(found = relative_to(getenv("FARCALL_WORKER"), "farcall")))
        fc_error_set(error, FARCALL_LAUNCH_FAILED,
                     "a detached job needs the farcall command, which is not beside this program "
                     "or $FARCALL_WORKER, in the library's ../bin, or on PATH");
    return found;
}
