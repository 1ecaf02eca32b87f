/* simulate FIRST_SEED RUNS [trace]: stops at the first run that breaks a promise, and prints its
 * seed. */
#include "tests/simulation/world.h"

#include "kernels/philox.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Virtual seconds without any job settling, after which a run counts as stuck. It is not a limit on
 * the whole run, since each of a chain of jobs may fairly wait for some hundred turns. */
#define PATIENCE 1000.0

#define MOST_WORKERS 6

struct world world;
uint64_t mishaps[MISHAPS];

uint64_t result_up_to(uint64_t end) {
    struct fc_block block = fc_philox(0, end, 0);
    return (uint64_t)block.w0 << 32 | block.w1;
}

double chance(void) {
    return fc_philox(world.seed, world.draws++, 1).w0 * 0x1p-32;
}

size_t one_of(size_t count) {
    return (size_t)(chance() * (double)count);
}

void expect(bool holds, const char *promise) {
    if (!holds && !world.violation)
        world.violation = promise;
}

void trace(const struct node *node, const char *event) {
    if (world.tracing && node && node->worker)
        printf("%12.6f  worker %-2zu %s%s\n", world.now, node->worker->core.id, event,
               node->parent ? " (slot)" : "");
    else if (world.tracing && !node)
        printf("%12.6f  coordinator: %s\n", world.now, event);
}

void *allocate(size_t size) {
    void *memory = calloc(1, size);
    if (!memory)
        abort();
    return memory;
}

/* Each wire keeps its order, but nothing orders one against another. */
void post(struct node *node, enum wire wire, struct message message) {
    bool is_delayed = !world.is_calm && chance() < 0.03;
    mishaps[DELAY] += is_delayed;
    struct message *sent = allocate(sizeof *sent);
    *sent = message;
    sent->link = (struct fc_list){0};
    sent->arrival = world.now + world.latency * (is_delayed ? 200 * chance() : chance());
    fc_list_push_back(&node->wires[wire], &sent->link);
}

void discard(struct fc_list *messages) {
    for (struct fc_list *link; (link = fc_list_pop_front(messages));)
        free(message_at(link));
}

static struct fc_policy choose_policy(void) {
    struct fc_policy policy = {.tick_seconds = LEASE / 8,
                               .heartbeat_timeout = LEASE,
                               .reconnect_timeout = chance() < 0.2 ? LEASE / 4 : 3 * LEASE,
                               .start_timeout = 5,
                               .killing_seconds = KILLING_TIME,
                               .idle_timeout = INFINITY,
                               .growth = FC_BY_WORKER,
                               .workers = 2 + (unsigned)one_of(MOST_WORKERS - 1),
                               .allocation_workers = 1,
                               .allocation_noun = "allocation"};
    policy.max_workers = policy.workers;
    if (world.is_calm || chance() < 0.5)
        return policy;
    policy.growth = FC_BY_ALLOCATION;
    policy.workers = 1 + (unsigned)one_of(policy.max_workers);
    policy.keeps_ceiling = true;
    policy.allocation_workers = 1 + (unsigned)one_of(3);
    policy.idle_timeout = chance() < 0.5 ? chance() : INFINITY;
    return policy;
}

static void restart_coordinator(bool keeps_workers) {
    struct fc_policy policy = world.core.policy;
    trace(NULL, "restarts");
    mishaps[RESTART]++;
    coordinator_stop();
    coordinator_start(&policy);
    provider_hand_over(keeps_workers);
    fc_core_start(&world.core, NULL);
    jobs_resume();
}

static void cut_off(struct node *node, double seconds) {
    trace(node, "is cut off");
    mishaps[PARTITION]++;
    FC_LIST_EACH (at, &world.nodes)
        if (node_at(at) == node || node_at(at)->parent == node)
            node_at(at)->cut_until = fmax(node_at(at)->cut_until, world.now + seconds);
}

