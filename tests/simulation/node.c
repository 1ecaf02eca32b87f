/* A supervisor and its executor, as the coordinator can observe them. */
#include "tests/simulation/world.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#define LONGEST_HOLD 0.004
#define LONGEST_TASK 3.0 /* so that none outlasts a whole allocation */

static void choose_gpu(struct node *node) {
    node->has_gpu = node->machine->gpus_each > 0;
    if (world.is_calm)
        node->faults_left = world.nodes_made == 0 ? UINT32_MAX : 0;
    else if (node->has_gpu && chance() < 0.1)
        node->faults_left = 1 + (unsigned)one_of(5);
    node->fails_examination = node->faults_left && chance() < 0.3;
}

static struct node *add_node(double boots) {
    struct node *node = allocate(sizeof *node);
    node->boots = boots;
    node->speed = pow(30, chance());
    node->lease_ends = node->beats = node->doom = node->ends = node->flushes = INFINITY;
    for (int wire = 0; wire < WIRES; wire++)
        fc_list_init(&node->wires[wire]);
    fc_list_init(&node->inbox);
    fc_list_init(&node->held);
    fc_list_push_back(&world.nodes, &node->link);
    return node;
}

struct node *node_new(double boots, struct machine *machine) {
    struct node *node = add_node(boots);
    machine_add_worker(machine, node);
    choose_gpu(node);
    world.nodes_made++;
    return node;
}

/* It boots when its parent hears of it. */
struct node *node_new_slot(struct node *parent) {
    struct node *node = add_node(INFINITY);
    node->parent = parent;
    node->machine = parent->machine;
    node->grant = parent->grant;
    node->cut_until = parent->cut_until;
    node->speed = parent->speed;
    return node;
}

/* Those that it has started die before a supervisor is heard of again. */
static void end_slots(const struct node *parent, enum kind last_sign) {
    FC_LIST_EACH (at, &world.nodes) {
        struct node *slot = node_at(at);
        if (slot->parent == parent && (slot->supervisor_line || isfinite(slot->boots)))
            node_die(slot, last_sign == KINDS ? KINDS : SLOT_CLOSED);
    }
}

static void say_as_supervisor(struct node *node, struct message message) {
    message.line = node->supervisor_line;
    post(node, FROM_SUPERVISOR, message);
}

static void say_as_executor(struct node *node, struct message message) {
    message.line = node->executor_line;
    post(node, FROM_EXECUTOR, message);
}

static void keep_message(struct fc_list *list, struct message message) {
    struct message *kept = allocate(sizeof *kept);
    *kept = message;
    kept->link = (struct fc_list){0};
    fc_list_push_back(list, &kept->link);
}

static void flush_answers(struct node *node) {
    for (struct fc_list *link; (link = fc_list_pop_front(&node->held));) {
        struct message *answer = message_at(link);
        say_as_executor(node, *answer);
        answer->is_repeat = chance() < 0.02;
        if (answer->is_repeat)
            say_as_executor(node, *answer);
        free(answer);
    }
    node->flushes = INFINITY;
}

static void end_task(struct node *node) {
    if (node->running) {
        node->running->job->original->copies_running--;
        node->running->job->copies_of_its_own--;
        node->running->job->seconds_saved += node->running->rank ? 0 : world.now - node->began;
    }
    free(node->running);
    node->running = NULL;
    node->is_warned = node->is_stopping = false;
    node->ends = INFINITY;
}

static void end_executor(struct node *node) {
    end_task(node);
    for (struct sum *sum = node->holdings; sum < node->holdings + FC_MOST_HOLDINGS; sum++) {
        mishaps[LOST_HOLDING] += sum->job != NULL;
        *sum = (struct sum){0};
    }
    node->has_executor = false;
    node->flushes = node->doom = INFINITY;
    discard(&node->inbox);
    discard(&node->held);
}

void node_kill_executor(struct node *node, farcall_status cause) {
    if (!node->has_executor)
        return;
    if (node->is_ending) {
        node_die(node, LEAVING);
        return;
    }
    uint64_t running = node->running ? node->running->task : 0;
    end_executor(node);
    say_as_executor(node, (struct message){.kind = CLOSED});
    say_as_supervisor(node, (struct message){.kind = DIED, .task = running, .other = cause});
}

