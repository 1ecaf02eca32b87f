/* Machines, jobs that have needs and ranks, and what the core promises of those. Usage is counted
 * on the machines, from the names that a task is sent, and not from the core's own books. */
#include "launcher/core/placement.h"
#include "tests/simulation/world.h"

#include <stdio.h>
#include <stdlib.h>

#define GIB (UINT64_C(1) << 30)

struct machine *machine_new(unsigned gpus_each, unsigned cores_each, uint64_t memory) {
    struct machine *machine = allocate(sizeof *machine);
    *machine = (struct machine){.gpus_each = gpus_each, .cores_each = cores_each, .memory = memory};
    machine->cores = cores_each;
    snprintf(machine->name, sizeof machine->name, "n%zu", world.machines_made++);
    fc_list_push_back(&world.machines, &machine->link);
    return machine;
}

struct machine *machine_of_usual_size(void) {
    bool has_gpus = world.is_calm || chance() < 0.7;
    struct machine *machine = machine_new(has_gpus, 1 + (unsigned)one_of(2), 4 * GIB);
    machine->cores = 2 * machine->cores_each + (unsigned)one_of(3);
    return machine;
}

static void add_name(char *list, size_t room, unsigned gpu) {
    size_t length = strlen(list);
    snprintf(list + length, room - length, "%s%u", length ? "," : "", gpu);
}

void machine_add_worker(struct machine *machine, struct node *node) {
    node->machine = machine;
    node->first_gpu = machine->workers++ * machine->gpus_each;
    snprintf(node->gpu_uuid, sizeof node->gpu_uuid, "GPU-%s-%u", machine->name, node->first_gpu);
    for (unsigned gpu = node->first_gpu; gpu < node->first_gpu + machine->gpus_each; gpu++) {
        add_name(node->own_gpus, sizeof node->own_gpus, gpu);
        add_name(machine->gpus, sizeof machine->gpus, gpu);
    }
}

/* A new worker may get the cores of one that was given up. If that one is only cut off, its task
 * stays on them until its lease ends, and no policy could prevent that. */
static void replace_lost_workers(const struct machine *machine) {
    FC_LIST_EACH (at, &world.nodes) {
        struct node *node = node_at(at);
        if (node->machine == machine && !node->parent && node->worker)
            node->is_replaced |= node->worker->core.state == FC_GONE;
    }
}

void shapes_tell_facts(struct worker *worker) {
    static uint16_t core_ids[64];
    const struct node *node = worker->node;
    struct fc_worker_facts *facts = &worker->core.facts;
    if (!node->parent && !worker->core.has_worked)
        replace_lost_workers(node->machine);
    for (uint16_t id = 0; id < 64; id++)
        core_ids[id] = id;
    facts->gpu_uuid = node->has_gpu ? node->gpu_uuid : NULL;
    facts->own_gpus = node->own_gpus;
    facts->visible_gpus = node->machine->gpus;
    facts->core_ids = core_ids;
    facts->core_id_count = facts->node_cores = node->machine->cores;
    facts->threads = node->machine->cores_each;
    facts->node_memory = node->machine->memory;
}

/* A calm run's first GPU always faults, and only plain tasks can show that. */
void shapes_plan_job(struct job *job) {
    static const uint32_t gpus[] = {0, 0, 2500, 5000, 5000, 10000, 10000, 20000};
    struct fc_needs *needs = &job->plan.needs;
    job->plan.priority = chance() < 0.2 ? (int64_t)one_of(3) : 0;
    if (job->plan.first_chunk || job->pinned_to >= 0 || chance() < 0.5)
        return;
    *needs = (struct fc_needs){.ranks = 1};
    if (chance() < 0.3)
        *needs = (struct fc_needs){.ranks = 2 + (uint32_t)one_of(3), .grouping = FC_AS_RANKS};
    if (chance() < 0.9) {
        needs->gpu_parts = gpus[one_of(8)];
        needs->cores = chance() < 0.02 ? MOST_CORES_OF_SITE + 1 : 1 + (uint32_t)(chance() * 1.3);
    }
    needs->memory = chance() < 0.2 ? (1 + one_of(3)) * GIB : 0;
    needs->seconds = chance() < 0.1 ? 1 + (double)one_of(8) : 0;
}

/* Their lengths differ, so that they never end together and leave a large gap by luck. */
void shapes_plan_filler(struct job *job) {
    job->is_filler = true;
    job->unit_seconds = 1 + chance();
    job->plan = (struct fc_plan){.units = 1, .crash_retries = 1000, .has_effects = true};
    if (chance() < 0.8)
        job->plan.needs = (struct fc_needs){1, FC_ALONE, chance() < 0.5 ? 2500 : 0, 1, 0, 0};
}

static struct usage usage_of_rank(const struct fc_rank *rank, const struct fc_needs *needs) {
    struct usage usage = {.memory = needs->memory};
    struct fc_buffer gpus = {0}, cores = {0};
    unsigned parts =
        needs->cores && needs->gpu_parts < FC_WHOLE_GPU ? needs->gpu_parts : FC_WHOLE_GPU;
    unsigned total = 0;
    fc_inventory_name_gpus(rank->inventory, &rank->resources, &gpus);
    fc_inventory_name_cores(rank->inventory, &rank->resources, &cores);
    for (char *at = gpus.data; at && *at; at += *at == ',', total += parts)
        usage.gpu_parts[strtoul(at, &at, 10)] = parts;
    for (char *at = cores.data; at && *at; at += *at == ',')
        usage.cores |= UINT64_C(1) << strtoul(at, &at, 10);
    usage.core_count = (unsigned)__builtin_popcountll(usage.cores);
    expect(!needs->cores || (total == needs->gpu_parts && usage.core_count == needs->cores),
           "a rank is granted what it needs");
    fc_buffer_release(&gpus);
    fc_buffer_release(&cores);
    return usage;
}

