#include "launcher/providers/slurm/part.h"

#include "launcher/providers/slurm/flags.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    MOST_NAMES = 100000
};

static unsigned read_number(const struct fc_words *flags, const char *name) {
    const char *text = fc_flags_value(flags, name);
    return text ? (unsigned)strtoul(text, NULL, 10) : 0;
}

static void read_node_range(struct fc_part *part, const char *range) {
    char *end;
    part->fewest_nodes = part->most_nodes = (unsigned)strtoul(range, &end, 10);
    if (*end == '-')
        part->most_nodes = (unsigned)strtoul(end + 1, &end, 10);
    part->is_left_to_slurm |= *end || part->most_nodes < part->fewest_nodes;
}

static unsigned read_gpus(struct fc_part *part, const struct fc_words *flags, const char *name) {
    const char *list = fc_flags_value(flags, name);
    bool among_others = strcmp(name, "gres") == 0;
    struct fc_words types = {0};
    if (!list)
        return 0;
    fc_add_gpu_types(&types, list, among_others);
    part->is_left_to_slurm |= types.count > 1 || strcmp(list, "none") == 0;
    if (types.count == 1 && *types.items[0])
        snprintf(part->gpu_type, sizeof part->gpu_type, "%s", types.items[0]);
    fc_words_release(&types);
    return fc_count_gpus(list, among_others);
}

void fc_part_read(struct fc_part *part, const struct fc_words *flags) {
    const char *range = fc_flags_value(flags, "nodes");
    *part = (struct fc_part){.components = fc_flags_value(flags, "het-group"),
                             .nodelist = fc_flags_value(flags, "nodelist"),
                             .exclude = fc_flags_value(flags, "exclude"),
                             .constraint = fc_flags_value(flags, "constraint"),
                             .relative = read_number(flags, "relative"),
                             .tasks_per_node = read_number(flags, "ntasks-per-node")};
    if (range)
        read_node_range(part, range);
    part->gpus = read_gpus(part, flags, "gpus");
    part->gpus_per_node = read_gpus(part, flags, "gres") + read_gpus(part, flags, "gpus-per-node");
    part->gpus_per_task = read_gpus(part, flags, "gpus-per-task");
    part->selects_nodes = range || part->components || part->nodelist || part->exclude ||
                          part->constraint || part->relative || part->tasks_per_node;

    /* A list with a slash is the name of a file. */
    part->is_left_to_slurm |= (part->nodelist && strchr(part->nodelist, '/')) ||
                              (part->exclude && strchr(part->exclude, '/'));
    part->is_left_to_slurm |= fc_flags_match(flags, "--ntasks-per-[sc]* --gpus-per-socket* "
                                                    "--tres-per-task* *arbitrary*");
}

static bool has_name(const struct fc_words *names, const char *name) {
    for (size_t i = 0; i < names->count; i++)
        if (strcmp(names->items[i], name) == 0)
            return true;
    return false;
}

/* Reads "a&b|c" from left to right, as Slurm does. A comma is one more way to write &. */
static bool meets_constraint(const char *features, const char *constraint) {
    bool is_met = true;
    for (char joint = '&'; joint; joint = *constraint++) {
        size_t length = strcspn(constraint, "&,|");
        bool has_it = fc_list_has_item(features, constraint, length);
        is_met = joint == '|' ? is_met || has_it : is_met && has_it;
        constraint += length;
    }
    return is_met;
}

static const char *find_features(const char *listing, const char *node) {
    size_t length = strlen(node);
    for (const char *line = listing; *line; line = strchrnul(line, '\n')) {
        line += *line == '\n';
        if (strncmp(line, node, length) == 0 && line[length] == ' ')
            return line + length + 1;
    }
    return "";
}