static void begin_task(struct node *node, struct message *task) {
    struct job *job = task->job;
    double luck = chance() < 0.02 && task->count == 1 ? 300 : 0.5 + chance();
    node->claimed = task->task;
    node->running = task;
    node->began = world.now;
    job->copies_of_its_own++;
    uint64_t attempt =
        task->coordinator << 48 | (uint64_t)(job - world.jobs) << 32 | task->ranks_started;
    bool is_fellow_rank = job->plan.needs.ranks && job->original->running_attempt == attempt;
    expect(!job->original->copies_running++ || !job->plan.has_effects || is_fellow_rank,
           "a task never runs twice at once");
    job->original->running_attempt = attempt;
    shapes_check_start(node);
    if (task->may_stop && chance() < 0.5) {
        task->undone = (uint64_t)(chance() * (double)(task->count - 1));
        task->count -= task->undone;
    }
    double seconds = luck * (double)task->count * job->unit_seconds / node->speed;
    task->seconds = 1e-6 + fmin(seconds, LONGEST_TASK);
    node->ends = job->nature == HANGS && !task->collects ? INFINITY : world.now + task->seconds;
    if (job->nature != OUTLASTS)
        return;
    expect(task->rank || task->attempt > job->last_attempt, "no two attempts have the same number");
    if (!task->rank)
        job->last_attempt = task->attempt;
    task->seconds = fmax(job->unit_seconds - job->seconds_saved, 0.1);
    node->ends = world.now + task->seconds;
}

/* False if no command is running. */
static bool stop_command(struct node *node) {
    if (!node->running || !node->running->job->plan.command_key)
        return false;
    mishaps[SLOW_STOP] += !node->is_stopping;
    node->is_stopping = true;
    node->ends = fmin(node->ends, world.now + chance() * node->running->job->plan.kill_after);
    return true;
}

static void abort_task(struct node *node, uint64_t task) {
    bool is_running = node->running && node->running->task == task;
    if (!task || (is_running && !stop_command(node)))
        node_kill_executor(node, FARCALL_CANCELLED);
}

static void warn_command(struct node *node, uint64_t task) {
    if (!node->running || node->running->task != task)
        return;
    expect(!node->is_warned, "a command is warned once");
    mishaps[WARNING]++;
    node->is_warned = true;
    node->ends = fmin(node->ends, world.now + chance());
}

void node_terminate(struct node *node) {
    node->is_ending = stop_command(node);
    if (node->is_ending)
        say_as_supervisor(node, (struct message){.kind = ENDING});
    else
        node_die(node, LEAVING);
}

static void start_next_task(struct node *node) {
    for (struct fc_list *link; !node->running && (link = fc_list_pop_front(&node->inbox));) {
        struct message *task = message_at(link);
        if (task->kind == DROP) {
            mishaps[DROPPED_HOLDING] += node->holdings[task->place].job != NULL;
            node->holdings[task->place] = (struct sum){0};
            free(task);
            continue;
        }
        if (!task->is_short)
            flush_answers(node);
        if (task->task <= node->claimed)
            free(task);
        else
            begin_task(node, task);
    }
    if (node->running)
        return;
    flush_answers(node);
    if (node->was_hung_up_on) /* which it notices only when it next reads */
        node_kill_executor(node, FARCALL_UNREACHABLE);
}

/* Now and then a sum cannot be sent, as when memory is short. */
static void use_holding(struct node *node, struct message *answer) {
    struct sum *sum = &node->holdings[answer->place];
    expect(!sum->job || sum->job == answer->job, "a holding has the results of one job");
    if (answer->collects && !world.is_calm && chance() < 0.05)
        answer->kind = FAILED;
    *sum = (struct sum){answer->job, sum->result + answer->other};
    answer->other = answer->collects ? sum->result : 0;
    if (answer->collects || answer->kind == FAILED)
        *sum = (struct sum){0};
}

static void finish_task(struct node *node) {
    struct message answer = *node->running;
    enum nature nature = answer.job->nature;
    if (nature != OUTLASTS && answer.rank + 1 < answer.job->plan.needs.ranks)
        nature = SOUND; /* only the last rank is bad */
    if (nature == OUTLASTS && (node->is_warned || node->is_stopping)) {
        mishaps[CHECKPOINT]++;
        nature = FAILS;
    }
    if (node->is_stopping) {
        node_kill_executor(node, FARCALL_CANCELLED);
        return;
    }
    if (node->faults_left) {
        node->faults_left--;
        node->faults++;
        nature = FAULTS;
    }
    if (nature == CRASHES || nature == FAULTS) {
        node_kill_executor(node,
                           nature == FAULTS && node->has_gpu ? FARCALL_GPU_FAULT : FARCALL_CRASHED);
        return;
    }
    answer.kind = nature == FAILS ? FAILED : DONE;
    answer.other = result_up_to(answer.first + answer.count) - result_up_to(answer.first);
    if (answer.holds || answer.collects)
        use_holding(node, &answer);
    keep_message(&node->held, answer);
    end_task(node);
    node->flushes = fmin(node->flushes, world.now + LONGEST_HOLD);
    start_next_task(node);
}

