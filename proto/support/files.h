/* File calls that are retried and checked as a network file system needs. They set errno. */
#ifndef FC_SUPPORT_FILES_H
#define FC_SUPPORT_FILES_H

#include "proto/support/buffer.h"
#include "proto/support/system.h"

#include <stdio.h>

enum fc_lock {
    FC_LOCK_TAKEN,
    FC_LOCK_BUSY,
    FC_LOCK_UNSUPPORTED
};

/* Never waits. The lock is the open file's, so it also holds against this process's others. */
enum fc_lock fc_lock_file(int file);

/* A full disk or quota may show only here. */
bool fc_sync_file(int file);
void fc_sync_folder_of(const char *path);

bool fc_is_file_at(int file, const char *path);

/* These make files that only this user can read. The first puts a whole new one, of one line, in
 * the place of any that is there. The second makes an empty one. */
bool fc_replace_file(const char *path, const char *line);
bool fc_touch_file(const char *path);

/* Opens a new file in TMPDIR that only this user can read, and gives its path. -1 on failure. */
int fc_open_temporary(char path[PATH_MAX], const char *extension);

void fc_remove_tree(const char *path); /* as much as can be; links are not followed */

/* For a name that has to stay right if the program changes its directory. Links are not followed.
 * It is the caller's to free, and NULL when out of memory. */
char *fc_absolute_path(const char *name);

void fc_add_preset_folder(struct fc_buffer *path); /* with its last slash */

/* Adds all that is left of a file or pipe. Returns 0 or an errno: EFBIG past `limit` bytes. */
int fc_read_rest(FILE *file, size_t limit, struct fc_buffer *bytes);

#endif