static void strike_node(struct node *node) {
    static const enum kind last_signs[] = {LEAVING, RESET, KINDS};
    double roll = chance();
    if (roll < 0.4) {
        mishaps[CRASH] += node->has_executor;
        node_kill_executor(node, FARCALL_CRASHED);
    } else if (roll < 0.7) {
        cut_off(node, 2.5 * pow(chance(), 2));
    } else if (roll < 0.8) {
        /* A firewall on the way resets the connection, and the node does not hear of that. */
        coordinator_receive(node, FROM_SUPERVISOR,
                            &(struct message){.kind = RESET, .line = node->supervisor_line});
        cut_off(node, chance());
    } else if (roll < 0.9 && node->grant && !node->grant->is_over) {
        provider_preempt(node->grant);
    } else if (chance() < 0.3) {
        trace(node, "is told to end");
        node_terminate(node);
    } else {
        trace(node, "is lost");
        mishaps[LOST_NODE]++;
        node_die(node, last_signs[one_of(3)]);
    }
}

/* One whose results a worker holds, or else a recent one. */
static struct job *choose_job(void) {
    const struct fc_list *holdings = &world.core.scheduler.holdings;
    if (!fc_list_is_empty(holdings))
        return job_of(FC_CONTAINER_OF(holdings->next, struct fc_holding, link)->job);
    return &world.jobs[world.job_count - 1 - one_of(world.job_count) / 4];
}

static void stir_things_up(void) {
    struct fc_core *core = &world.core;
    size_t victim = one_of(chance() < 0.5 ? core->worker_count : fc_core_count_with_slots(core));
    struct node *node = worker_of(fc_core_worker_or_slot(core, victim))->node;
    double roll = world.is_calm ? 0.5 * chance() : chance();
    if (roll < 0.15) {
        jobs_submit(1 + one_of(4), true);
    } else if (roll < 0.5) {
        jobs_submit(1 + one_of(20), false);
    } else if (roll < 0.6 && world.job_count) {
        struct job *job = choose_job();
        if (!job->settled && job->plan.first_chunk && chance() < 0.5)
            job_stop(job);
        else if (!job->settled)
            job_cancel(job);
    } else if (roll < 0.64) {
        restart_coordinator(true);
    } else if (roll < 0.72 && core->opening.is_open) {
        trace(NULL, "scales");
        fc_core_scale(core, 1 + (unsigned)one_of(MOST_WORKERS), NULL);
    } else if (node->supervisor_line && !node->is_dead) {
        strike_node(node);
    }
}

struct event {
    double time;
    struct node *node;
    enum wire wire; /* WIRES for something that no message brings */
};

static struct event next_event(void) {
    struct event next = {.time = INFINITY};
    FC_LIST_EACH (at, &world.nodes) {
        struct node *node = node_at(at);
        for (enum wire wire = 0; wire < WIRES; wire++) {
            if (fc_list_is_empty(&node->wires[wire]))
                continue;
            double time = fmax(message_at(node->wires[wire].next)->arrival, node->cut_until);
            if (time < next.time)
                next = (struct event){time, node, wire};
        }
        double time = node->is_dead ? INFINITY : node_next_time(node);
        if (time < next.time)
            next = (struct event){time, node, WIRES};
    }
    return next;
}

static void deliver_message(struct node *node, enum wire wire) {
    static const char *const names[KINDS] = {
        "task",   "take back",  "abort",  "start",      "dismiss",    "heartbeat",
        "closed", "reset",      "join",   "leaving",    "taken back", "died",
        "ready",  "done",       "failed", "drop",       "locate",     "located",
        "signal", "time is up", "ending", "start slot", "slot closed"};
    struct message *message = message_at(fc_list_pop_front(&node->wires[wire]));
    if (world.tracing && message->kind != HEARTBEAT) {
        char text[96];
        snprintf(text, sizeof text, "%s %-10s line %u task %-5" PRIu64 " job %td",
                 wire < FROM_SUPERVISOR ? "<-" : "->", names[message->kind], message->line,
                 message->task, message->job ? message->job - world.jobs : -1);
        trace(node, text);
    }
    if (wire < FROM_SUPERVISOR)
        node_receive(node, wire, message);
    else
        coordinator_receive(node, wire, message);
    free(message);
}

