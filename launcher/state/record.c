#include "launcher/state/record.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    FORMAT = 1,
    FILE_BYTES = FC_TICKET_BYTES + 256,
    LOCK_TRIES = 300, /* after which its holder is taken to have died */
    LOCK_PAUSE_MILLISECONDS = 10
};

bool fc_check_builds(const char *name, const char *pools, const char *clients,
                     farcall_error **error) {
    return strcmp(pools, clients) == 0 ||
           fc_fail(error, FARCALL_PROTOCOL,
                   "pool '%s' is run by Farcall %s, and this is %s. Use that version, or end the "
                   "pool with `farcall down %s` and start it again",
                   name, pools, clients, name);
}

bool fc_record_locate(struct fc_record *record, const char *name, farcall_error **error) {
    char entry[FC_POOL_NAME_BYTES + 16];
    farcall_error *cause = NULL;
    name = name ? name : "default";
    if (!fc_check_pool_name(name, &cause)) {
        fc_error_set(error, FARCALL_BAD_INPUT, "'%.100s': %s", name, farcall_error_message(cause));
        farcall_error_free(cause);
        return false;
    }
    snprintf(record->name, sizeof record->name, "%s", name);
    snprintf(entry, sizeof entry, "pools/%s", name);
    return fc_home_path(record->folder, entry, error);
}

static void copy_word(char *into, size_t size, char **rest) {
    const char *word = strsep(rest, " \n");
    snprintf(into, size, "%s", word ? word : "");
}

/* A file that makes no sense reads as a record with no port. False for a later format. */
static bool parse(struct fc_record *record, char *text) {
    char *at = strchr(text, '\n');
    unsigned long format = at ? strtoul(at, &at, 10) : 0;
    if (format != FORMAT || !fc_ticket_parse(text, &record->ticket)) {
        record->ticket = (struct fc_ticket){0};
        return format <= FORMAT;
    }
    record->pid = strtoul(at, &at, 10);
    record->listens_everywhere = strtoul(at, &at, 10) != 0;
    at += *at == ' ';
    copy_word(record->build, sizeof record->build, &at);
    snprintf(record->host, sizeof record->host, "%.*s", at ? (int)strcspn(at, "\n") : 0,
             at ? at : "");
    return true;
}

static bool read_open_file(struct fc_record *record, int file, const char *path,
                           farcall_error **error) {
    char text[FILE_BYTES];
    struct stat about;
    ssize_t size = file < 0 || fstat(file, &about) ? -1 : read(file, text, sizeof text - 1);
    if (size < 0)
        return fc_fail(error, FARCALL_BAD_INPUT, "cannot read %s: %s%s", path, strerror(errno),
                       errno == EACCES ? ". Only the user who started a pool can use it" : "");
    /* Whoever wrote it would be sent this user's jobs and environment. */
    if (about.st_uid != geteuid())
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "%s belongs to another user. Only the user who started a pool can use it",
                       path);
    text[size] = '\0';
    bool is_known = parse(record, text);
    record->age = difftime(time(NULL), about.st_mtime);
    sodium_memzero(text, sizeof text);
    return is_known || fc_fail(error, FARCALL_PROTOCOL,
                               "%s was written by a later version of Farcall; use that one", path);
}

enum fc_finding fc_record_read(struct fc_record *record, farcall_error **error) {
    char path[PATH_MAX];
    int file = open(fc_path_in(path, record->folder, "ticket"), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0 && (errno == ENOENT || errno == ENOTDIR))
        return FC_MISSING;
    bool was_read = read_open_file(record, file, path, error);
    if (file >= 0)
        close(file);
    return was_read ? FC_FOUND : FC_UNKNOWN;
}

/* Returns an errno. */
static int write_and_close(const struct fc_record *record, int file) {
    char line[FC_TICKET_BYTES];
    fc_ticket_write(&record->ticket, line);
    int failure = dprintf(file, "%s%d %lu %d %s %s\n", line, FORMAT, record->pid,
                          record->listens_everywhere, FC_BUILD, record->host) < 0
                      ? errno
                      : 0;
    sodium_memzero(line, sizeof line);
    return close(file) && !failure ? errno : failure;
}

bool fc_record_publish(const struct fc_record *record, farcall_error **error) {
    char draft[PATH_MAX], path[PATH_MAX];
    struct stat about;
    fc_path_in(draft, record->folder, "draft.XXXXXX");
    fc_path_in(path, record->folder, "ticket");
    int file = mkostemp(draft, O_CLOEXEC);
    int failure = file < 0 ? errno : write_and_close(record, file);
    /* On NFS a link that was made may be reported as failed, and only the count tells. */
    if (!failure && link(draft, path)) {
        failure = errno;
        failure = !stat(draft, &about) && about.st_nlink == 2 ? 0 : failure;
    }
    if (file >= 0)
        unlink(draft);
    if (failure == EEXIST)
        return fc_fail_taken(record, error);
    return !failure ||
           fc_fail(error, FARCALL_LAUNCH_FAILED,
                   "cannot write %s: %s. Make room there, or set FARCALL_HOME to another folder",
                   path, strerror(failure));
}

static enum fc_finding find_same(const struct fc_record *record) {
    struct fc_record found = *record;
    enum fc_finding finding = fc_record_read(&found, NULL);
    if (finding == FC_FOUND && memcmp(found.ticket.key, record->ticket.key, FC_KEY_BYTES) != 0)
        finding = FC_MISSING;
    sodium_memzero(&found.ticket, sizeof found.ticket);
    return finding;
}

bool fc_record_touch(const struct fc_record *record) {
    char path[PATH_MAX];
    enum fc_finding finding = find_same(record);
    if (finding == FC_FOUND)
        utimensat(AT_FDCWD, fc_path_in(path, record->folder, "ticket"), NULL, 0);
    return finding != FC_MISSING; /* a file server's bad moment ends no pool */
}

/* Without the lock, of two that have found one stale ticket the slower could remove its successor.
 */
void fc_record_remove(const struct fc_record *record) {
    char lock[PATH_MAX], path[PATH_MAX];
    fc_path_in(lock, record->folder, "removing");
    for (int tries = 0; tries < LOCK_TRIES && mkdir(lock, 0700) && errno == EEXIST; tries++)
        poll(NULL, 0, LOCK_PAUSE_MILLISECONDS);
    if (find_same(record) == FC_FOUND)
        unlink(fc_path_in(path, record->folder, "ticket"));
    rmdir(lock);
}
