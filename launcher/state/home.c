#include "launcher/state/home.h"

#include "proto/support/system.h"
#include "proto/support/text.h"

#include <errno.h>
#include <farcall.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool fc_home_path(char path[PATH_MAX], const char *entry, farcall_error **error) {
    static const char *const homes[][2] = {
        {"FARCALL_HOME", ""}, {"XDG_STATE_HOME", "/farcall"}, {"HOME", "/.local/state/farcall"}};
    enum {
        ROOM_BELOW = 256
    };
    for (size_t i = 0; i < sizeof homes / sizeof *homes; i++) {
        const char *home = fc_variable(homes[i][0]);
        /* The XDG rules say to ignore a relative path. */
        if (!home || (*home != '/' && fc_starts_with(homes[i][0], "XDG_")))
            continue;
        char *here = *home == '/' ? NULL : get_current_dir_name();
        int length = snprintf(path, PATH_MAX, "%s%s%s%s/%s", here ? here : "", here ? "/" : "",
                              home, homes[i][1], entry);
        free(here);
        return length < PATH_MAX - ROOM_BELOW ||
               fc_fail(error, FARCALL_BAD_INPUT,
                       "%s is too long; set FARCALL_HOME to a shorter path", homes[i][0]);
    }
    return fc_fail(error, FARCALL_BAD_INPUT,
                   "HOME is not set. Set FARCALL_HOME to a folder for Farcall's state");
}

/* These return an errno. */
static int make_folder(const char *path) {
    if (mkdir(path, 0700) == 0 || errno == EEXIST)
        return 0;
    int failure = errno == ENOENT ? fc_make_parents(path) : errno;
    if (failure)
        return failure;
    return mkdir(path, 0700) == 0 || errno == EEXIST ? 0 : errno;
}

static int close_to_others(const char *path, struct stat *folder) {
    if (stat(path, folder))
        return errno;
    bool is_open = folder->st_uid == geteuid() && folder->st_mode & 0077;
    return is_open && chmod(path, 0700) ? errno : 0;
}

bool fc_make_private_folder(const char *path, farcall_error **error) {
    struct stat folder = {0};
    int failure = make_folder(path);
    if (!failure)
        failure = close_to_others(path, &folder);
    if (failure == ENOSPC || failure == EDQUOT)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "cannot make %s: %s. Make room there, or set FARCALL_HOME to another folder",
                       path, strerror(failure));
    if (failure)
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "cannot make %s: %s. Set FARCALL_HOME to a folder of your own", path,
                       strerror(failure));
    return folder.st_uid == geteuid() ||
           fc_fail(error, FARCALL_BAD_INPUT,
                   "%s belongs to another user. Set FARCALL_HOME to a folder of your own", path);
}

char *farcall_state_folder(const char *name, farcall_error **error) {
    char path[PATH_MAX], *copy = NULL;
    if (fc_home_path(path, name ? name : ".", error) && fc_make_private_folder(path, error) &&
        !(copy = strdup(path)))
        fc_error_set_no_memory(error);
    return copy;
}
