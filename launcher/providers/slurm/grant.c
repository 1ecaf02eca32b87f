#include "launcher/providers/slurm/grant.h"

#include "proto/support/text.h"

#include <assert.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_NODES = 100000,
    MOST_ON_A_NODE = 4096
};

/* A plain job, or one component of a heterogeneous job, while its lines are read. */
struct component {
    unsigned number;
    size_t first_node;
    unsigned tasks, cpus_per_task;
};

static unsigned at_most(unsigned long number, unsigned limit) {
    return number < limit ? (unsigned)number : limit;
}

/* What follows a key such as " GRES=" in this line; NULL if the line lacks it. */
static const char *find_value(const char *line, const char *key) {
    const char *found = memmem(line, strcspn(line, "\n"), key, strlen(key));
    return found ? found + strlen(key) : NULL;
}

static unsigned read_number(const char *line, const char *key, unsigned limit) {
    const char *value = find_value(line, key);
    return value ? at_most(strtoul(value, NULL, 10), limit) : 0;
}

static bool add_nodes(struct fc_grant *grant, const char *hosts, struct fc_granted_node node) {
    struct fc_words names = {0};
    struct fc_granted_node *nodes = NULL;
    fc_expand_hosts(&names, hosts, MOST_NODES - grant->node_count);
    if (!names.failed)
        nodes = realloc(grant->nodes, (grant->node_count + names.count + 1) * sizeof *nodes);
    if (!nodes) {
        fc_words_release(&names);
        return false;
    }
    grant->nodes = nodes;
    for (size_t i = 0; i < names.count; i++) {
        node.name = names.items[i];
        nodes[grant->node_count++] = node;
        grant->gpus += node.gpus;
        grant->has_gpu_parts |= node.gpu_parts > 0;
    }
    free(names.items);
    return true;
}

/* Such as "Nodes=gpu[1-2] CPU_IDs=0-3 Mem=4000 GRES=gpu:a100:2(IDX:0-1)". */
static bool read_nodes(struct fc_grant *grant, const char *line, unsigned component,
                       const char *gpu_type) {
    const char *resources = find_value(line, " GRES="), *cpus = find_value(line, " CPU_IDs=");
    if (!resources)
        return true;
    unsigned gpus = fc_count_resource(resources, "gpu", gpu_type);
    struct fc_granted_node node = {
        .component = component,
        .cpus = cpus ? fc_count_indices(cpus) : 0,
        .gpus = at_most(gpus, MOST_ON_A_NODE),
        .gpu_parts = fc_count_gpu_parts(resources),
        .has_other_gpus = gpus < fc_count_gpus(resources, true),
    };
    grant->is_known = true;
    return add_nodes(grant, line + strlen("Nodes="), node);
}

static unsigned find_fewest_gpus(const struct fc_grant *grant, size_t first_node) {
    unsigned fewest = 0;
    for (size_t i = first_node; i < grant->node_count; i++)
        if (grant->nodes[i].gpus && (!fewest || grant->nodes[i].gpus < fewest))
            fewest = grant->nodes[i].gpus;
    return fewest;
}

/* Slurm lists no node's tasks. Each has at least one, and the rest go where there are CPUs. */
static void finish_component(struct fc_grant *grant, const struct component *component) {
    unsigned fewest = find_fewest_gpus(grant, component->first_node), dealt = 0;
    unsigned cpus_per_task = component->cpus_per_task ? component->cpus_per_task : 1;
    for (size_t i = component->first_node; i < grant->node_count; i++, dealt++) {
        grant->nodes[i].fewest_gpus = fewest;
        grant->nodes[i].tasks = 1;
    }
    for (unsigned before = 0, round = 1; dealt != before && round < MOST_ON_A_NODE; round++) {
        before = dealt;
        for (size_t i = component->first_node; i < grant->node_count; i++) {
            struct fc_granted_node *node = &grant->nodes[i];
            if (dealt < component->tasks && node->tasks < node->cpus / cpus_per_task) {
                node->tasks++;
                dealt++;
            }
        }
    }
}

static void read_request(struct fc_grant *grant, struct component *component, const char *line) {
    char state[32];
    if (sscanf(line, "JobState=%31s", state) == 1 && grant->components <= 1)
        grant->has_ended = !strstr("RUNNING CONFIGURING SUSPENDED RESIZING SIGNALING", state);
    if (fc_starts_with(line, "TresPerJob=") || fc_starts_with(line, "TresPerTask="))
        grant->is_per_job_or_task |= find_value(line, "gpu") != NULL;
    if (fc_starts_with(line, "NumNodes=")) {
        component->tasks = read_number(line, " NumTasks=", UINT_MAX);
        component->cpus_per_task = read_number(line, " CPUs/Task=", MOST_ON_A_NODE);
    }
}

