/* The files of a pool's batch jobs: a key file that each reads, and a log that each writes. Only
 * their owner can enter the folder, and the janitor removes it. */
#include "launcher/providers/slurm/state.h"

#include "launcher/state/home.h"
#include "proto/support/system.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    KEPT_OUTPUT = 4096,
    FILE_PATH_BYTES = PATH_MAX + 32 /* a folder's path is shorter than PATH_MAX */
};

char *fc_batch_folder(const struct fc_request *request, farcall_error **error) {
    char entry[sizeof request->job_name + 8], path[PATH_MAX], *copy = NULL;
    snprintf(entry, sizeof entry, "batch/%s", request->job_name);
    if (fc_home_path(path, entry, error) && !(copy = strdup(path)))
        fc_error_set_no_memory(error);
    return copy;
}

/* The "key" or "log" file of the job that has this number. */
static const char *job_file(char path[FILE_PATH_BYTES], const struct fc_request *request,
                            uint64_t files, const char *kind) {
    snprintf(path, FILE_PATH_BYTES, "%s/%" PRIu64 ".%s", request->batch_folder, files, kind);
    return path;
}

static bool fail_to_write(const char *path, int failure, farcall_error **error) {
    return fc_fail(error, FARCALL_LAUNCH_FAILED,
                   "cannot write %s: %s. Set FARCALL_HOME to a folder of yours that the compute "
                   "nodes can see",
                   path, strerror(failure));
}

bool fc_batch_make_folder(const struct fc_fleet *fleet, farcall_error **error) {
    const char *path = fleet->request.batch_folder;
    int of_parents = fc_make_parents(path);
    return mkdir(path, 0700) == 0 || fail_to_write(path, of_parents ? of_parents : errno, error);
}

/* Returns an errno. */
static int write_private(const char *path, const char *text) {
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (file < 0)
        return errno;
    int failure = fc_write_at(file, text, strlen(text), 0) ? 0 : errno;
    return close(file) && !failure ? errno : failure;
}

bool fc_batch_write_key(struct fc_fleet *fleet, struct fc_slurm_allocation *allocation,
                        farcall_error **error) {
    char ticket[FC_TICKET_BYTES], path[FILE_PATH_BYTES];
    fleet->ticket.first_worker = allocation->base.first_worker;
    fc_ticket_write(&fleet->ticket, ticket);
    int failure = write_private(job_file(path, &fleet->request, allocation->files, "key"), ticket);
    sodium_memzero(ticket, sizeof ticket);
    if (fleet->request.grace_seconds && !allocation->base.ticket_file &&
        !(allocation->base.ticket_file = strdup(path)))
        failure = ENOMEM;
    return !failure || fail_to_write(fleet->request.batch_folder, failure, error);
}

bool fc_batch_write_file(const struct fc_request *request, const char *name, const char *text,
                         farcall_error **error) {
    char path[PATH_MAX];
    int failure = snprintf(path, sizeof path, "%s/%s", request->batch_folder, name) < PATH_MAX
                      ? write_private(path, text)
                      : ENAMETOOLONG;
    return !failure || fail_to_write(request->batch_folder, failure, error);
}

void fc_batch_remove_files(const struct fc_request *request, uint64_t files) {
    char path[FILE_PATH_BYTES];
    unlink(job_file(path, request, files, "key"));
    unlink(job_file(path, request, files, "log"));
}

void fc_batch_read_log(const struct fc_fleet *fleet, const struct fc_slurm_allocation *allocation,
                       struct fc_buffer *text) {
    char data[KEPT_OUTPUT], path[FILE_PATH_BYTES];
    int file =
        open(job_file(path, &fleet->request, allocation->files, "log"), O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    off_t end = lseek(file, 0, SEEK_END);
    ssize_t size = pread(file, data, sizeof data, end > KEPT_OUTPUT ? end - KEPT_OUTPUT : 0);
    close(file);
    if (size > 0)
        fc_buffer_add(text, data, (size_t)size);
}

bool fc_batch_file_is_missing(const struct fc_request *request, uint64_t files, const char *kind) {
    char path[FILE_PATH_BYTES];
    return access(job_file(path, request, files, kind), F_OK) && errno == ENOENT;
}

/* A file server is spared a look at each job's files unless the folder has changed. */
void fc_batch_look_at_folder(struct fc_fleet *fleet) {
    struct timespec *known = &fc_slurm_of(fleet)->batch.folder_changed;
    struct stat folder;
    if (fleet->core->reported == fleet->core->worker_count || fc_slurm_of(fleet)->batch.sbatch ||
        stat(fleet->request.batch_folder, &folder) ||
        (folder.st_mtim.tv_sec == known->tv_sec && folder.st_mtim.tv_nsec == known->tv_nsec))
        return;
    *known = folder.st_mtim;
    for (struct fc_slurm_allocation *each = NULL; (each = fc_slurm_next(fleet, each));) {
        if (!fc_slurm_is_awaited(each) ||
            fc_batch_file_is_missing(&fleet->request, each->files, "log"))
            continue;
        each->has_log = each->base.has_started = true;
        if (fc_batch_file_is_missing(&fleet->request, each->files, "key"))
            each->base.stage = FC_ALLOCATION_LOST;
    }
}
