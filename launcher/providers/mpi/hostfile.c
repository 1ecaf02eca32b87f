#include "launcher/providers/mpi/hostfile.h"

#include "launcher/options/numbers.h"
#include "launcher/options/table.h"
#include "launcher/options/text_file.h"

#include <fnmatch.h>
#include <string.h>

#define BLANKS " \t"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

static bool read_slots(const char *text, uint64_t *slots, farcall_error **error) {
    return (text && fc_parse_whole(text, 1, FC_MOST_WORKERS, slots, NULL)) ||
           fc_fail(error, FARCALL_BAD_INPUT, "'%s' is not a number of slots from 1 to %d",
                   text ? text : "", FC_MOST_WORKERS);
}

/* Open MPI allows blanks around the equals signs. Its max_slots limits only oversubscribing. */
static bool read_settings(char **rest, uint64_t *slots, farcall_error **error) {
    for (char *key; (key = strtok_r(NULL, BLANKS "=", rest));) {
        bool is_count = fnmatch("@(slots|cpu|count)", key, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
        if (!is_count && fnmatch("max[-_]slots", key, FNM_CASEFOLD) != 0)
            return fc_fail(error, FARCALL_BAD_INPUT,
                           "cannot read '%s'; write one host to a line, as in `n1 slots=4`", key);
        if (!read_slots(strtok_r(NULL, BLANKS "=", rest), is_count ? slots : &(uint64_t){0}, error))
            return false;
    }
    return true;
}

static bool read_line(char *line, struct fc_hosts *hosts, farcall_error **error) {
    uint64_t slots = 1;
    char *rest;
    line[strcspn(line, "#")] = '\0';
    char *host = strtok_r(line, BLANKS, &rest);
    if (!host)
        return true;
    int length = (int)strspn(host, NAME_CHARACTERS);
    if (!length || *host == '-' || !strchr(":", host[length]))
        return fc_fail(error, FARCALL_BAD_INPUT,
                       "'%s' is not a host's name. Write each name in full, and put user names and "
                       "ports in ~/.ssh/config",
                       host);
    if ((host[length] && !read_slots(host + length + 1, &slots, error)) ||
        !read_settings(&rest, &slots, error))
        return false;
    fc_buffer_printf(&hosts->list, "%s%.*s:%u", hosts->slots ? "," : "", length, host,
                     (unsigned)slots);
    hosts->slots += (unsigned)slots;
    return hosts->slots <= FC_MOST_WORKERS ||
           fc_fail(error, FARCALL_BAD_INPUT, "a pool may have %d workers at most", FC_MOST_WORKERS);
}

bool fc_hostfile_read(const char *path, struct fc_hosts *hosts, farcall_error **error) {
    struct fc_buffer text = {0};
    farcall_error *cause = NULL;
    if (!fc_read_text_file(path, &text, &cause))
        fc_error_set(error, FARCALL_BAD_INPUT, "cannot read the host file %s: %s", path,
                     farcall_error_message(cause));
    char *rest = text.data;
    for (unsigned number = 1; !cause && rest; number++)
        if (!read_line(strsep(&rest, "\n"), hosts, &cause))
            fc_error_set(error, FARCALL_BAD_INPUT, "%s:%u: %s", path, number,
                         farcall_error_message(cause));
    bool good = !cause && !text.failed && !hosts->list.failed;
    farcall_error_free(cause);
    fc_buffer_release(&text);
    if (!good)
        return fc_fail_no_memory(error);
    return hosts->slots ||
           fc_fail(error, FARCALL_BAD_INPUT, "the host file %s names no host", path);
}