static struct usage usage_of_worker(const struct node *node) {
    struct usage usage = {.core_count = node->machine->cores_each};
    for (unsigned i = 0; i < node->machine->gpus_each; i++)
        usage.gpu_parts[node->first_gpu + i] = FC_WHOLE_GPU;
    return usage;
}

static void check_time(const struct fc_worker *slot, const struct fc_needs *needs) {
    const struct grant *grant = worker_of((struct fc_worker *)slot)->node->grant;
    bool is_known = grant && grant->allocation.stage == FC_ALLOCATION_SUBMITTED;
    expect(!is_known || slot->rank->placement->began + needs->seconds <= grant->ends ||
               !needs->seconds,
           "a task is kept off an allocation that ends too soon");
}

void shapes_note_sending(const struct fc_worker *worker, const struct fc_task *task,
                         struct message *message) {
    struct job *job = job_of(task->job);
    const struct fc_needs *needs = &job->plan.needs;
    message->coordinator = mishaps[RESTART];
    expect(!worker->parent == !needs->ranks, "shaped tasks run in slots, and no others do");
    if (!worker->parent) {
        if (!fc_task_is_collection(task)) /* which only sends what is there */
            message->usage = usage_of_worker(worker_of((struct fc_worker *)worker)->node);
        return;
    }
    if (!task->rank) {
        job->ranks_started++;
        job->ranks_succeeded = 0;
        world.ranks_owed += needs->ranks;
        mishaps[STARTED_RANKS] += needs->ranks > 1;
        mishaps[BORROWED_ROOM] += world.core.scheduler.reserved_for != NULL;
    }
    expect(world.ranks_owed-- == needs->ranks - task->rank && worker->state == FC_WORKING,
           "all ranks start together or none does");
    check_time(worker, needs);
    message->rank = task->rank;
    message->ranks_started = job->ranks_started;
    message->usage = usage_of_rank(worker->rank, needs);
}

/* A new coordinator cannot know what the last one's tasks still use. */
void shapes_check_start(const struct node *node) {
    struct usage sum = {0};
    FC_LIST_EACH (at, &world.nodes) {
        const struct message *task = node_at(at)->running;
        if (!task || node_at(at)->machine != node->machine ||
            task->coordinator != node->running->coordinator)
            continue;
        expect(!(sum.cores & task->usage.cores), "no GPU or core is over its share");
        sum.cores |= task->usage.cores;
        if (!node_at(at)->is_replaced)
            sum.core_count += task->usage.core_count;
        sum.memory += task->usage.memory;
        for (unsigned gpu = 0; gpu < MOST_GPUS; gpu++)
            sum.gpu_parts[gpu] += task->usage.gpu_parts[gpu];
    }
    for (unsigned gpu = 0; gpu < MOST_GPUS; gpu++) {
        unsigned own = node->running->usage.gpu_parts[gpu];
        expect(sum.gpu_parts[gpu] <= FC_WHOLE_GPU, "no GPU or core is over its share");
        mishaps[SHARED_GPU] += own && own < sum.gpu_parts[gpu];
    }
    expect(sum.core_count <= node->machine->cores, "no GPU or core is over its share");
    expect(sum.memory <= node->machine->memory, "no node's memory is over its share");
}

void shapes_check_turn(void) {
    expect(!world.ranks_owed, "all ranks start together or none does");
}

/* Ranks that the machine holds with the shares of its workers that are still in the pool. */
static unsigned count_room(const struct machine *machine, const struct fc_needs *needs) {
    unsigned workers = 0;
    for (size_t i = 0; i < world.core.worker_count; i++) {
        const struct fc_worker *worker = world.core.workers[i];
        if (worker_of((struct fc_worker *)worker)->node->machine != machine)
            continue;
        if (worker->state == FC_GONE || worker->is_leaving || worker->is_ending)
            return 0; /* it is then not certain what is left */
        workers++;
    }
    unsigned gpus = workers * machine->gpus_each, room = workers;
    if (workers && needs->cores)
        room = machine->cores / needs->cores;
    if (needs->gpu_parts && gpus * FC_WHOLE_GPU / needs->gpu_parts < room)
        room = gpus * FC_WHOLE_GPU / needs->gpu_parts;
    if (needs->memory && machine->memory / needs->memory < room)
        room = (unsigned)(machine->memory / needs->memory);
    return room;
}

static bool could_fit(const struct fc_needs *needs) {
    unsigned room = 0;
    if (world.core.policy.growth == FC_BY_ALLOCATION)
        return needs->cores <= MOST_CORES_OF_SITE;
    FC_LIST_EACH (at, &world.machines)
        room += count_room(FC_CONTAINER_OF(at, struct machine, link), needs);
    return room >= needs->ranks || world.core.reported < world.core.worker_count;
}

void shapes_check_end(struct job *job, farcall_status status) {
    const struct fc_needs *needs = &job->plan.needs;
    if (!needs->ranks)
        return;
    if (status == FARCALL_OK)
        expect(job->ranks_succeeded == needs->ranks, "a task succeeds only if all its ranks have");
    if (status == FARCALL_BAD_INPUT) {
        mishaps[REFUSAL]++;
        expect(!could_fit(needs), "only a task that can never fit is refused");
    }
    bool has_given_up = farcall_status_exit_code(status) == 3 && world.core.elastic.failures >= 3;
    job->is_refusal_just = status == FARCALL_BAD_INPUT || has_given_up;
}
