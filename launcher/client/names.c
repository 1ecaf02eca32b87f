#include "launcher/client/names.h"

#include "launcher/providers/request.h"
#include "launcher/state/record.h"

#include <assert.h>
#include <dirent.h>
#include <farcall.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define ALLOCATION_MARK ".job"
#define SECONDS_TO_KEEP_LOGS (7 * 24 * 3600.0)

/* Where the allocation's part of a name begins; NULL if it has none. */
static const char *find_allocation_part(const char *name) {
    const char *part = strrchr(name, '.');
    return part && fnmatch(ALLOCATION_MARK "[0-9]*", part, 0) == 0 ? part : NULL;
}

/* A name that is too long for both parts loses the end of its first. */
static void join_name(struct fc_full_name *full, const char *name, const char *allocation_part) {
    size_t part_length = strlen(allocation_part);
    assert(part_length < FC_POOL_NAME_BYTES);
    char *end = mempcpy(full->text, name, strnlen(name, FC_POOL_NAME_BYTES - part_length));
    memcpy(end, allocation_part, part_length + 1);
}

/* False outside an allocation. */
static bool name_in_allocation(struct fc_full_name *full, const char *name) {
    char allocation[FC_ALLOCATION_NAME_BYTES], part[sizeof ALLOCATION_MARK + sizeof allocation];
    if (!fc_name_allocation(allocation))
        return false;
    snprintf(part, sizeof part, ALLOCATION_MARK "%s", allocation);
    join_name(full, name, part);
    return true;
}

/* Its "ticket" is there while a pool runs, and its folder, which is ".", from its first start. */
static bool has_entry(const char *name, const char *entry) {
    struct fc_record record;
    char path[PATH_MAX];
    return fc_record_locate(&record, name, NULL) &&
           access(fc_path_in(path, record.folder, entry), F_OK) == 0;
}

static DIR *open_pools_folder(char path[PATH_MAX]) {
    return fc_home_path(path, "pools", NULL) ? opendir(path) : NULL;
}

/* False unless exactly one allocation runs a pool that it calls by this name. */
static bool find_in_any_allocation(struct fc_full_name *found, const char *name) {
    char path[PATH_MAX];
    DIR *pools = open_pools_folder(path);
    unsigned count = 0;
    if (!pools)
        return false;
    for (const struct dirent *entry; (entry = readdir(pools));) {
        const char *part = find_allocation_part(entry->d_name);
        struct fc_full_name full;
        if (!part || !has_entry(entry->d_name, "ticket"))
            continue;
        join_name(&full, name, part);
        if (strcmp(full.text, entry->d_name) == 0) {
            *found = full;
            count++;
        }
    }
    closedir(pools);
    return count == 1;
}

/* A job's script gets $FARCALL_POOL from the shell that submitted it, without asking. */
static bool is_implied(const char *name) {
    const char *preferred = fc_variable("FARCALL_POOL");
    return strcmp(name, "default") == 0 || (preferred && strcmp(name, preferred) == 0);
}

static bool means_own_pool(const char *name, enum fc_name_purpose purpose, const char *own) {
    if (purpose == FC_TO_START || (purpose == FC_TO_END && is_implied(name)))
        return true;
    return has_entry(own, ".");
}

const char *fc_pool_full_name(const char *name, enum fc_name_purpose purpose,
                              struct fc_full_name *room) {
    name = name ? name : "default";
    if (!fc_check_pool_name(name, NULL) || find_allocation_part(name))
        return name;
    if (name_in_allocation(room, name) && means_own_pool(name, purpose, room->text))
        return room->text;
    bool may_be_anothers =
        purpose == FC_TO_USE && strcmp(name, "default") != 0 && !has_entry(name, "ticket");
    return may_be_anothers && find_in_any_allocation(room, name) ? room->text : name;
}

char *farcall_pool_full_name(const char *name) {
    struct fc_full_name room;
    return strdup(fc_pool_full_name(name, FC_TO_USE, &room));
}

bool fc_allocation_has_pool(const char *name) {
    struct fc_full_name own;
    return name_in_allocation(&own, name) && has_entry(own.text, "ticket");
}

static bool is_missing_or_old(const char *folder, const char *entry) {
    char path[PATH_MAX];
    struct stat facts;
    if (stat(fc_path_in(path, folder, entry), &facts))
        return true;
    return difftime(time(NULL), facts.st_mtime) > SECONDS_TO_KEEP_LOGS;
}

/* A pool that lives touches its ticket, and one that ends changes its folder by removing that. */
static void remove_if_old(const char *folder) {
    static const char *const entries[] = {"ticket", "log", "log.1"};
    char path[PATH_MAX];
    if (!is_missing_or_old(folder, ".") || !is_missing_or_old(folder, "ticket"))
        return;
    for (size_t i = 0; i < sizeof entries / sizeof *entries; i++)
        unlink(fc_path_in(path, folder, entries[i]));
    rmdir(folder);
}

void fc_remove_old_pool_logs(void) {
    char path[PATH_MAX], folder[PATH_MAX];
    DIR *pools = open_pools_folder(path);
    if (!pools)
        return;
    for (const struct dirent *entry; (entry = readdir(pools));)
        if (find_allocation_part(entry->d_name))
            remove_if_old(fc_path_in(folder, path, entry->d_name));
    closedir(pools);
}
