/* What a detached job keeps in the state folder, which several hosts may share over NFS:
 *
 *     jobs/ID/job            its format, arguments and directory, as JSON
 *             environment    and `input` and `journal`: for a later try, until one succeeds.
 *                            The last is a link if the command names its own
 *             fetched        once its results have been taken
 *             N/state        of the Nth try: its process, progress and exit code, as JSON
 *             N/stdout       and `stderr`; and `json`, if stdout is not that already
 *             N/cancel       asks the process to end, from any host
 *             N/output       of its commands, as records: a line of JSON and its "bytes" of data.
 *                            One without data begins an attempt
 *             N/tasks        what farcall_tasks_list gave a moment ago, as JSON
 *             N/cancels/     a file for each task that is to be cancelled, with its id
 *
 * An id and a try are claimed by mkdir(), and a JSON file is replaced by rename().
 *
 * The library makes and reads all this. A try is the farcall command, run with the job's arguments
 * and environment, and writes only its own state and output (cli/detached/try.c). It answers on its
 * first standard output with one byte: 0 once it has its pool, or else its exit code. */
#ifndef FC_DETACHED_TRY_H
#define FC_DETACHED_TRY_H

#include "launcher/client/tasks/id_text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

/* Tells the command that it is a try, with a map of "folder", "try_folder", "pool", "json", "umask"
 * and, after the first, "directory". */
#define FC_TRY_VARIABLE "FARCALL_TRY"

#define FC_TRY_REQUESTS "cancels"
#define FC_LONGEST_REQUEST (1 << 20)

/* Makes a try look for a cancel at once. */
#define FC_TRY_WAKE_SIGNAL SIGURG

/* Opening the folder makes an NFS client ask the server, and not its cache. To remove a job's
 * folder is to cancel it. */
static inline bool fc_try_is_cancelled(const char *try_folder) {
    int folder = open(try_folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return errno == ENOENT;
    bool is_marked = faccessat(folder, "cancel", F_OK, 0) == 0;
    close(folder);
    return is_marked;
}

#endif