/* The user then runs the same command again. */
static void outlive_failure(void) {
    const struct fc_core *core = &world.core;
    trace(NULL, farcall_error_message(core->failure));
    expect(core->gone == core->worker_count || core->elastic.failures,
           "a pool fails only for want of workers");
    restart_coordinator(false);
}

static void take_turn(void) {
    do {
        jobs_advance();
        fc_core_advance(&world.core, world.now);
        shapes_check_turn();
        if (world.core.failure)
            outlive_failure();
    } while (!fc_list_is_empty(&world.moving));
}

static bool is_all_over(void) {
    for (size_t i = 0; i < world.job_count; i++)
        if (!world.jobs[i].settled)
            return false;
    for (size_t i = 0; i < fc_core_count_with_slots(&world.core); i++) {
        const struct fc_worker *worker = fc_core_worker_or_slot(&world.core, i);
        if (worker->task_count || worker->holding_count || worker->slots_in_use ||
            (worker->is_lent && worker->state != FC_GONE) ||
            (worker->is_leaving && worker->state != FC_GONE))
            return false;
    }
    return world.now > STORMY_UNTIL;
}

static void play_run(void) {
    double stirs = 0, ticks = 0, scheduler_ticks = INFINITY;
    while (!world.violation && world.now < world.last_settling + PATIENCE) {
        struct event event = next_event();
        double time = fmin(fmin(event.time, stirs), fmin(ticks, scheduler_ticks));
        world.now = fmax(world.now, time);
        if (time == scheduler_ticks) {
            scheduler_ticks = INFINITY;
            fc_scheduler_tick(&world.core.scheduler, world.now);
        } else if (time == ticks) {
            ticks = world.now + world.core.policy.tick_seconds;
            if (is_all_over())
                return;
            fc_core_tick(&world.core, world.now);
            provider_poll();
        } else if (time == stirs) {
            stir_things_up();
            stirs = world.now + 0.3 * pow(chance(), 4);
            stirs = stirs < STORMY_UNTIL ? stirs : INFINITY;
        } else if (!event.node) {
            abort(); /* the next tick is never infinitely far */
        } else if (event.wire < WIRES) {
            deliver_message(event.node, event.wire);
        } else {
            node_advance(event.node);
        }
        take_turn();
        scheduler_ticks =
            fmin(scheduler_ticks, world.now + fc_scheduler_patience(&world.core.scheduler));
    }
}

/* But for those that are yet to hear of their job's end, or of their coordinator's. */
static void expect_empty_holdings(void) {
    for (size_t i = 0; i < world.core.worker_count; i++) {
        const struct node *node = worker_of(world.core.workers[i])->node;
        bool is_up_to_date = world.core.workers[i]->ready && !node->running &&
                             fc_list_is_empty(&node->wires[TO_EXECUTOR]);
        for (size_t place = 0; is_up_to_date && place < FC_MOST_HOLDINGS; place++)
            expect(!node->holdings[place].job, "no executor keeps a result for ever");
    }
}