void fc_part_apply_constraint(const struct fc_part *part, struct fc_grant *grant,
                              const char *features) {
    bool any_meets_it = false;
    if (strpbrk(part->constraint, "[(*"))
        return;
    for (size_t i = 0; i < grant->node_count; i++) {
        struct fc_granted_node *node = &grant->nodes[i];
        node->lacks_features =
            !meets_constraint(find_features(features, node->name), part->constraint);
        any_meets_it |= !node->lacks_features;
    }
    for (size_t i = 0; i < grant->node_count && !any_meets_it; i++)
        grant->nodes[i].lacks_features = false;
}

/* Until the workers' room is counted, a node that is still in question has room for one. */
static void keep_nodes_with_gpus(const struct fc_part *part, struct fc_grant *grant) {
    for (size_t i = 0; i < grant->node_count; i++) {
        struct fc_granted_node *node = &grant->nodes[i];
        bool has_any = node->gpus || node->gpu_parts;
        if (!has_any || node->gpus < part->gpus_per_node || node->gpus < part->gpus_per_task)
            node->room = 0;
    }
}

static bool keep_components(const char *list, struct fc_grant *grant, farcall_error **error) {
    struct fc_words numbers = {0};
    char text[256];
    snprintf(text, sizeof text, "[%s]", list);
    fc_expand_hosts(&numbers, text, MOST_NAMES);
    bool all_exist = numbers.count > 0;
    for (size_t i = 0; i < numbers.count; i++)
        all_exist &= strtoul(numbers.items[i], NULL, 10) < grant->components;
    for (size_t i = 0; i < grant->node_count; i++) {
        snprintf(text, sizeof text, "%u", grant->nodes[i].component);
        if (!has_name(&numbers, text))
            grant->nodes[i].room = 0;
    }
    fc_words_release(&numbers);
    return all_exist || fc_fail(error, FARCALL_LAUNCH_FAILED,
                                "--het-group %s: this allocation's last component is number %u",
                                list, grant->components - 1);
}

static void leave_out_nodes(const struct fc_part *part, struct fc_grant *grant) {
    struct fc_words excluded = {0};
    unsigned passed = 0;
    if (part->exclude)
        fc_expand_hosts(&excluded, part->exclude, MOST_NAMES);
    for (size_t i = 0; i < grant->node_count; i++) {
        struct fc_granted_node *node = &grant->nodes[i];
        if (node->room && (passed++ < part->relative || has_name(&excluded, node->name)))
            node->room = 0;
    }
    fc_words_release(&excluded);
}

static bool check_named_nodes(const struct fc_words *named, const struct fc_grant *grant,
                              farcall_error **error) {
    for (size_t k = 0; k < named->count; k++) {
        bool is_granted = false, has_room = false;
        for (size_t i = 0; i < grant->node_count; i++) {
            bool is_it = strcmp(grant->nodes[i].name, named->items[k]) == 0;
            is_granted |= is_it;
            has_room |= is_it && grant->nodes[i].room;
        }
        if (!has_room)
            return fc_fail(error, FARCALL_LAUNCH_FAILED, "--nodelist: %s %s", named->items[k],
                           is_granted ? "lacks the GPUs, or another option leaves it out"
                                      : "is no node of this allocation");
    }
    return true;
}

/* Named nodes go last, and before them those with the most GPUs. */
static struct fc_granted_node *find_node_to_spare(const struct fc_part *part,
                                                  const struct fc_words *named,
                                                  struct fc_grant *grant) {
    struct fc_granted_node *spare = NULL;
    unsigned lowest = 0;
    for (size_t i = 0; i < grant->node_count; i++) {
        struct fc_granted_node *node = &grant->nodes[i];
        if (!node->room)
            continue;
        unsigned worth = part->relative ? 0 : node->gpus;
        if (has_name(named, node->name))
            worth += MOST_NAMES;
        if (!spare || worth <= lowest) {
            spare = node;
            lowest = worth;
        }
    }
    return spare;
}