/* A supervisor ends its tasks before it dials again. */
static void dial(struct node *node) {
    if (node->is_ending || (node->parent && node->supervisor_line)) {
        node_die(node, LEAVING);
        return;
    }
    end_slots(node, LEAVING);
    if (node->has_executor)
        say_as_executor(node, (struct message){.kind = CLOSED});
    end_executor(node);
    node->supervisor_line++;
    node->lease_ends = world.now + LEASE;
    node->beats = world.now + LEASE / 4;
    say_as_supervisor(node, (struct message){.kind = JOIN});
}

void node_die(struct node *node, enum kind last_sign) {
    if (node->is_dead)
        return;
    end_slots(node, last_sign);
    if (node->has_executor && last_sign != KINDS)
        say_as_executor(node, (struct message){.kind = CLOSED});
    end_executor(node);
    if (node->supervisor_line && last_sign != KINDS)
        say_as_supervisor(node, (struct message){.kind = last_sign});
    node->is_dead = true;
    node->boots = node->lease_ends = node->beats = INFINITY;
}

static void start_executor(struct node *node, const struct message *start) {
    expect(!node->has_executor, "a supervisor has one executor at a time");
    bool is_examined = start->other;
    if (is_examined && node->fails_examination) {
        say_as_supervisor(node, (struct message){.kind = DIED, .other = FARCALL_GPU_BROKEN});
        return;
    }
    node->has_executor = true;
    node->was_hung_up_on = false;
    node->executor_line++;
    node->claimed = start->task;
    say_as_executor(node, (struct message){.kind = READY});
}

/* A search that takes too long is as good as one that is never answered. */
static void locate_task(struct node *node, uint64_t task) {
    struct message answer = {.kind = LOCATED, .task = task};
    if (node->running && node->running->task == task) {
        answer.first = node->running->first;
        answer.count = node->running->count;
    }
    if (chance() < 0.9)
        say_as_supervisor(node, answer);
}

static void hear_as_supervisor(struct node *node, const struct message *message) {
    switch (message->kind) {
    case START:
        start_executor(node, message);
        break;
    case START_SLOT:
        message->slot->boots = world.now + 0.02 * chance();
        break;
    case TAKE_BACK:
        say_as_supervisor(
            node,
            (struct message){.kind = TAKEN_BACK, .task = node->claimed, .other = message->task});
        if (message->task > node->claimed)
            node->claimed = message->task;
        break;
    case ABORT:
        node->doomed = message->task;
        node->doom = node->has_executor ? world.now + message->seconds : INFINITY;
        break;
    case LOCATE:
        locate_task(node, message->task);
        break;
    case SIGNAL:
        warn_command(node, message->task);
        break;
    case TIME_IS_UP:
        abort_task(node, message->task);
        break;
    case HEARTBEAT:
        node->lease_ends = message->seconds + LEASE;
        break;
    case DISMISS:
        node_die(node, LEAVING);
        break;
    default:
        dial(node);
    }
}

void node_receive(struct node *node, enum wire wire, const struct message *message) {
    if (node->is_dead)
        return;
    if (wire == TO_SUPERVISOR && message->line == node->supervisor_line) {
        hear_as_supervisor(node, message);
    } else if (wire == TO_EXECUTOR && node->has_executor && message->line == node->executor_line) {
        if (message->kind == TASK || message->kind == DROP)
            keep_message(&node->inbox, *message);
        else
            node->was_hung_up_on = true;
        start_next_task(node);
    }
}

double node_next_time(const struct node *node) {
    const double times[] = {node->beats, node->lease_ends + KILLING_TIME, node->doom, node->ends,
                            node->flushes};
    double next = node->boots;
    for (size_t i = 0; i < sizeof times / sizeof *times; i++)
        next = MIN(next, times[i]); /* a call of fmin would be a third of a run */
    return next;
}

void node_advance(struct node *node) {
    if (node->ends <= world.now) {
        finish_task(node);
    } else if (node->flushes <= world.now) {
        flush_answers(node);
    } else if (node->doom <= world.now) {
        node->doom = INFINITY;
        abort_task(node, node->doomed);
    } else if (node->beats <= world.now) {
        node->beats = world.now + LEASE / 4;
        say_as_supervisor(node, (struct message){.kind = HEARTBEAT, .seconds = world.now});
    } else {
        node->boots = INFINITY;
        dial(node);
    }
}
