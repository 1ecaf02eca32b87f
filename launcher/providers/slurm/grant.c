#include "launcher/providers/slurm/grant.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

enum {
    MOST_NODES = 100000,
    MOST_GPUS = 1000000,
    MOST_GPUS_ON_A_NODE = 4096,
    LONGEST_NAME = 255
};

/* The length of a list's first item. A comma inside brackets does not end it. */
static size_t item_length(const char *list) {
    size_t length = 0;
    for (int depth = 0; !strchr(depth > 0 ? " \n" : ", \n", list[length]); length++)
        depth += (strchr("([", list[length]) != NULL) - (strchr(")]", list[length]) != NULL);
    return length;
}

static unsigned long gpus_in_item(const char *item, bool among_others) {
    size_t length = strcspn(item, ",( \n");
    const char *colon = memrchr(item, ':', length), *last = colon ? colon + 1 : item;
    if (strncmp(item, "gres", 4) == 0 && (item[4] == ':' || item[4] == '/'))
        length -= 5, item += 5;
    if (among_others && (strncmp(item, "gpu", 3) != 0 || (length > 3 && item[3] != ':')))
        return 0;
    if (strncmp(item + length, "(CNT:", 5) == 0) /* GPUs that have no device files */
        return strtoul(item + length + 5, NULL, 10);
    return last + strspn(last, DIGITS) == item + length ? strtoul(last, NULL, 10) : 1;
}

unsigned fc_count_gpus(const char *list, bool among_others) {
    unsigned total = 0;
    for (size_t length; list && (length = item_length(list));) {
        unsigned long gpus = gpus_in_item(list, among_others);
        total = gpus < MOST_GPUS - total ? total + (unsigned)gpus : MOST_GPUS;
        list += length + (list[length] == ',');
    }
    return total;
}

struct expansion {
    struct fc_words *names;
    size_t most;
    const char *end;
    char name[LONGEST_NAME + 1];
};

/* Adds each name that is the first `used` bytes of the last one, and then what `pattern` stands
 * for. Gives up at the first that is malformed or too long, so that no range is walked in vain. */
static bool expand(struct expansion *state, size_t used, const char *pattern) {
    const char *open = memchr(pattern, '[', (size_t)(state->end - pattern));
    size_t plain = (size_t)((open ? open : state->end) - pattern);
    if (used + plain > LONGEST_NAME || state->names->count >= state->most)
        return false;
    *(char *)mempcpy(state->name + used, pattern, plain) = '\0';
    used += plain;
    if (!open) {
        fc_words_add(state->names, state->name);
        return !state->names->failed;
    }
    const char *close = memchr(open, ']', (size_t)(state->end - open));
    for (char *at = (char *)open; close && at < close;) {
        if (!isdigit((unsigned char)*++at))
            return false;
        int width = (int)strspn(at, DIGITS);
        unsigned long first = strtoul(at, &at, 10), last = first;
        if (*at == '-' && isdigit((unsigned char)at[1]))
            last = strtoul(at + 1, &at, 10);
        if (last < first || last == ULONG_MAX || (*at != ',' && at != close))
            return false;
        for (unsigned long n = first; n <= last; n++) {
            int length = snprintf(state->name + used, sizeof state->name - used, "%0*lu", width, n);
            if (!expand(state, used + (size_t)length, close + 1))
                return false;
        }
    }
    return close != NULL;
}

/* Adds the names in a list such as "a[08-10,12],b", until there are `most`. */
void fc_expand_hosts(struct fc_words *names, const char *list, size_t most) {
    for (size_t length; (length = item_length(list)); list += length + (list[length] == ','))
        expand(&(struct expansion){names, most, list + length, ""}, 0, list);
}

static bool add_nodes(struct fc_grant *grant, const char *hosts, unsigned gpus) {
    struct fc_words names = {0};
    fc_expand_hosts(&names, hosts, MOST_NODES - grant->node_count);
    struct fc_granted_node *nodes =
        names.failed ? NULL
                     : realloc(grant->nodes, (grant->node_count + names.count + 1) * sizeof *nodes);
    if (!nodes) {
        fc_words_release(&names);
        return false;
    }
    grant->nodes = nodes;
    for (size_t i = 0; i < names.count; i++)
        nodes[grant->node_count++] = (struct fc_granted_node){names.items[i], gpus, 0};
    grant->gpus += gpus * (unsigned)names.count;
    if (names.count && (!grant->fewest_gpus || gpus < grant->fewest_gpus))
        grant->fewest_gpus = gpus;
    free(names.items);
    return true;
}

