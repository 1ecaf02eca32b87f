/* The state folder, which holds named pools, detached jobs and the files of batch jobs. */
#ifndef FC_STATE_HOME_H
#define FC_STATE_HOME_H

#include "proto/error.h"

#include <limits.h>
#include <stdbool.h>

/* The absolute path of one of its entries. Nothing is made. */
bool fc_home_path(char path[PATH_MAX], const char *entry, farcall_error **error);

/* Makes the folder and its parents, and sees to it that only this user can enter it. */
bool fc_make_private_folder(const char *path, farcall_error **error);

#endif
