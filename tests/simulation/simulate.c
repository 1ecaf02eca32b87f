/* simulate FIRST_SEED RUNS [trace] [double-count|lost-task|stale-journal]: stops at the first run
 * that breaks a promise, and prints its seed. */
#include "tests/simulation/world.h"

#include "kernels/philox.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* In virtual seconds. Jobs arrive and faults strike early on; all must then settle. */
#define STORMY_UNTIL 2.0
#define GIVE_UP_AT 2000.0
#define LEASE 0.3

struct world world;
uint64_t mishaps[MISHAPS];

uint64_t result_up_to(uint64_t end) {
    struct fc_block block = fc_philox(0, end, 0);
    return (uint64_t)block.w0 << 32 | block.w1;
}

double chance(void) {
    return fc_philox(world.seed, world.draws++, 1).w0 * 0x1p-32;
}

static size_t one_of(size_t count) {
    return (size_t)(chance() * (double)count);
}

void expect(bool holds, const char *promise) {
    if (!holds && !world.violation)
        world.violation = promise;
}

void trace(const struct worker *worker, const char *event) {
    if (world.tracing && worker)
        printf("%12.6f  worker %-2zu %s\n", world.now, worker->seat.id, event);
    else if (world.tracing)
        printf("%12.6f  the coordinator %s\n", world.now, event);
}

/* Each wire keeps its order, but nothing orders one against another. */
void post(struct worker *worker, enum wire wire, struct message message) {
    if (worker->absent && wire < FROM_SUPERVISOR)
        return;
    bool is_delayed = chance() < 0.03;
    mishaps[DELAY] += is_delayed;
    struct message *sent = malloc(sizeof *sent);
    if (!sent)
        abort();
    *sent = message;
    sent->link = (struct fc_list){0};
    sent->arrival = world.now + world.latency * (is_delayed ? 200 * chance() : chance());
    fc_list_push_back(&worker->wires[wire], &sent->link);
}

void discard(struct fc_list *messages) {
    for (struct fc_list *link; (link = fc_list_pop_front(messages));)
        free(message_at(link));
}

static struct worker *any_worker(void) {
    size_t at = one_of(world.worker_count);
    while (world.workers[at].gone)
        at = (at + 1) % world.worker_count;
    return &world.workers[at];
}

static void submit(bool is_split, uint64_t duration_key) {
    struct job *job = &world.jobs[world.job_count++];
    struct fc_plan plan = {.units = 1, .duration_key = duration_key, .crash_retries = 1000};
    *job = (struct job){.nature = chance() < 0.9 ? SOUND : (enum nature)(1 + one_of(3))};
    job->unit_seconds = pow(10, (double)duration_key - 6);
    if (is_split) {
        plan.units = 1 + (uint64_t)pow(1e12, chance());
        job->unit_seconds = chance() / (double)plan.units;
        plan.first_chunk = 1 + plan.units / (1 + one_of(500));
        plan.fixed_chunk = chance() < 0.3 ? 1 + plan.units / (1 + one_of(60)) : 0;
        plan.launch_key = one_of(3);
        plan.launch_size = 2 + one_of(63);
    }
    if (job->nature == CRASHES)
        plan.crash_retries = 2;
    plan.failure_retries = (unsigned)one_of(3);
    plan.timeout = job->nature == HANGS ? 0.01 + chance() : 0;
    job->scheduled =
        (struct fc_job){.plan = plan, .only = chance() < 0.1 ? &any_worker()->seat : NULL};
    fc_scheduler_add_job(&world.scheduler, &job->scheduled);
}

static void partition(struct worker *worker, double seconds) {
    trace(worker, "is cut off");
    mishaps[PARTITION]++;
    worker->cut_until = fmax(worker->cut_until, world.now + seconds);
    if (seconds > LEASE)
        worker->lease_ends = fmin(worker->lease_ends, world.now + LEASE);
}

static void lose(struct worker *worker) {
    trace(worker, "is lost");
    mishaps[LOST_WORKER]++;
    coordinator_lose_worker(worker);
}

static void stir(void) {
    double roll = chance();
    struct worker *worker = any_worker();
    if (roll < 0.5) {
        bool is_split = roll < 0.15;
        uint64_t duration_key = one_of(5);
        size_t most = is_split ? 4 : 20;
        for (size_t n = 1 + one_of(most); n && world.job_count < MOST_JOBS; n--)
            submit(is_split, duration_key);
    } else if (roll < 0.65 && world.job_count) {
        struct job *job = &world.jobs[world.job_count - 1 - one_of(world.job_count) / 4];
        if (!job->settled)
            coordinator_cancel(job);
    } else if (roll < 0.78) {
        mishaps[CRASH] += worker->alive;
        node_kill_executor(worker, FARCALL_CRASHED);
    } else if (roll < 0.88) {
        partition(worker, pow(chance(), 2));
    } else if (roll < 0.91) {
        restart_coordinator();
    } else if (world.worker_count < MOST_WORKERS) {
        coordinator_add_worker();
        if (chance() < 0.8)
            lose(worker);
    }
}

struct event {
    double time;
    struct worker *worker;
    enum wire wire; /* WIRES for something that no message brings */
};

static struct event next_event(void) {
    struct event next = {.time = INFINITY};
    for (struct worker *worker = world.workers; worker < world.workers + world.worker_count;
         worker++) {
        for (enum wire wire = 0; !worker->gone && wire <= WIRES; wire++) {
            double time = INFINITY;
            if (wire == WIRES)
                time = fmin(node_next_time(worker), coordinator_next_time(worker));
            else if (!fc_list_is_empty(&worker->wires[wire]))
                time = fmax(message_at(worker->wires[wire].next)->arrival, worker->cut_until);
            if (time < next.time)
                next = (struct event){time, worker, wire};
        }
    }
    return next;
}

