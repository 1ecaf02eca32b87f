#include "worker/providers/memory.h"

#include "proto/support/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The lowest limit of a group and those above it, up to `most`. `group` is its path, which ends at
 * a line's end. */
static uint64_t read_limit(const char *root, const char *group, const char *file, uint64_t most) {
    char path[PATH_MAX], text[32];
    for (int length = (int)strcspn(group, "\n"); length >= 0; length--) {
        if (group[length] != '/' && group[length] != '\n')
            continue;
        snprintf(path, sizeof path, "%s%.*s/%s", root, length, group, file);
        fc_read_start(path, text, sizeof text);
        uint64_t limit = strtoull(text, NULL, 10);
        if (limit && limit < most)
            most = limit;
    }
    return most;
}

static uint64_t read_group_limit(uint64_t most) {
    static const char version_1[] = ":memory:", version_2[] = "0::";
    char groups[4096];
    fc_read_start("/proc/self/cgroup", groups, sizeof groups);
    const char *line = strstr(groups, version_1);
    if (line)
        return read_limit("/sys/fs/cgroup/memory", line + strlen(version_1),
                          "memory.limit_in_bytes", most);
    line = strstr(groups, version_2);
    return line ? read_limit("/sys/fs/cgroup", line + strlen(version_2), "memory.max", most) : most;
}

uint64_t fc_guess_memory(unsigned granted_cpus) {
    uint64_t physical = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t limit = read_group_limit(physical);
    long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    if (limit < physical || !granted_cpus || granted_cpus >= cpus)
        return limit;
    return physical / (uint64_t)cpus * granted_cpus;
}
