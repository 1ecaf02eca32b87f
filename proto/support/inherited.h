/* Things that this process has from the shell that started it, and that the system makes hard to
 * find out. */
#ifndef FC_SUPPORT_INHERITED_H
#define FC_SUPPORT_INHERITED_H

#include <limits.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

/* Without changing it, which other threads would notice. */
mode_t fc_read_umask(void);

/* Raises the soft limit on open files as far as a coordinator may need it. The old limit is noted
 * in a variable, so this must be called before any thread starts. */
void fc_raise_file_limit(void);

/* Given the present soft limit, the one that this process or an ancestor raised to that. */
rlim_t fc_file_limit_before_raise(rlim_t present);

/* Makes a path absolute by $PWD, and so by the symbolic links that the user came through, which
 * may lead elsewhere on another host. False if it is too long. */
bool fc_path_as_spelled(char path[PATH_MAX], const char *name);

/* The absolute path by which this program was started, with its symbolic links left as they are.
 * False if that path does not lead to it. */
bool fc_invoked_program(char path[PATH_MAX]);

/* Whether any part of the path is a symbolic link. */
bool fc_path_has_link(const char *path);

#endif