static void happen(struct event event) {
    static const char *const names[] = {"task",       "take back", "abort",  "start",
                                        "ready",      "done",      "failed", "closed",
                                        "taken back", "died",      "join"};
    struct fc_list *link =
        event.wire < WIRES ? fc_list_pop_front(&event.worker->wires[event.wire]) : NULL;
    if (!link) {
        (node_next_time(event.worker) <= world.now ? node_advance
                                                   : coordinator_advance)(event.worker);
        return;
    }
    struct message *message = message_at(link);
    if (world.tracing)
        printf("%12.6f  worker %-2zu %-10s task %-5" PRIu64 " job %td\n", world.now,
               event.worker->seat.id, names[message->kind], message->task,
               message->job ? message->job - world.jobs : -1);
    (event.wire < FROM_SUPERVISOR ? node_receive : coordinator_receive)(event.worker, message);
    free(message);
}

static void play(void) {
    double stirs = 0, ticks = INFINITY;
    while (!world.violation) {
        struct event event = next_event();
        double time = fmin(event.time, fmin(stirs, ticks));
        if (time > GIVE_UP_AT)
            return;
        world.now = fmax(world.now, time);
        if (time == ticks) {
            ticks = INFINITY;
            fc_scheduler_tick(&world.scheduler, world.now);
        } else if (time == stirs) {
            stir();
            stirs = world.now < STORMY_UNTIL ? world.now + 0.3 * pow(chance(), 4) : INFINITY;
        } else if (event.worker) {
            happen(event);
        }
        fc_scheduler_dispatch(&world.scheduler, world.now);
        ticks = fmin(ticks, world.now + fc_scheduler_patience(&world.scheduler));
    }
}

static void judge(struct job *job) {
    static const farcall_status natural[] = {FARCALL_OK, FARCALL_TASK_FAILED, FARCALL_CRASHED,
                                             FARCALL_TIMED_OUT};
    const struct fc_seat *only = job->scheduled.only;
    bool lost_its_worker =
        only && world.workers[only->id].gone && job->status == FARCALL_WORKERS_LOST;
    expect(job->settled == 1, "each job settles once");
    expect(job->status == (job->cancelled ? FARCALL_CANCELLED : natural[job->nature]) ||
               lost_its_worker,
           "a job fails only for its own reasons");
    expect(job->status ||
               job->progress.result == result_up_to(job->scheduled.plan.units) - result_up_to(0),
           "a result has each unit once");
    fc_ranges_release(&job->progress.ranges);
    fc_ranges_release(&job->journalled.ranges);
}

static void run(uint64_t seed, enum planted planted, bool tracing) {
    world = (struct world){.seed = seed, .planted = planted, .tracing = tracing};
    world.latency = 1e-5 * pow(300, chance());
    fc_scheduler_init(&world.scheduler, &actions);
    for (size_t n = 1 + one_of(6); n; n--)
        coordinator_add_worker();
    play();
    for (size_t i = 0; i < world.job_count; i++)
        judge(&world.jobs[i]);
    expect(isinf(fc_scheduler_patience(&world.scheduler)), "an idle scheduler needs no ticks");
    for (struct worker *worker = world.workers; worker < world.workers + world.worker_count;
         worker++) {
        if (worker->gone)
            continue;
        expect(worker->seat.ready && !worker->seat.task_count && !worker->running,
               "every worker is free in the end");
        coordinator_lose_worker(worker);
    }
}

static void print_mishaps(void) {
    static const char *const names[MISHAPS] = {"delays",
                                               "crashes",
                                               "lost workers",
                                               "partitions",
                                               "reconnections",
                                               "repeated answers",
                                               "late answers",
                                               "cancels",
                                               "coordinator restarts",
                                               "jobs resumed in part",
                                               "whole tasks stopped early"};
    for (int i = 0; i < MISHAPS; i++)
        printf("%12" PRIu64 " %s\n", mishaps[i], names[i]);
}

int main(int argc, char **argv) {
    static const char *const bugs[] = {"", "double-count", "lost-task", "stale-journal"};
    bool tracing = argc > 3 && strcmp(argv[3], "trace") == 0;
    const char *bug = argc > 3 + tracing ? argv[3 + tracing] : "";
    enum planted planted = STALE_JOURNAL;
    while (planted && strcmp(bug, bugs[planted]) != 0)
        planted--;
    if (argc < 3 || (*bug && !planted)) {
        fputs("usage: simulate FIRST_SEED RUNS [trace] [double-count|lost-task|stale-journal]\n",
              stderr);
        return 2;
    }
    uint64_t first = strtoull(argv[1], NULL, 10), runs = strtoull(argv[2], NULL, 10), jobs = 0;
    for (uint64_t seed = first; seed < first + runs; seed++) {
        run(seed, planted, tracing);
        jobs += world.job_count;
        if (world.violation) {
            printf("seed %" PRIu64 " breaks the promise that %s\nreplay: %s %" PRIu64
                   " 1 trace %s\n",
                   seed, world.violation, argv[0], seed, bug);
            return 1;
        }
    }
    printf("%" PRIu64 " runs with %" PRIu64 " jobs kept every promise, through\n", runs, jobs);
    print_mishaps();
    return 0;
}
