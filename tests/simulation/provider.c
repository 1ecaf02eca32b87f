/* A provider: nodes that start at once, or a batch system with a queue, time limits and preemption.
 */
#include "tests/simulation/world.h"

#include <math.h>
#include <stdlib.h>

static struct grant *grant_at(struct fc_list *link) {
    return FC_CONTAINER_OF(link, struct grant, link);
}

static void add_worker_for(struct node *node) {
    if (!fc_core_add_workers(&world.core, 1))
        abort();
    node->worker = worker_of(world.core.workers[world.core.worker_count - 1]);
    node->worker->node = node;
}

static void add_allocation(struct grant *grant, size_t first_worker, bool is_inherited) {
    grant->allocation = (struct fc_allocation){.stage = FC_ALLOCATION_SUBMITTED,
                                               .id = "1",
                                               .queue_reason = "Priority",
                                               .is_inherited = is_inherited};
    fc_core_add_allocation(&world.core, &grant->allocation, (unsigned)first_worker);
}

static struct machine *last_machine(void) {
    return FC_CONTAINER_OF(world.machines.previous, struct machine, link);
}

/* Each worker of an allocation that is made for a task has a machine of its own. */
static struct machine *machine_for(const struct fc_needs *needs, unsigned workers) {
    unsigned ranks = (needs->ranks + workers - 1) / workers;
    unsigned gpus = ranks * ((needs->gpu_parts + FC_WHOLE_GPU - 1) / FC_WHOLE_GPU);
    return machine_new(gpus ? gpus : ranks, ranks * (needs->cores + 1), ranks * needs->memory);
}

static struct grant *submit_allocation(unsigned workers, const struct fc_needs *needs) {
    size_t first = world.core.worker_count;
    struct grant *grant = allocate(sizeof *grant);
    grant->starts = world.now + pow(chance(), 3);
    grant->ends = chance() < 0.5 ? grant->starts + 12 + 8 * chance() : INFINITY;
    fc_list_push_back(&world.grants, &grant->link);
    for (unsigned i = 0; i < workers; i++) {
        struct machine *machine = needs   ? machine_for(needs, workers)
                                  : i % 2 ? last_machine()
                                          : machine_of_usual_size();
        struct node *node = node_new(grant->starts + 0.05 * chance(), machine);
        node->grant = grant;
        add_worker_for(node);
    }
    add_allocation(grant, first, false);
    return grant;
}

static void add_lone_worker(void) {
    struct machine *machine =
        world.core.worker_count % 2 ? last_machine() : machine_of_usual_size();
    add_worker_for(node_new(world.now + 0.05 * chance(), machine));
}

bool provider_request_for_needs(struct fc_core *core, const struct fc_needs *needs,
                                unsigned workers, const struct fc_allocation *like,
                                farcall_error **error) {
    (void)like;
    expect(workers > 0 && workers <= core->policy.max_workers,
           "a pool asks for no more workers than it may have");
    if (needs->cores > MOST_CORES_OF_SITE)
        return fc_fail(error, FARCALL_LAUNCH_FAILED, "no node is so large");
    mishaps[SHAPED_ALLOCATION]++;
    submit_allocation(workers, needs)->allocation.made_for = *needs;
    return true;
}

/* Those whose allocation has a successor already. */
static unsigned count_replaced(const struct fc_core *core) {
    unsigned replaced = 0;
    for (size_t i = 0; i < core->worker_count; i++) {
        const struct fc_worker *worker = core->workers[i];
        bool is_staying = worker->state != FC_GONE && !worker->is_leaving;
        replaced += is_staying && worker->allocation && worker->allocation->has_successor;
    }
    return replaced;
}

bool provider_request_workers(struct fc_core *core, unsigned count, farcall_error **error) {
    (void)error;
    unsigned replaced = count_replaced(core);
    mishaps[SUCCESSOR] += replaced > 0;
    expect(count > 0 && fc_core_count_staying(core) - replaced + count <= core->policy.max_workers,
           "a pool asks for no more workers than it may have");
    for (unsigned size; count; count -= size) {
        size = count < core->policy.allocation_workers ? count : core->policy.allocation_workers;
        if (core->policy.growth == FC_BY_ALLOCATION)
            submit_allocation(size, NULL);
        else
            add_lone_worker();
    }
    return true;
}