static bool keep_enough_nodes(const struct fc_part *part, const struct fc_words *named,
                              struct fc_grant *grant, farcall_error **error) {
    unsigned nodes = fc_grant_room(grant), most = part->most_nodes;
    if (!nodes)
        return fc_fail(error, FARCALL_LAUNCH_FAILED,
                       "no node of this allocation has what the options select; `scontrol "
                       "--details show job $SLURM_JOB_ID` lists what each has");
    if (nodes < part->fewest_nodes)
        return fc_fail(error, FARCALL_LAUNCH_FAILED,
                       "--nodes %u: this allocation has only %u that the workers can use",
                       part->fewest_nodes, nodes);
    if (!most && named->count) {
        for (size_t i = 0; i < grant->node_count; i++)
            if (!has_name(named, grant->nodes[i].name))
                grant->nodes[i].room = 0;
    }
    for (; most && nodes > most; nodes--)
        find_node_to_spare(part, named, grant)->room = 0;
    return true;
}

static bool select_nodes(const struct fc_part *part, struct fc_grant *grant, bool needs_gpus,
                         farcall_error **error) {
    struct fc_words named = {0};
    for (size_t i = 0; i < grant->node_count; i++)
        grant->nodes[i].room = !grant->nodes[i].lacks_features;
    if (part->components && !keep_components(part->components, grant, error))
        return false;
    leave_out_nodes(part, grant);
    if (needs_gpus)
        keep_nodes_with_gpus(part, grant);
    if (part->nodelist)
        fc_expand_hosts(&named, part->nodelist, MOST_NAMES);
    bool is_selected =
        check_named_nodes(&named, grant, error) && keep_enough_nodes(part, &named, grant, error);
    fc_words_release(&named);
    return is_selected;
}

/* A total is spread evenly over the nodes, in shares that are whole tasks'. */
static bool select_gpus(const struct fc_part *part, struct fc_grant *grant, farcall_error **error) {
    unsigned share = part->gpus_per_task ? part->gpus_per_task : 1, dealt = 0, before;
    do {
        before = dealt;
        for (size_t i = 0; i < grant->node_count && (!part->gpus || dealt < part->gpus); i++) {
            struct fc_granted_node *node = &grant->nodes[i];
            unsigned most = part->gpus_per_node ? part->gpus_per_node : node->gpus;
            if (node->room && node->selected_gpus + share <= most) {
                node->selected_gpus += share;
                dealt += share;
            }
        }
    } while (dealt != before);
    return dealt >= part->gpus ||
           fc_fail(error, FARCALL_NO_GPU, "--gpus %u: the allocation has only %u%s", part->gpus,
                   dealt, part->selects_nodes ? " on the nodes that the options select" : "");
}

static unsigned room_on_gpus(const struct fc_part *part, const struct fc_granted_node *node) {
    /* Shards often stand for gigabytes, so it is the tasks that say how many users they have. */
    if (!node->gpus)
        return MIN(node->gpu_parts, node->tasks);
    return part->gpus_per_task ? node->selected_gpus / part->gpus_per_task : node->selected_gpus;
}

bool fc_part_select(const struct fc_part *part, struct fc_grant *grant, unsigned workers_per_gpu,
                    farcall_error **error) {
    if (!select_nodes(part, grant, workers_per_gpu > 0, error) ||
        (workers_per_gpu && !select_gpus(part, grant, error)))
        return false;
    for (size_t i = 0; i < grant->node_count; i++) {
        struct fc_granted_node *node = &grant->nodes[i];
        if (!node->room)
            continue;
        node->room = workers_per_gpu ? room_on_gpus(part, node) * workers_per_gpu : node->tasks;
        if (part->tasks_per_node && workers_per_gpu)
            node->room = MIN(node->room, part->tasks_per_node);
        else if (part->tasks_per_node)
            node->room = part->tasks_per_node;
    }
    return fc_grant_room(grant) ||
           fc_fail(error, FARCALL_BAD_INPUT,
                   "--gpus-per-task %u is more than the other options select on a node",
                   part->gpus_per_task);
}