/* Such as "Nodes=gpu[1-2] CPU_IDs=0-3 Mem=4000 GRES=gpu:a100:2(IDX:0-1)". */
static bool read_nodes(struct fc_grant *grant, const char *line, size_t length) {
    const char *resources = memmem(line, length, " GRES=", 6);
    unsigned gpus = resources ? fc_count_gpus(resources + 6, true) : 0;
    gpus = gpus < MOST_GPUS_ON_A_NODE ? gpus : MOST_GPUS_ON_A_NODE;
    size_t rest = resources ? length - (size_t)(resources - line) : 0;
    grant->is_known |= resources != NULL;
    grant->has_gpu_parts |=
        resources && (memmem(resources, rest, "shard", 5) || memmem(resources, rest, "mps", 3));
    return !gpus || add_nodes(grant, line + strlen("Nodes="), gpus);
}

bool fc_grant_read(struct fc_grant *grant, const char *details) {
    char state[32] = "";
    unsigned jobs = 0;
    *grant = (struct fc_grant){.has_ended = strstr(details, "Invalid job id") != NULL};
    /* Asked for the last task of an array, Slurm describes that and then all the others. */
    for (const char *line = details; *line && jobs < 2;) {
        line += strspn(line, " \n");
        size_t length = strcspn(line, "\n");
        jobs += strncmp(line, "JobId=", 6) == 0;
        if (!*state && sscanf(line, "JobState=%31s", state) == 1)
            grant->has_ended = !strstr("RUNNING CONFIGURING SUSPENDED RESIZING SIGNALING", state);
        if (strncmp(line, "TresPerJob=", 11) == 0 || strncmp(line, "TresPerTask=", 12) == 0)
            grant->is_per_job_or_task |= memmem(line, length, "gpu", 3) != NULL;
        if (strncmp(line, "Nodes=", 6) == 0 && !read_nodes(grant, line, length))
            return false;
        line += length;
    }
    return true;
}

void fc_grant_release(struct fc_grant *grant) {
    for (size_t i = 0; i < grant->node_count; i++)
        free(grant->nodes[i].name);
    free(grant->nodes);
    *grant = (struct fc_grant){0};
}

static int compare_nodes(const void *left, const void *right) {
    const struct fc_granted_node *a = left, *b = right;
    if (a->workers != b->workers)
        return a->workers > b->workers ? -1 : 1;
    if (a->gpus != b->gpus)
        return a->gpus > b->gpus ? -1 : 1;
    return strverscmp(a->name, b->name);
}

void fc_grant_place(struct fc_grant *grant, unsigned workers, unsigned workers_per_gpu) {
    for (unsigned before = 0; workers && workers != before;) {
        before = workers;
        for (size_t i = 0; i < grant->node_count && workers; i++) {
            struct fc_granted_node *node = &grant->nodes[i];
            bool has_room = node->workers < node->gpus * workers_per_gpu;
            node->workers += has_room;
            workers -= has_room;
        }
    }
    if (grant->nodes)
        qsort(grant->nodes, grant->node_count, sizeof *grant->nodes, compare_nodes);
}

/* Slurm 22.05 refuses a step more GPUs per node than the job's poorest node has, and spreads a
 * total wrongly over several nodes. So each richer node gets a step of its own. */
static bool share_step(const struct fc_grant *grant, const struct fc_granted_node *a,
                       const struct fc_granted_node *b) {
    return a->workers == b->workers && a->gpus == b->gpus && a->gpus == grant->fewest_gpus;
}

struct fc_step fc_grant_step(const struct fc_grant *grant, unsigned first_worker) {
    size_t first = 0;
    for (unsigned passed = 0; first < grant->node_count && passed < first_worker; first++)
        passed += grant->nodes[first].workers;
    if (first == grant->node_count || !grant->nodes[first].workers)
        return (struct fc_step){0};
    struct fc_step step = {&grant->nodes[first], 1, 0};
    while (first + step.node_count < grant->node_count &&
           share_step(grant, step.nodes, step.nodes + step.node_count))
        step.node_count++;
    step.workers = step.node_count * step.nodes->workers;
    return step;
}