/* The batch system cannot reach a node that is cut off either. */
static bool end_nodes(const struct grant *grant) {
    bool are_all_dead = true;
    FC_LIST_EACH (at, &world.nodes) {
        struct node *node = node_at(at);
        if (node->grant == grant && node->cut_until <= world.now)
            node_die(node, LEAVING);
        are_all_dead &= node->grant != grant || node->is_dead;
    }
    return are_all_dead;
}

void provider_give_back(struct fc_core *core, struct fc_allocation *allocation) {
    struct grant *grant = FC_CONTAINER_OF(allocation, struct grant, allocation);
    (void)core;
    mishaps[GIVEN_BACK]++;
    grant->ends = fmin(grant->ends, world.now + chance());
}

void provider_preempt(struct grant *grant) {
    mishaps[PREEMPTION]++;
    grant->is_over = true;
    grant->allocation.news = end_nodes(grant) ? FC_PREEMPTED : FC_NODE_LOST;
}

static void update_allocation(struct grant *grant) {
    struct fc_allocation *allocation = &grant->allocation;
    if (grant->is_over) {
        end_nodes(grant);
    } else if (world.now >= grant->ends) {
        grant->is_over = true;
        allocation->news = end_nodes(grant) ? FC_FINISHED : FC_NODE_LOST;
    } else if (world.now >= grant->starts) {
        allocation->news = FC_RUNNING;
        allocation->has_started = true;
        allocation->deadline = isinf(grant->ends) ? 0 : grant->ends - 2;
    } else {
        allocation->news = FC_IN_QUEUE;
    }
}

void provider_poll(void) {
    FC_LIST_EACH (at, &world.grants) {
        struct grant *grant = grant_at(at);
        enum fc_allocation_stage stage = grant->allocation.stage;
        update_allocation(grant);
        bool needs_explaining =
            stage == FC_ALLOCATION_LOST || (stage == FC_ALLOCATION_SUBMITTED && grant->is_over);
        if (needs_explaining && !world.core.failure)
            fc_core_fail_allocation(&world.core, &grant->allocation, FARCALL_WORKERS_LOST,
                                    "it ended");
    }
}

static void inherit_grant(struct grant *grant) {
    size_t first = world.core.worker_count;
    FC_LIST_EACH (at, &world.nodes)
        if (node_at(at)->grant == grant && !node_at(at)->parent)
            add_worker_for(node_at(at));
    add_allocation(grant, first, true);
    if (world.now >= grant->starts) {
        mishaps[INHERITED_LEASE]++;
        fc_core_inherit_leases(&world.core, &grant->allocation, LEASE);
    }
}

/* Nodes that are not taken back are taken to be dead before the next coordinator starts. */
void provider_hand_over(bool keeps_any) {
    FC_LIST_EACH (at, &world.grants) {
        struct grant *grant = grant_at(at);
        size_t room = world.core.policy.max_workers - world.core.worker_count;
        bool is_kept = keeps_any && grant->allocation.stage == FC_ALLOCATION_SUBMITTED &&
                       grant->allocation.workers <= room;
        if (is_kept) {
            inherit_grant(grant);
        } else {
            grant->is_over = true;
            grant->allocation.stage = FC_ALLOCATION_ENDED;
        }
    }
    FC_LIST_EACH (at, &world.nodes) {
        struct node *node = node_at(at);
        discard(&node->wires[FROM_SUPERVISOR]);
        discard(&node->wires[FROM_EXECUTOR]);
        bool is_kept = node->worker || (node->parent && node->parent->worker);
        if (!is_kept)
            node_die(node, KINDS);
        else if (node->supervisor_line && chance() < 0.5) /* a host that dies sends no reset */
            post(node, TO_SUPERVISOR,
                 (struct message){.kind = RESET, .line = node->supervisor_line});
    }
}

void provider_release(void) {
    for (struct fc_list *link; (link = fc_list_pop_front(&world.nodes));) {
        struct node *node = node_at(link);
        node_die(node, KINDS);
        for (int wire = 0; wire < WIRES; wire++)
            discard(&node->wires[wire]);
        free(node);
    }
    for (struct fc_list *link; (link = fc_list_pop_front(&world.grants));)
        free(grant_at(link));
    for (struct fc_list *link; (link = fc_list_pop_front(&world.machines));)
        free(FC_CONTAINER_OF(link, struct machine, link));
}
