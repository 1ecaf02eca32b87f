/* Finding farcall-worker from wherever the command or the library now lies. */
#include "launcher/process/child.h"

#include <dlfcn.h>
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

static char *on_path(const struct fc_words *environment) {
    char *path = fc_find_program(environment, "farcall-worker"), *found = if_runnable(path);
    free(path);
    return found;
}

char *fc_find_worker_program(const struct fc_words *environment, farcall_error **error) {
    const char *named = fc_words_variable(environment, "FARCALL_WORKER");
    static const char within_library = 0;
    Dl_info library = {0};
    char *found;
    if (named) {
        if (!(found = if_runnable(named)))
            fc_error_set(error, FARCALL_BAD_INPUT, "FARCALL_WORKER='%s' is not a program", named);
        return found;
    }
    dladdr(&within_library, &library);
    if ((found = relative_to("/proc/self/exe", "farcall-worker")) ||
        (found = relative_to(library.dli_fname, "../bin/farcall-worker")) ||
        (found = on_path(environment)))
        return found;
    fc_error_set(error, FARCALL_LAUNCH_FAILED,
                 "farcall-worker is not beside this program, in the library's ../bin, or on PATH. "
                 "Set FARCALL_WORKER to its path");
    return NULL;
}