/* In a federation, the clusters that did not get a job keep a record of it too. That is revoked, or
 * for a moment still pending. */
static const char *skip_other_clusters(const char *details) {
    for (const char *state; (state = strstr(details, " JobState="));) {
        const char *next = strstr(state, "\nJobId=");
        bool is_overtaken = next && fc_starts_with(state, " JobState=PENDING");
        if (!is_overtaken && !fc_starts_with(state, " JobState=REVOKED"))
            break;
        details = next ? next : "";
    }
    return details;
}

bool fc_grant_read(struct fc_grant *grant, const char *details, const char *gpu_type) {
    struct component component = {0};
    *grant = (struct fc_grant){0};
    details = skip_other_clusters(details);
    for (const char *line = details; *line; line = strchrnul(line, '\n')) {
        line += strspn(line, " \n");
        if (fc_starts_with(line, "JobId=")) {
            /* Asked for the last task of an array, Slurm describes that and then all the others. */
            if (grant->components && !find_value(line, " HetJobOffset="))
                break;
            finish_component(grant, &component);
            component = (struct component){grant->components++, grant->node_count, 0, 0};
        }
        read_request(grant, &component, line);
        if (fc_starts_with(line, "Nodes=") && !read_nodes(grant, line, component.number, gpu_type))
            return false;
    }
    finish_component(grant, &component);
    grant->fewest_gpus = find_fewest_gpus(grant, 0);
    if (!grant->components)
        grant->has_ended |= strstr(details, "Invalid job id") != NULL;
    return true;
}

void fc_grant_release(struct fc_grant *grant) {
    for (size_t i = 0; i < grant->node_count; i++)
        free(grant->nodes[i].name);
    free(grant->nodes);
    *grant = (struct fc_grant){0};
}

unsigned fc_grant_room(const struct fc_grant *grant) {
    unsigned long room = 0;
    for (size_t i = 0; i < grant->node_count; i++)
        room += grant->nodes[i].room;
    return at_most(room, UINT_MAX);
}

/* Nodes that can share a step come together, and those without workers come last. */
static int compare_nodes(const void *left, const void *right) {
    const struct fc_granted_node *a = left, *b = right;
    if (a->workers != b->workers)
        return a->workers > b->workers ? -1 : 1;
    if (a->component != b->component)
        return a->component < b->component ? -1 : 1;
    if (a->selected_gpus != b->selected_gpus)
        return a->selected_gpus > b->selected_gpus ? -1 : 1;
    return strverscmp(a->name, b->name);
}

/* Gives one more worker to each node that holds less than `fillings` times its room. */
static unsigned deal_round(struct fc_grant *grant, unsigned workers, unsigned long fillings) {
    unsigned dealt = 0;
    for (size_t i = 0; i < grant->node_count && dealt < workers; i++) {
        struct fc_granted_node *node = &grant->nodes[i];
        if (node->workers < fillings * node->room) {
            node->workers++;
            dealt++;
        }
    }
    return dealt;
}

void fc_grant_place(struct fc_grant *grant, unsigned workers) {
    assert(fc_grant_room(grant) > 0);
    for (unsigned long fillings = 1; workers;) {
        unsigned dealt = deal_round(grant, workers, fillings);
        workers -= dealt;
        if (!dealt)
            fillings++;
    }
    qsort(grant->nodes, grant->node_count, sizeof *grant->nodes, compare_nodes);
}

/* Slurm 22.05 refuses a step more GPUs per node than the job's poorest node has, and spreads a
 * total wrongly over several nodes. */
bool fc_can_ask_per_node(const struct fc_granted_node *node) {
    return node->selected_gpus <= node->fewest_gpus;
}

/* Only a step's last task may have fewer workers than the others. */
static bool can_share_step(const struct fc_granted_node *a, const struct fc_granted_node *b,
                           unsigned siblings) {
    bool are_alike = a->component == b->component && a->workers == b->workers &&
                     a->selected_gpus == b->selected_gpus && a->has_other_gpus == b->has_other_gpus;
    return are_alike && a->workers % siblings == 0 && fc_can_ask_per_node(a);
}

struct fc_step fc_grant_step(const struct fc_grant *grant, unsigned first_worker,
                             unsigned siblings) {
    size_t first = 0;
    for (unsigned passed = 0; first < grant->node_count && passed < first_worker; first++)
        passed += grant->nodes[first].workers;
    if (first == grant->node_count || !grant->nodes[first].workers)
        return (struct fc_step){0};
    struct fc_step step = {&grant->nodes[first], 1, 0};
    while (first + step.node_count < grant->node_count &&
           can_share_step(step.nodes, step.nodes + step.node_count, siblings))
        step.node_count++;
    step.workers = step.node_count * step.nodes->workers;
    return step;
}