static void run_seed(uint64_t seed, bool tracing) {
    world = (struct world){.seed = seed, .tracing = tracing};
    world.latency = 1e-5 * pow(300, chance());
    world.is_calm = chance() < 0.1;
    world.has_shapes = chance() < 0.4;
    fc_list_init(&world.nodes);
    fc_list_init(&world.machines);
    fc_list_init(&world.grants);
    fc_list_init(&world.moving);
    struct fc_policy policy = choose_policy();
    coordinator_start(&policy);
    fc_core_start(&world.core, NULL);
    if (world.has_shapes && chance() < 0.3)
        jobs_submit_fillers(8 + one_of(12));
    play_run();
    for (size_t i = 0; i < world.job_count; i++)
        job_judge(&world.jobs[i]);
    expect(is_all_over(), "every worker is free in the end");
    expect(isinf(fc_scheduler_patience(&world.core.scheduler)), "an idle scheduler needs no ticks");
    expect_empty_holdings();
    coordinator_stop();
    provider_release();
}

static void print_mishaps(void) {
    static const char *const names[MISHAPS] = {
        [DELAY] = "delays",
        [CRASH] = "crashes",
        [LOST_NODE] = "lost nodes",
        [PARTITION] = "partitions",
        [RECONNECTION] = "reconnections",
        [REPEATED_ANSWER] = "repeated answers",
        [CANCEL] = "cancels",
        [RESTART] = "coordinator restarts",
        [INHERITED_LEASE] = "allocations taken back while running",
        [RESUMED_JOB] = "jobs resumed in part",
        [EARLY_STOP] = "whole tasks stopped early",
        [SKIPPED_JOB] = "jobs skipped",
        [GPU_TAKEN_OUT] = "GPUs taken out",
        [SHRINKING] = "workers given back by scaling",
        [PREEMPTION] = "preemptions",
        [GIVEN_BACK] = "allocations ended",
        [COLLECTION] = "collections of held results",
        [LOST_HOLDING] = "holdings lost with their executors",
        [DROPPED_HOLDING] = "holdings dropped",
        [STOPPED_JOB] = "jobs stopped early",
        [WARNING] = "warnings of a time limit",
        [CHECKPOINT] = "checkpoints",
        [SLOW_STOP] = "commands given time to stop",
        [RESUBMISSION] = "cancelled commands submitted again",
        [SUCCESSOR] = "allocations asked for early",
        [STARTED_RANKS] = "starts of several ranks",
        [LOST_RANK] = "ranks lost with their slots",
        [SHARED_GPU] = "tasks that shared a GPU",
        [BORROWED_ROOM] = "tasks that started while another had a reservation",
        [REFUSAL] = "tasks that could never fit",
        [SHAPED_ALLOCATION] = "allocations made for a task"};
    for (int i = 0; i < MISHAPS; i++)
        printf("%12" PRIu64 " %s\n", mishaps[i], names[i]);
}

static const char *program;

// NOLINTBEGIN(bugprone-signal-handler,cert-sig30-c): see on_abort
static void report_violation(void) {
    printf("seed %" PRIu64 " breaks the promise that %s\nreplay: %s %" PRIu64 " 1 trace\n",
           world.seed, world.violation, program, world.seed);
    fflush(stdout);
}
// NOLINTEND(bugprone-signal-handler,cert-sig30-c)

/* Only this program's own thread raises it, by a failed assertion. */
static void on_abort(int number) {
    (void)number;
    expect(false, "the core's assertions hold");
    report_violation();
    _Exit(1);
}

int main(int argc, char **argv) {
    bool tracing = argc == 4 && strcmp(argv[3], "trace") == 0;
    if (argc != 3 + tracing) {
        fputs("usage: simulate FIRST_SEED RUNS [trace]\n", stderr);
        return 2;
    }
    program = argv[0];
    signal(SIGABRT, on_abort);
    uint64_t first = strtoull(argv[1], NULL, 10), runs = strtoull(argv[2], NULL, 10), jobs = 0;
    for (uint64_t seed = first; seed < first + runs; seed++) {
        run_seed(seed, tracing);
        jobs += world.job_count;
        if (world.violation) {
            report_violation();
            return 1;
        }
    }
    printf("%" PRIu64 " runs with %" PRIu64 " jobs kept every promise, through\n", runs, jobs);
    print_mishaps();
    return 0;
}
