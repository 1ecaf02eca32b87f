/* The folder of links to the worker program that stand in for launchers within a task. */
#include "worker/providers/place.h"

#include "proto/support/text.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The worker is PREFIX/bin/farcall-worker. False if it was copied there alone. */
static bool find_tools(char folder[PATH_MAX]) {
    ssize_t length = readlink("/proc/self/exe", folder, PATH_MAX - sizeof FC_TOOLS_FOLDER);
    if (length <= 0)
        return false;
    folder[length] = '\0';
    for (int level = 0; level < 2; level++) {
        char *slash = strrchr(folder, '/');
        if (!slash)
            return false;
        *slash = '\0';
    }
    memcpy(folder + strlen(folder), FC_TOOLS_FOLDER, sizeof FC_TOOLS_FOLDER);
    return !strchr(folder, ':') && access(folder, X_OK) == 0;
}

void fc_place_put_tools_on_path(struct fc_words *environment) {
    const char *path = fc_words_variable(environment, "PATH");
    struct fc_buffer list = {0};
    char folder[PATH_MAX];
    if (!find_tools(folder) || (path && fc_starts_with(path, folder)))
        return;
    fc_buffer_printf(&list, "%s:%s", folder, path ? path : "/usr/bin:/bin");
    fc_words_set_variable(environment, "PATH", fc_buffer_text(&list));
    environment->failed |= list.failed;
    fc_buffer_release(&list);
}
